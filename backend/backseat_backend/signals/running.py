"""Extracts the signals of a task while it runs, at a cost that does not grow with it.

Only its newest turns are read, since nothing more can speak for or against a turn once a later one has been performed.
The agent stores the task's lessons itself, and the extractor reads all of it again when it has ended.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.orm import load_only
from sqlmodel import col, select

from backseat_backend.signals.rules import RULED, signals_in
from backseat_backend.signals.summaries import summarise
from backseat_shared.store.adapters import count_forgotten
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Event, Outcome, Turn

_COUNTED: list[Any] = [Turn.actor, Turn.outcome, Turn.adapter]
"""What a summary reads of every turn. It fetches the first page by itself."""


class RunningTask:
    def __init__(self, store: Store, episode_id: str) -> None:
        self._store, self._episode_id = store, episode_id
        self._settled = 0
        """How many of the first turns have their final signals."""
        self._progress: list[Any] | None = None

    def read_on(self) -> None:
        """Extracts the signals of the turns that are not settled, if one of those has changed."""
        store = self._store
        with store.session() as session:
            progress = [*session.exec(self._unsettled(Turn.outcome, Turn.next_screenshot))]
        if progress == self._progress:
            return
        with store.lock():
            forgotten = count_forgotten(store)
        turns, events = self._read()  # outside the lock, for which the agent waits
        with store.holding(self._episode_id) as episode:
            if episode is None or episode.status != EpisodeStatus.RUNNING or count_forgotten(store) != forgotten:
                return
            self._draw(episode, turns, events)
        settled = max((each.position for each in turns if each.actor == Actor.POLICY and each.feedback), default=0)
        self._settled, self._progress = self._settled + settled, progress[settled:]

    def _unsettled(self, *columns: Any) -> Any:
        query = select(*columns).where(Turn.episode_id == self._episode_id, Turn.position >= self._settled)
        return query.order_by(col(Turn.position))

    def _read(self) -> tuple[Sequence[Turn], Sequence[Event]]:
        """Returns the unsettled turns, numbered from 0 as the rules expect, and the user's events since they began."""
        with self._store.session() as session:
            turns = session.exec(self._unsettled(Turn)).all()
            own = select(Event).where(Event.episode_id == self._episode_id).order_by(col(Event.created_at))
            events = session.exec(own.where(Event.created_at > turns[0].created_at)).all() if turns else []
        for turn in turns:
            turn.position -= self._settled
        return turns, events

    def _draw(self, episode: Episode, turns: Sequence[Turn], events: Sequence[Event]) -> None:
        signals = signals_in(episode, turns, events, retracted=self._store.lessons.not_kept(episode.id))
        on_turns = [each for each in signals if each.turn_id]
        self._store.signals.replace(episode.id, on_turns, RULED, [each.id for each in turns])
        if not self._settled or any(each.outcome in (Outcome.CORRECTED, Outcome.REJECTED) for each in turns):
            query = select(Turn).where(Turn.episode_id == episode.id).order_by(col(Turn.position))
            with self._store.session() as session:
                summarise(self._store, episode, session.exec(query.options(load_only(*_COUNTED))).all())
