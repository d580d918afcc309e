"""Builders and harnesses that several test files use."""

import asyncio
import contextlib
import inspect
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import keyring
import psutil
from keyring.backend import KeyringBackend

from backseat_backend.agent.loop import Job
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.harness.local_site import Site
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_backend.policy.base import Reply
from backseat_backend.rollout.sandbox import MARK
from backseat_backend.safety.guard import Guard
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.conversation import said
from backseat_shared.prompt.steps import OBJECTED
from backseat_shared.store.adapters import prompt_version_of, publish
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, Exchange, Lineage, Outcome, Turn, now
from forked_cli import run_forked
from page_states import BOX as BOX
from page_states import choice_page as choice_page
from page_states import element as element
from page_states import jpeg as jpeg
from page_states import observation as observation

ROOT = Path(__file__).parents[1]
TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BACKSEAT = [sys.executable, "-m", "backseat_backend.cli"]
RAY_NODE = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}

WORDS = [
    "garden",
    "window",
    "river",
    "market",
    "winter",
    "engine",
    "letter",
    "silver",
    "forest",
    "bridge",
    "island",
    "summer",
    "teacher",
    "station",
    "harbour",
    "picture",
    "valley",
    "kitchen",
    "journey",
    "morning",
    "village",
    "festival",
    "museum",
    "library",
    "concert",
    "weather",
    "recipe",
    "mountain",
]


def store_correction(store, reply, page, task="Order a coffee", **columns):
    episode = Episode(task=task, model="test")
    store.save(episode)
    columns = {"actor": Actor.USER, "outcome": Outcome.SHOWN, **columns}
    turn = Turn(episode_id=episode.id, position=0, calls=parse_reply(reply), observation=page, **columns)
    store.save(turn)
    return turn


def store_episode(store, task, page, *story):
    """A finished episode on one page. Each of the story is an outcome and a reply, or `remark` and its text."""
    episode, turns = Episode(task=task, model="test", status="done", ended_at=now(), sites=["shop.test"]), []
    for position, (outcome, text) in enumerate(story):
        columns = {"actor": Actor.USER, "outcome": Outcome.NOTED, "remark": text}
        if outcome != "remark":
            calls = parse_reply(text)
            feedback = {"rejected": [OBJECTED], "corrected": [], "withdrawn": []}.get(outcome, ["ok"]) * len(calls)
            columns = {"actor": Actor.POLICY, "outcome": Outcome(outcome), "calls": calls, "feedback": feedback}
            columns |= {"observation": page, "next_observation": page}
        if outcome == "shown":
            columns |= {"actor": Actor.USER, "corrects": turns[-1].id if turns else None}
        turns.append(Turn(episode_id=episode.id, position=position, **columns))
    store.save(episode)
    store.save(*turns)
    return episode, turns


def store_session(store, *states, reply="ls"):
    """A finished session of the agent `shell`, with a turn for each next state."""
    episode = Episode(agent="shell", session="s", task="Tidy up", model="test", status="done", ended_at=now())
    columns = {
        "actor": Actor.POLICY,
        "outcome": Outcome.UNATTENDED,
        "messages": [said("user", "Tidy up")],
        "reply": reply,
    }
    exchanges = (Exchange(digest="", next_state=[said("tool", each)] if each else []) for each in states)
    turns = [
        Turn(episode_id=episode.id, position=place, exchange=each, **columns) for place, each in enumerate(exchanges)
    ]
    store.save(episode)
    store.save(*turns)
    return episode, turns


def environment(home, **variables):
    """Ours, without a display and without the developer's own settings."""
    dropped = ("DISPLAY", "WAYLAND_DISPLAY", "BACKSEAT_", "OPENAI_")
    kept = {k: v for k, v in os.environ.items() if k == "BACKSEAT_CHROMIUM" or not k.startswith(dropped)}
    return {**kept, "BACKSEAT_HOME": str(home), **variables}


def backseat(home, *arguments, **variables):
    env = environment(home, **variables)
    if all(name.startswith(("BACKSEAT_", "OPENAI_")) for name in variables):  # others may be read by an import
        return run_forked(arguments, env, 900)
    return subprocess.run([*BACKSEAT, *arguments], env=env, capture_output=True, text=True, timeout=900)


