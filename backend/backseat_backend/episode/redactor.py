"""Keeps a running task from writing again what it had copied from a task that has been forgotten."""

from collections.abc import Sequence

from sqlmodel import SQLModel, col, select

from backseat_backend.episode.quotes import OPENING, find_source, own_words, quotes
from backseat_backend.episode.redaction import Copied, Redaction, words_in
from backseat_shared.prompt.hints import Hint
from backseat_shared.store.adapters import count_forgotten
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, Forgotten, Turn


class Redactor:
    """Redacts the task and the turns that a transcript has in memory, as `forget` does those in the store."""

    def __init__(self, store: Store, episode: Episode, turns: Sequence[Turn]) -> None:
        """`turns` is the transcript's own list, which grows."""
        self._store, self._episode, self._turns = store, episode, turns
        self._sources = {hint.source for turn in turns for hint in turn.hints}
        self._hints: list[Hint] = []
        self._words: set[str] = set()
        self._redactions: list[Redaction] = []
        self._forgettings: int | None = None

    @property
    def bars_screenshots(self) -> bool:
        """Tells whether the page may show forgotten words, which the agent typed there."""
        return any(each.performed_at < len(self._turns) for each in self._redactions)

    def redact(self, *rows: SQLModel) -> None:
        """Redacts rows that are about to be written. Call it under the store's lock, also for the first write."""
        episode, stored = self._episode, self._store.episode(self._episode.id)
        if stored is None:
            self._check_quote()
            return
        self._sources.update(hint.source for row in rows if isinstance(row, Turn) for hint in row.hints)
        gone = self._forgotten({*self._sources, stored.routine})
        dropped = self._dropped_hints()
        if not gone and not dropped and stored.task == episode.task and not self._redactions:
            return
        turns = [*self._turns]
        self._hints += [*dropped, *(hint for turn in turns for hint in turn.hints if hint.source in gone)]
        self._words |= words_in(episode.task) - words_in(stored.task)
        if by_routine := stored.routine in gone:
            self._hints += [hint for turn in turns for hint in turn.hints if hint.source is None]
            self._words |= words_in([turn.calls for turn in turns if turn.routine])
        newest = Redaction.plan(episode, turns, Copied(stored.task, [*self._hints], {*self._words}, by_routine))
        newest.apply(episode, *turns)
        self._redactions = [*(each for each in self._redactions if each.has_spread), newest]
        for redaction in self._redactions:
            redaction.apply(*rows)

    def _dropped_hints(self) -> list[Hint]:
        """Returns the hints that forgetting took from the stored turns, though their source stays: it held a copy."""
        if not self._sources or self._forgettings == (count := count_forgotten(self._store)):
            return []
        self._forgettings = count
        with self._store.session() as session:
            query = select(Turn.id, col(Turn.hints)).where(Turn.episode_id == self._episode.id)
            stored = dict(session.exec(query).all())
        return [hint for turn in self._turns for hint in turn.hints if hint not in stored.get(turn.id, turn.hints)]

    def _forgotten(self, sources: set[str | None]) -> set[str]:
        if not (ids := [*filter(None, sources)]):
            return set()
        with self._store.session() as session:
            return set(session.exec(select(Forgotten.id).where(col(Forgotten.id).in_(ids))))

    def _check_quote(self) -> None:
        """Drops a quote that no stored task accounts for: the panel had it from one that is forgotten or unstored."""
        episode = self._episode
        if OPENING not in episode.task:
            episode.follows = None
            return
        source = self._store.episode(episode.follows) if episode.follows else None
        if source is None or not quotes(episode.task, source.task):
            episode.follows = find_source(self._store, episode)
        if episode.follows is None:
            episode.task = own_words(episode.task)
