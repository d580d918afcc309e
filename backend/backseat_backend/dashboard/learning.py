"""What it has learned: lessons, and the updates of its adapter."""

from datetime import datetime
from statistics import fmean
from typing import Any

from sqlmodel import col, select, text

from backseat_backend.agent.lessons import in_words
from backseat_backend.dashboard.progress import PAGE
from backseat_shared.protocol.api import Learned, LessonRow, Training, Update
from backseat_shared.store import adapters
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Adapter, Group, Lesson, Outcome, Turn

MOST_UPDATES, MOST_GROUPS = 50, 1000


def lessons(store: Store, before: datetime | None = None) -> list[LessonRow]:
    """One page of them, newest first. Those of one turn are never split between pages."""
    query = select(Lesson).where(Lesson.created_at < before) if before else select(Lesson)
    with store.session() as session:
        page = [*session.exec(query.order_by(col(Lesson.created_at).desc()).limit(PAGE))]
        if page:
            oldest = page[-1].created_at
            page = [each for each in page if each.created_at != oldest]
            page += session.exec(select(Lesson).where(Lesson.created_at == oldest))
    told = {"id", "episode_id", "turn_id", "created_at", "site", "task", "keep"}
    return [
        LessonRow(**each.model_dump(mode="json", include=told), text=in_words(each), replaced=bool(each.replaced_by))
        for each in page
    ]


def _practice_curve(practice: Store) -> list[float]:
    with practice.session() as session:
        newest = session.exec(select(Group).order_by(text("rowid desc")).limit(MOST_GROUPS)).all()
    groups = [each for each in reversed(newest) if each.run == newest[0].run and each.rewards]
    return [fmean(reward == 1 for reward in each.rewards.values()) for each in groups]


def training(store: Store, practice: Store | None) -> Training:
    serving, pinned = adapters.adapter_as_typed(store), adapters.pinned(store)
    columns: list[Any] = [Adapter.number, Adapter.created_at, Adapter.standing, Adapter.verdict, Adapter.losses]
    with store.session() as session:
        rows = session.exec(select(*columns).order_by(col(Adapter.number).desc()).limit(MOST_UPDATES)).all()
    listed = [(f"v{number}", *rest) for number, *rest in rows]
    updates = []
    for version, made, standing, verdict, losses in [
        *listed,
        (adapters.STARTER, None, "accepted", adapters.SHIPPED, []),
    ]:
        state = "pinned" if version == pinned else "serving" if serving and version == serving.version else standing
        updates.append(Update(version=version, made=made, state=state, verdict=verdict, losses=losses))
    return Training(updates=updates, practice=_practice_curve(practice) if practice else [])


def learned(store: Store, episode_id: str) -> Learned:
    is_correction = col(Turn.outcome).in_([Outcome.SHOWN, Outcome.REJECTED])
    with store.session() as session:
        turns = session.exec(select(Turn.id, is_correction).where(Turn.episode_id == episode_id)).all()
    corrections = {turn_id for turn_id, corrects in turns if corrects}
    serving = adapters.adapter_as_typed(store) if corrections else None
    knows = serving and not corrections.isdisjoint(serving.lineage.trained_on)
    return Learned(version=serving.version if serving and knows else None)