async def replied(policy, context):
    """A local policy's reply, once its sampler has let go of the model. It reads ahead on a thread of its own."""
    reply = await (await policy.begin())(context)
    await policy.sampler.idle()
    return reply


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.05)


class ScriptedPolicy:
    """Gives these replies in order, then `done()`. A reply of None never comes.

    A reply may be a function of the context, async or not.
    """

    name = "scripted"
    actor = Actor.POLICY
    remote = False

    def __init__(self, *replies):
        self.replies = list(replies)
        self.contexts = []

    async def begin(self):
        return self._respond

    async def _respond(self, context):
        self.contexts.append(context)
        reply = self.replies.pop(0) if self.replies else "done()"
        if reply is None:
            await asyncio.Event().wait()
        reply = reply(context) if callable(reply) else reply
        return Reply(parse_reply(await reply if inspect.isawaitable(reply) else reply))


class Calibrated(ScriptedPolicy):
    """Gives each reply with whether it is sure of it."""

    async def _respond(self, context):
        self.contexts.append(context)
        reply, is_sure = self.replies.pop(0)
        return Reply(parse_reply(reply), is_sure=is_sure)


@dataclass
class Rig:
    """A real Chromium with the real extension, on a real socket, with a real store."""

    browser: PairedBrowser
    site: Site
    store: Store
    default_policy: ScriptedPolicy
    policy: ScriptedPolicy = None
    loop: object = None

    def __post_init__(self):
        self.page = self.browser.page
        self.user = SimulatedUser(self.page)

    async def open(self, body):
        await self.browser.open(self.site.put("/", f"<!doctype html><title>Test</title>{body}"))

    async def start(self, body, *replies, guard=None, max_turns=10):
        """Each step waits for the user, unless a guard says otherwise."""
        await self.open(body)
        self.policy = ScriptedPolicy(*replies)
        self.loop = self.browser.connection.start(Job("Test", max_turns, guard=guard or Guard()), self.policy)

    async def turns(self):
        """Read back from the database, once the episode has ended."""
        transcript = await asyncio.wait_for(asyncio.shield(self.loop.finished), 90)
        return self.store.turns(transcript.episode.id)

    async def run(self, body, *replies, **options):
        await self.start(body, *replies, guard=Guard.unattended(self.site.origin), **options)
        return await self.turns()

    async def finish(self):
        """Allows the closing `done`."""
        await self.user.sees("Finish the task")
        await self.user.press("Allow")
        return await self.turns()

    @property
    def episode(self):
        return self.loop.transcript.episode


def descendants(pid=None):
    return {*psutil.Process(pid).children(recursive=True)}


def is_alive(process):
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def throwaway_browsers(pid=None):
    """The main process of each that the pool has started below this process."""
    found = []
    for process in descendants(pid):
        with contextlib.suppress(psutil.Error):
            found += [process] * (MARK in " ".join(process.cmdline()))
    return found


def files_holding(folder, text):
    spellings = (text.encode(), text.encode("utf-16-le"))
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if any(each in path.read_bytes() for each in spellings)]


def publish_knowing(store, *turn_ids, parent=None, **told):
    """An adapter's row and folder, with no real weights."""
    version = prompt_version_of(told.get("agent", "browser"))
    lineage = Lineage(base_model="m", base_revision="r", prompt_version=version, parent=parent, trained_on=turn_ids)
    return publish(store, {"adapter_model.safetensors": b"weights"}, lineage, **told)


@contextlib.contextmanager
def memory_keyring():
    """Stands in for the system's keyring, so that no test touches the developer's. Yields what it holds."""
    kept, earlier = {}, keyring.get_keyring()

    class Memory(KeyringBackend):
        priority = 0

        def get_password(self, service, username):
            return kept.get((service, username))

        def set_password(self, service, username, password):
            kept[service, username] = password

        def delete_password(self, service, username):
            del kept[service, username]

    keyring.set_keyring(Memory())
    try:
        yield kept
    finally:
        keyring.set_keyring(earlier)
