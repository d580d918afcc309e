"""`backseat run`: does one task in a throwaway browser."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from backseat_backend.agent.attachments import read_attachments
from backseat_backend.agent.loop import Job
from backseat_backend.cli.console import printable, say
from backseat_backend.cli.wiring import make_policy, run_until_signalled
from backseat_backend.episode.transcript import LOG_DETAIL, Transcript
from backseat_backend.harness.chromium import has_display, paired_browser
from backseat_backend.policy.base import Policy
from backseat_backend.policy.lazy import LazyPolicy
from backseat_backend.routines.choosing import routines_in
from backseat_backend.safety.guard import Guard
from backseat_backend.server.app import serving
from backseat_backend.server.switches import allowed_sites
from backseat_backend.signals.extractor import extracting
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.compact import format_call
from backseat_shared.protocol.calls import arguments_of
from backseat_shared.protocol.messages import MAX_SENTENCE
from backseat_shared.settings import Settings
from backseat_shared.sites import site_of, with_scheme
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, EpisodeStatus, Turn


def web_address(typed: str) -> str:
    if site_of(url := with_scheme(typed)) is None:
        raise BackseatError(f"--url must be an http or https address, not {typed!r}.")
    return url


def _print_turn(turn: Turn) -> None:
    for call, feedback in zip_longest(turn.calls, turn.feedback):
        say(f"  {format_call(call) if call else '(no call)'} -> {feedback[:LOG_DETAIL]}")


def _verdict(episode: Episode) -> str | None:
    if episode.status != EpisodeStatus.DONE:
        return None
    return "checked" if episode.checked else "the model says so"


def _make_report(transcript: Transcript) -> dict[str, Any]:
    turns = [
        {
            "actor": turn.actor,
            "routine": turn.routine,
            "maker": turn.maker,
            "calls": [{"name": call.name, "arguments": arguments_of(call)} for call in turn.calls],
            "feedback": turn.feedback,
            "remark": turn.remark,
            "adapter": turn.adapter,
            "seconds": round(turn.seconds, 3),
        }
        for turn in transcript.turns
    ]
    episode = transcript.episode
    ending = {"status": episode.status, "answer": episode.answer, "error": episode.error, "checked": episode.checked}
    usage = transcript.usage and transcript.usage.model_dump()
    return {**ending, "verdict": _verdict(episode), "episode": episode.id, "turns": turns, "tokens": usage}


async def _run(settings: Settings, store: Store, policy: Policy, job: Job, headless: bool) -> Transcript:
    async with (
        extracting(store),
        serving(store, policy, settings.max_turns) as server,
        paired_browser(server, headless=headless, chromium=settings.chromium) as browser,
    ):
        loop = browser.connection.start(job)
        try:
            return await asyncio.shield(loop.finished)
        except asyncio.CancelledError:  # Ctrl-C is the user's Stop
            loop.stop()
            return await loop.finished


def run(
    settings: Settings,
    task: str,
    url: str,
    *,
    headless: bool,
    yes: bool,
    as_json: bool,
    files: Sequence[Path] = (),
    allow: Sequence[str] = (),
) -> bool:
    """Runs one task in a throwaway browser, prints its result, and returns whether it ended with `done`."""
    task, url = task.strip().encode(errors="replace").decode(), web_address(url)
    if not 0 < len(task) <= MAX_SENTENCE:
        raise BackseatError(f"A task has 1 to {MAX_SENTENCE} characters, and this one has {len(task)}.")
    if headless and not yes:
        raise BackseatError("With --headless nobody can allow the steps. Add --yes, or leave --headless out.")
    if not headless and not has_display():
        raise BackseatError("There is no display for a browser window. Add --headless --yes.")
    job = Job(
        task,
        settings.max_turns,
        guard=Guard.unattended(url) if yes else Guard(),
        on_turn=_print_turn,
        url=url,
        files=read_attachments(files),
        screenshots=settings.screenshots,
        lessons=settings.lessons,
        routines=settings.routines,
        vet_done=True,
        heeds_confidence=True,
    )
    store = Store(settings.home)
    if not store.sites.rules().allow("send" if settings.endpoint else "see", [site := site_of(url) or ""]):
        raise BackseatError(f"{site} is blocked, or may not be sent to an endpoint. See `backseat sites`.")
    job = replace(job, sites=allowed_sites(store, allow, bool(settings.endpoint)))
    make = partial(make_policy, settings, store)
    policy = LazyPolicy(settings, make) if settings.routines and routines_in(store) else make()
    transcript = run_until_signalled(_run(settings, store, policy, job, headless))
    episode = transcript.episode
    verdict = f" ({_verdict(episode)})" if _verdict(episode) else ""
    say(f"{episode.status.capitalize()}{verdict}. {episode.error or ''}".strip(), style="bold")
    if usage := transcript.usage:
        say(f"The endpoint read {'about ' * usage.estimated}{usage.read:,} tokens, and wrote {usage.written:,}.")
    if as_json:
        print(json.dumps(_make_report(transcript)))
    elif episode.answer:
        print(printable(episode.answer))
    return episode.status == EpisodeStatus.DONE
