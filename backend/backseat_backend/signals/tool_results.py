"""Signals from a session: what its user said, and what a rule can read in the state that followed each reply."""

import json
import re
from collections.abc import Sequence
from typing import Any

from backseat_shared.prompt.budget import cut
from backseat_shared.prompt.conversation import Message, text_of
from backseat_shared.tables import Episode, Event, Signal, Source, Turn

QUOTED = 200
_EXIT = re.compile(
    r"^[\s\[(<]*(?:(?:the )?(?:process|command|program) (?:has )?)?"
    r"(?:(?:exit|return)[ _-]?(?:code|status)|(?:exited|failed|finished|completed) with (?:exit )?(?:code|status))"
    r"[\s:=>]{0,5}(-?\d{1,10})\b.*",
    re.IGNORECASE | re.MULTILINE,
)
_EXIT_KEYS = ("exit_code", "exitcode", "returncode", "return_code", "exit_status")
_FAILED_TESTS = re.compile(
    r"^(?:FAILED \((?:failures|errors)=|FAILED \S+::|--- FAIL: |test result: FAILED|not ok \d"
    r"|[= ]*[1-9]\d* (?:failed|errors?)\b(?=.* in \d)|Tests: +[1-9]\d* failed| *[1-9]\d* failing$).*",
    re.MULTILINE,
)
_PASSED_TESTS = re.compile(
    r"^(?:Ran [1-9]\d* tests? in .*(?=\n+OK\b)|test result: ok\. [1-9].*|[= ]*[1-9]\d* passed\b.* in \d.*"
    r"|Tests: +[1-9]\d* passed.*)",
    re.MULTILINE,
)
_TRACEBACK = re.compile(
    r"^ *(?:Traceback \(most recent call last\):|Exception in thread |thread '[^']*' panicked at |panic: ).*",
    re.MULTILINE,
)
_ERROR = re.compile(r"\A\s*(?:\w*(?:error|exception)|fatal|failed)(?::| executing| calling).*", re.IGNORECASE)

Finding = tuple[str, float, str]
"""Its kind, its value, and the reason."""


def _fields(text: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return {name.lower(): value for name, value in found.items()} if isinstance(found, dict) else {}


def _tools_own_word(fields: dict[str, Any]) -> Finding | None:
    flags, status = [fields.get(each) for each in ("ok", "success")], str(fields.get("status")).lower()
    is_flagged = any(fields.get(each) for each in ("error", "errors", "is_error", "iserror"))
    if is_flagged or any(each is False for each in flags) or status in ("error", "failed", "failure"):
        return "tool error", -1, f"The tool said: {fields.get('error') or fields.get('errors') or 'it failed'}"
    if any(each is True for each in flags) or status in ("ok", "success"):
        return "tool success", 1, "The tool said that it worked."
    return None


def read_state(text: str) -> Finding | None:
    """Reads a tool's output. Failed tests come first, as a pipe hides their exit code. Exit 0 excuses a traceback."""
    text = text.lstrip("\ufeff").replace("\r\n", "\n")
    fields = _fields(text)
    text = "\n".join(each for each in fields.values() if isinstance(each, str)) if fields else text
    text = "\n".join(line[:QUOTED].rstrip() for line in text.split("\n") if line.strip())
    codes = [fields[key] for key in _EXIT_KEYS if type(fields.get(key)) is int] or [*map(int, _EXIT.findall(text))]
    own_word = _tools_own_word(fields)
    if found := _FAILED_TESTS.search(text):
        return "failed tests", -1, f"Tests failed: {found[0].strip('= ')}"
    if codes and (codes[-1] or not own_word):
        return "exit code", -1 if codes[-1] else 1, f"It exited with {codes[-1]}."
    if own_word:
        return own_word
    if found := _TRACEBACK.search(text):
        return "traceback", -1, f"It crashed: {found[0]}"
    if not fields and (found := _ERROR.match(text)):
        return "tool error", -1, f"The tool said: {found[0]}"
    if found := _PASSED_TESTS.search(text):
        return "passed tests", 1, f"Tests passed: {found[0].strip('= ')}"
    return None


def _worst_finding(state: Sequence[Message]) -> Finding | None:
    return min(filter(None, (read_state(text_of(each)) for each in state)), key=lambda each: each[1], default=None)


def signals_of_session(episode: Episode, turns: Sequence[Turn], events: Sequence[Event]) -> list[Signal]:
    """Returns a session's signals. The newest reward for a thing counts. A session's remark is on each reply so far."""
    signals = []

    def add(turn_id: str | None, source: Source, kind: str, value: float | None, reason: str, **more: Any) -> None:
        about: dict[str, Any] = {"episode_id": episode.id, "turn_id": turn_id, "reason": cut(reason, QUOTED)}
        signals.append(Signal(**about, source=source, kind=kind, value=value, **more))

    for turn in turns:
        if turn.exchange and (finding := _worst_finding(turn.exchange.next_state)):
            add(turn.id, Source.PAGE, *finding)
    rewards = {e.payload["turn_id"]: e.payload["reward"] for e in events if e.payload["reward"] is not None}
    for turn_id, reward in rewards.items():
        value = reward if turn_id else max(reward, 0)
        add(turn_id, Source.USER, "reward", value, f"It was given a reward of {reward:g}.")
    for event in (each for each in reversed(events) if each.payload["remark"]):
        meant = [each for each in turns if event.payload["turn_id"] in (None, each.id)]
        for turn in (each for each in meant if event.payload["turn_id"] or each.created_at <= event.created_at):
            add(turn.id, Source.USER, "remark", None, "The user typed a remark.", hint=event.payload["remark"])
    return signals
