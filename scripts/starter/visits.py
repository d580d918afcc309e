"""Records pages through the real extension. Tasks are written for the recordings afterwards, several for each."""

import contextlib
import pickle
import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from backseat_backend.agent.dialogue import proposal_of
from backseat_backend.envs.exercise import Demonstrator
from backseat_backend.harness.chromium import PairedBrowser, paired_browser
from backseat_backend.server.app import serving
from backseat_shared.files import write_atomically
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.messages import Status
from backseat_shared.protocol.status import infer_status
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import new_id
from backseat_trainer.data.replay import thumbnail

LOOPBACK_ONLY = ("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",)


@dataclass(frozen=True)
class Visit:
    """A page, with the steps that led to it."""

    site: str
    context: Context
    calls: Sequence[Call] = ()
    """What an expert does next for the context's task, if it has one."""
    known: Any = None
    """What its source knows of the page, from which other tasks are written. The model never reads it."""


class Recorder:
    """Looks and acts through the extension, as the agent loop does, and keeps the history."""

    def __init__(self, paired: PairedBrowser) -> None:
        self.paired, self._browser = paired, paired.connection._seat.browser

    async def begin(self, task: str = "") -> Context:
        """Starts an episode in the active tab."""
        await self._browser.attach(None, None)
        self._status = Status(episode_id=new_id(), task=task, phase="thinking")
        await self._browser.send(self._status)
        return await self._look(task, [])

    async def _look(self, task: str, history: Sequence[Step]) -> Context:
        view = await self._browser.observe()
        page = view.observation.model_copy(update={"outline": []})
        return Context(task, history, page, view.screenshot and thumbnail(view.screenshot))

    async def do(self, context: Context, calls: Sequence[Call]) -> Context:
        acting = {"phase": "acting", "proposal": proposal_of(new_id(), calls)}
        await self._browser.send(self._status.model_copy(update=acting))
        feedback, statuses = [], []
        for call in calls:
            performed = await self._browser.perform(call, dialog=context.observation.dialog)
            feedback.append(performed.feedback)
            statuses.append(performed.status or infer_status(performed.feedback))
            if performed.result in ("failed", "moved"):
                break
        step = Step(calls[: len(feedback)], feedback, None, context.observation, statuses)
        return await self._look(context.task, [*context.history, step])


@contextlib.asynccontextmanager
async def recording() -> AsyncIterator[Recorder]:
    with tempfile.TemporaryDirectory() as folder:
        async with (
            serving(Store(Path(folder)), Demonstrator(lambda page: [])) as server,
            paired_browser(server, headless=True, chromium=Settings().chromium, flags=LOOPBACK_ONLY) as paired,
        ):
            yield Recorder(paired)


def save_visits(path: Path, visits: Iterable[Visit]) -> None:
    write_atomically(path, pickle.dumps([*visits]))


def load_visits(folder: Path, source: str) -> list[Visit]:
    return [visit for path in sorted(folder.glob(f"{source}*.pickle")) for visit in pickle.loads(path.read_bytes())]


def as_new(context: Context, task: str) -> Context:
    """Returns the page as the first of another task."""
    return replace(context, task=task, history=[])
