"""What there is to practise: MiniWoB++ pages, the rows of task files, and marked tasks from the user's history."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from urllib.parse import urlsplit

from backseat_backend.envs.demonstrations import HELD_OUT_SEEDS, SUITE
from backseat_backend.envs.task_files import MINIWOB, Task, load_tasks
from backseat_shared.errors import BackseatError
from backseat_shared.sites import site_of
from backseat_shared.store.store import Store
from backseat_shared.tables import SHORT_ID, Actor, Episode, EpisodeStatus, Group, Outcome

HISTORY = "history"
FIRST_SEED = 10_000
"""The lowest MiniWoB++ seed for practice, above those of the warm start and below the held-out ones."""
MIDDLING, SETTLED = 1.5, 0.5
RECENT_GROUPS = 4


@dataclass(frozen=True)
class PracticeTask:
    name: str
    task: Task

    def draw(self, rng: Random) -> Task:
        """Returns the task for one GRPO group. A MiniWoB++ page gets a new seed each time."""
        if self.task.miniwob is None:
            return self.task
        page, seed = self.task.miniwob[0], rng.randrange(FIRST_SEED, HELD_OUT_SEEDS)
        return replace(self.task, id=f"{page}/{seed}", miniwob=(page, seed))


def shortcoming(store: Store, episode: Episode, outcomes: Mapping[str, float]) -> str | None:
    """Returns why a task of the user's is worth practising, or None if it is not."""
    if episode.taught or episode.revisits or episode.status == EpisodeStatus.RUNNING:
        return None
    turns = store.turns(episode.id)
    if any(turn.actor == Actor.POLICY and turn.outcome in (Outcome.CORRECTED, Outcome.REJECTED) for turn in turns):
        return "corrected"
    if episode.status != EpisodeStatus.DONE:
        return episode.status.value
    return "failed" if outcomes.get(episode.id) == 0 else None


def first_address(store: Store, episode: Episode) -> str | None:
    """Returns the URL at which the episode began, without a user and password, which would sign practice in."""
    pages = [turn.observation for turn in store.turns(episode.id) if turn.observation]
    if not pages or site_of(pages[0].url) is None:
        return None
    parts = urlsplit(pages[0].url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _load_marked_tasks(store: Store, checker: str) -> list[Task]:
    marked = [(each, first_address(store, each)) for each in store.episodes() if each.practise]
    if not marked:
        raise BackseatError("No task is marked for practice. `backseat history` lists those that can be.")
    return [Task(episode.id[:SHORT_ID], episode.task, url, checker=checker) for episode, url in marked if url]


def _name_task(task: Task) -> str:
    """Names a task by its content, so that sorting a file does not mix up what is known of its rows."""
    if task.miniwob:
        return task.miniwob[0]
    content = repr([task.sentence, task.url, task.answers, task.checker])
    return f"{site_of(task.url)} {hashlib.sha256(content.encode()).hexdigest()[:8]}"


def load_practice_tasks(sources: Sequence[str], store: Store, checker: str = "") -> list[PracticeTask]:
    """Loads the tasks of each source: `history`, a task file, `miniwob`, or `miniwob:` and the names of its pages."""
    tasks: list[Task] = []
    for source in sources:
        if source.lower().rstrip(":") == MINIWOB:
            source = f"{MINIWOB}:{','.join(SUITE)}"
        if source.lower() == HISTORY:
            tasks += _load_marked_tasks(store, checker)
        else:
            tasks += load_tasks(source, "" if source.lower().startswith(f"{MINIWOB}:") else checker, 1, 0)
    return [PracticeTask(name, task) for name, task in sorted({_name_task(task): task for task in tasks}.items())]


def weights_of(subjects: Sequence[PracticeTask], groups: Sequence[Group]) -> list[float]:
    """Returns sampling weights. A task always failed or always solved gives flat groups, so it gets a third of one."""
    recent: dict[str, list[list[float]]] = {}
    for group in groups:
        recent.setdefault(group.subject, []).append([*group.rewards.values()])

    def weight(subject: PracticeTask) -> float:
        newest = recent.get(subject.name, [])[-RECENT_GROUPS:]
        outcomes = {reward == 1 for rewards in newest for reward in rewards}
        return MIDDLING if not newest or len(outcomes) == 2 else SETTLED

    return [*map(weight, subjects)]


def misses_in_a_row(subject: PracticeTask, groups: Sequence[Group]) -> int:
    """Counts the task's newest scored groups in a row with no success, as a model that is sure and wrong gives."""
    scored = [each for each in reversed(groups) if each.subject == subject.name and each.rewards]
    return next((count for count, each in enumerate(scored) if 1 in each.rewards.values()), len(scored))
