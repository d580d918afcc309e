"""What it has learned: lessons, and the updates of its adapter."""

from datetime import datetime
from statistics import fmean
from typing import Any

from sqlmodel import Text, cast, col, select, text

from backseat_backend.agent.lessons import in_words
from backseat_backend.dashboard.progress import PAGE
from backseat_shared.protocol.api import Learned, LessonRow, Training, Update
from backseat_shared.store import adapters
from backseat_shared.store.store import Store
from backseat_shared.store.tables import BROWSER_AGENT, Adapter, Group, Lesson, Outcome, Turn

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


def training(store: Store, practice: Store | None, agent: str = BROWSER_AGENT) -> Training:
    serving, pinned = adapters.serving_version(store, agent) or adapters.BASE, adapters.pinned(store, agent)

    def listed(version: str, standing: str, **told: Any) -> Update:
        state = "pinned" if version == pinned else "serving" if version == serving else standing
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
    serving = adapters.serving_version(store)
    if serving is None or serving == adapters.STARTER:
        return Learned(version=None)
    with store.session() as session:
        turns = session.exec(select(Turn.id, Turn.outcome).where(Turn.episode_id == episode_id)).all()
        # As text: parsing a long list would take longer than all the rest.
        known = session.exec(select(cast(Adapter.trained_on, Text)).where(Adapter.number == int(serving[1:]))).first()
    corrections = [turn_id for turn_id, outcome in turns if outcome in (Outcome.SHOWN, Outcome.REJECTED)]
    return Learned(version=serving if any(f'"{each}"' in (known or "") for each in corrections) else None)
