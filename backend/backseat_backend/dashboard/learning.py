"""The dashboard's view of what was learned: lessons, and the updates of the adapter."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from statistics import fmean
from typing import Any

from sqlmodel import Session, Text, cast, col, select, text

from backseat_backend.dashboard.progress import PAGE
from backseat_backend.policy.lessons import in_words
from backseat_shared.protocol.api import Learned, LessonRow, Training, Update
from backseat_shared.store import adapters, edits
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Adapter, Group, Keep, Lesson, Outcome, Turn

MOST_UPDATES, MOST_GROUPS = 50, 1000


def _rows(session: Session, lessons: Sequence[Lesson]) -> Iterator[LessonRow]:
    """Yields a row for each lesson, with its task and turn. One that an edit left as it was is listed once."""
    tasks = {each: edits.task_of(session, each) for each in {lesson.episode_id for lesson in lessons}}
    histories = [versions for task_id in {*tasks.values()} for versions in edits.edited_histories(session, task_id)]
    since = {each.turn_id: versions[place:] for versions in histories for place, each in enumerate(versions)}
    for lesson in lessons:
        versions = since.get(lesson.turn_id, [])
        is_superseded = len(versions) > 1 and lesson.keep == Keep.DISCARD
        if is_superseded and any(edits.twin_of(lesson, edits.lessons_of(session, each)) for each in versions[1:]):
            continue
        yield LessonRow(
            **lesson.model_dump(mode="json", include={"id", "created_at", "site", "task", "keep"}),
            episode_id=tasks[lesson.episode_id],
            turn_id=versions[-1].about if versions else lesson.turn_id,
            text=in_words(lesson),
            replaced=bool(lesson.replaced_by),
            superseded=is_superseded,
        )


def lessons(store: Store, before: datetime | None = None) -> list[LessonRow]:
    """Returns one page of lessons, newest first. Those of one turn are never split between pages."""
    query = select(Lesson).where(Lesson.created_at < before) if before else select(Lesson)
    with store.session() as session:
        page = [*session.exec(query.order_by(col(Lesson.created_at).desc()).limit(PAGE))]
        if not page:
            return []
        oldest = page[-1].created_at
        page = [each for each in page if each.created_at != oldest]
        page += session.exec(select(Lesson).where(Lesson.created_at == oldest))
        rows = [*_rows(session, page)]
    return rows or lessons(store, oldest)


def _practice_curve(practice: Store) -> list[float]:
    with practice.session() as session:
        newest = session.exec(select(Group).order_by(text("rowid desc")).limit(MOST_GROUPS)).all()
    groups = [each for each in reversed(newest) if each.run == newest[0].run and each.rewards]
    return [fmean(reward == 1 for reward in each.rewards.values()) for each in groups]


def training(store: Store, practice: Store | None, agent: str = BROWSER_AGENT) -> Training:
    serving, pinned = adapters.serving_version(store, agent) or adapters.BASE, adapters.pinned(store, agent)

    def listed(version: str, standing: str, **told: Any) -> Update:
        state = adapters.listed_state(version, standing, serving, pinned)
        return Update.model_validate({"version": version, "state": state, **told})

    columns: list[Any] = [Adapter.number, Adapter.standing, Adapter.created_at, Adapter.verdict, Adapter.losses]
    with store.session() as session:
        own = select(*columns).where(Adapter.agent == agent)
        rows = session.exec(own.order_by(col(Adapter.number).desc()).limit(MOST_UPDATES)).all()
    updates = [listed(f"v{e.number}", e.standing, made=e.created_at, verdict=e.verdict, losses=e.losses) for e in rows]
    first, verdict = adapters.origin_of(agent)
    updates.append(listed(first, "accepted", made=None, verdict=verdict, losses=[]))
    return Training(updates=updates, practice=_practice_curve(practice) if practice and agent == BROWSER_AGENT else [])


def learned(store: Store, episode_id: str) -> Learned:
    """Tells whether the serving adapter knows one of the task's corrections, as it now stands."""
    serving = adapters.serving_version(store)
    if serving is None or serving == adapters.STARTER:
        return Learned(version=None)
    with store.session() as session:
        task_id = edits.task_of(session, episode_id)
        episodes = [task_id, *(versions[-1].episode_id for versions in edits.edited_histories(session, task_id))]
        turns = session.exec(select(Turn.id, Turn.outcome).where(col(Turn.episode_id).in_(episodes))).all()
        outdated = edits.superseded(session, [task_id])
        # As text: parsing a long list would take longer than all the rest.
        known = session.exec(select(cast(Adapter.trained_on, Text)).where(Adapter.number == int(serving[1:]))).first()
    corrections = {turn_id for turn_id, outcome in turns if outcome in (Outcome.SHOWN, Outcome.REJECTED)} - {*outdated}
    return Learned(version=serving if any(f'"{each}"' in (known or "") for each in corrections) else None)
