"""Links later corrections to their tasks. Each is an episode of its own, which `revisits` a turn of the task."""

from collections import defaultdict

from sqlmodel import col, select

from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, Turn


def corrections_by_task(store: Store) -> dict[str, list[str]]:
    """Returns the ids of the later corrections, oldest first, by the id of the task that they belong to."""
    query = select(Turn.episode_id, Episode.id).join(Episode, col(Episode.revisits) == Turn.id)
    found = defaultdict(list)
    with store.session() as session:
        for task_id, correction_id in session.exec(query.order_by(col(Episode.started_at))):
            found[task_id].append(correction_id)
    return {**found}


def task_of(store: Store, episode_id: str) -> Episode | None:
    """Returns the episode, or for a later correction the task that it belongs to."""
    episode = store.episode(episode_id)
    if episode is None or episode.revisits is None:
        return episode
    with store.session() as session:
        return session.exec(select(Episode).join(Turn).where(Turn.id == episode.revisits)).first()
