"""Watches the store for new work, at a cost that does not grow with it. Only planning an update reads it all."""

import time
from collections.abc import Callable

from sqlmodel import col, func, select, text

from backseat_shared.store.store import Store
from backseat_shared.tables import Adapter, Episode, Lesson, Signal
from backseat_trainer.data.index import Entry, TurnIndex
from backseat_trainer.service.schedule import Schedule

NEWEST_EPISODES, NEWEST_SIGNALS = 20, 200
READ_ALL_SECONDS = 600
"""How often a changed store is read in full, to catch what was written beyond the newest rows between two polls."""


def _read_decisions(store: Store) -> object:
    """Returns a value that changes when the user or another process changes which of the past turns count."""
    with store.session() as session:
        standings = session.exec(select(Adapter.standing, func.count()).group_by(col(Adapter.standing))).all()
        decided = session.exec(select(func.max(Lesson.decided_at))).one()
    return [*standings], decided, [row.model_dump() for row in store.sites.rules().rows], store.signals.trusted()


def _recent_episode_ids(store: Store, agent: str) -> set[str]:
    newest = select(Episode.id).where(Episode.agent == agent).order_by(col(Episode.started_at).desc())
    signalled = select(Signal.episode_id).order_by(text("rowid desc")).limit(NEWEST_SIGNALS)
    with store.session() as session:
        return {*session.exec(newest.limit(NEWEST_EPISODES)), *session.exec(signalled)}


class Watcher:
    def __init__(self, store: Store, read_all: Callable[[], Schedule]) -> None:
        self._store, self._read_all = store, read_all
        self._reload()

    def _reload(self) -> None:
        self._stamp = self._read_stamp = self._store.stamp()
        self._last_decisions, self._read_at = _read_decisions(self._store), time.monotonic()
        self._schedule = self._read_all()
        self._known = {each.id for each in self._schedule.experience.entries}
        self._news: dict[str, Entry] = {}

    def may_be_due(self) -> bool:
        if (stamp := self._store.stamp()) != self._stamp:
            self._stamp, index = stamp, self._schedule.experience
            recent = _recent_episode_ids(self._store, index.agent)
            entries = TurnIndex(self._store, index.model_name, only=recent, agent=index.agent).entries
            self._news |= {each.id: each for each in entries if each.id not in self._known}
            if _read_decisions(self._store) != self._last_decisions:
                return True
        is_stale = stamp != self._read_stamp and time.monotonic() - self._read_at > READ_ALL_SECONDS
        return is_stale or self._schedule.is_due([*self._news.values()])

    def is_due(self) -> bool:
        if not self.may_be_due():
            return False
        self._reload()
        return self._schedule.is_due()
