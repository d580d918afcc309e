"""Finds the task that a follow-up quotes, as in "<its own words> (Already done: <the earlier task>)"."""

from collections.abc import Iterable

from sqlmodel import col, select

from backseat_shared.store.store import Store
from backseat_shared.tables import Episode

OPENING = " (Already done: "
"""Begins the quote, as the panel writes it. A follow-up that is clipped to a task's length ends in an ellipsis."""


def own_words(task: str) -> str:
    """Returns the task without its quote."""
    return task.partition(OPENING)[0]


def quotes(task: str, earlier: str) -> bool:
    """Tells whether the task's quote is that earlier task, or the beginning of it."""
    quote, whole = task.partition(OPENING)[2], f"{earlier})"
    return task.endswith(OPENING + whole) or (quote.endswith("…") and whole.startswith(quote[:-1]))


def _source_among(task: str, newest_first: Iterable[tuple[str, str]]) -> str | None:
    """Returns the id of the task that is quoted, or else of a follow-up that this one repeats."""
    repeated = None
    for episode_id, earlier in newest_first:
        if quotes(task, earlier):
            return episode_id
        if earlier == task:
            repeated = episode_id
    return repeated


def find_source(store: Store, episode: Episode) -> str | None:
    """Finds a quote's source by its words, for a follow-up that does not name it."""
    earlier = select(Episode.id, Episode.task).where(Episode.started_at < episode.started_at)
    earlier = earlier.where(col(Episode.revisits).is_(None), col(Episode.session).is_(None))
    with store.session() as session:
        return _source_among(episode.task, session.exec(earlier.order_by(col(Episode.started_at).desc())))


def link_follow_ups(store: Store) -> None:
    """Sets `follows` where an earlier release, an older extension or a saved task did not. The caller has the lock."""
    query = select(Episode).where(col(Episode.task).contains(OPENING), col(Episode.follows).is_(None))
    query = query.where(col(Episode.revisits).is_(None), col(Episode.session).is_(None))
    with store.session() as session:
        unlinked = session.exec(query).all()
    store.save(*(each.sqlmodel_update({"follows": find_source(store, each)}) for each in unlinked))
