"""The retention time and the disk quota. Neither takes anything that the user taught, saved or marked."""

import asyncio
import logging
import time
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from backseat_backend.data.folders import bytes_in, inner_stores
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings, with_choices
from backseat_shared.store import erasure
from backseat_shared.store.database import scrub
from backseat_shared.store.store import Store
from backseat_shared.store.tables import (
    Actor,
    Episode,
    EpisodeStatus,
    GroupState,
    RoutineVersion,
    Signal,
    Source,
    StoredRoutine,
    Trace,
    Turn,
    Wording,
    now,
)

log = logging.getLogger(__name__)

EVERY_SECONDS = 3600
GRACE = timedelta(hours=1)
"""So young an episode may still be in use: waiting for the rest of its group, or for the user's thumb."""
SHARE_AT_ONCE = 10
"""Over the quota, one in so many of the episodes goes before the folder is measured again."""


def _prunable(store: Store) -> list[Episode]:
    with store.session() as session:
        taught = set(session.exec(select(Turn.episode_id).where(Turn.actor != Actor.POLICY)))
        remarked = select(Signal.episode_id).where(Signal.source == Source.USER, col(Signal.hint).is_not(None))
        taught.update(session.exec(remarked))
        for table in (StoredRoutine, RoutineVersion, Wording):
            taught.update(filter(None, session.exec(select(col(table.episode_id)))))
        revisited = set(session.exec(select(Turn.episode_id).where(col(Turn.id).in_(select(Episode.revisits)))))
    waiting = [group for state in (GroupState.READY, GroupState.BATCHED) for group in store.groups.waiting(state)]
    spared = taught.union(revisited, *(group.rewards for group in waiting))
    ended = [e for e in store.episodes() if e.status != EpisodeStatus.RUNNING and now() - e.started_at > GRACE]
    return [each for each in ended if each.id not in spared and not (each.saved or each.practise or each.taught)]


def _remove(users_store: Store, store: Store, episodes: Sequence[Episode]) -> None:
    """Adapters keep what they learned. A trace of it stays, so that forgetting a site still finds them."""
    by_id = {each.id: each for each in episodes}
    users_store.activity.give_way()
    with users_store.lock():
        learned = [*erasure.turns_of(store, by_id).items()]
        learned += [
            (g.batch, each) for g in erasure.all_groups(store) for each in g.rewards if g.batch and each in by_id
        ]
        with users_store.session() as session:
            for name, episode in ((name, by_id[each]) for name, each in learned):
                origin = episode.source if store is not users_store and episode.source else episode.id
                trace = Trace(id=name, episode_id=origin, sites=episode.sites)
                session.exec(insert(Trace).values(trace.model_dump()).on_conflict_do_nothing())
            session.commit()
        erasure.delete_episodes(store, by_id)
        store.screenshots.keep_only(erasure.screenshots_in_use(store), time.time() - GRACE.total_seconds())
        scrub(store.engine)


def prune(store: Store, quota_gb: float | None, retention_days: float | None) -> int:
    """Removes episodes, oldest first. Returns how many."""
    if not quota_gb and not retention_days:
        return 0
    stores = [store, *inner_stores(store)]
    queue = sorted(((e, each) for each in stores for e in _prunable(each)), key=lambda pair: pair[0].started_at)
    # From midnight, so that the database is rewritten once a day and not every hour.
    today, removed = now().replace(hour=0, minute=0, second=0, microsecond=0), 0
    age = timedelta(days=retention_days) if retention_days else timedelta.max

    def remove_next(count: int) -> int:
        for each in stores:
            if episodes := [episode for episode, its in queue[removed : removed + count] if its is each]:
                _remove(store, each, episodes)
        return min(removed + count, len(queue))

    removed = remove_next(sum(today - episode.started_at > age for episode, _ in queue))
    while quota_gb and bytes_in(store.home) > quota_gb * 1e9:
        if removed == len(queue):
            log.warning("The data folder is over its quota. What is left is recent, or what you taught or saved.")
            break
        removed = remove_next(max(len(queue) // SHARE_AT_ONCE, 1))
    return removed


async def keep_pruning(store: Store, settings: Settings) -> None:
    while True:
        try:
            limits = with_choices(settings)
            if removed := await asyncio.to_thread(prune, store, limits.quota_gb, limits.retention_days):
                log.info("Removed %d old tasks, for the quota or the retention time.", removed)
        except BackseatError as error:
            log.warning("Old tasks were not removed. %s", error)
        await asyncio.sleep(EVERY_SECONDS)
