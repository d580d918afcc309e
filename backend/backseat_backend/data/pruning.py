"""Enforces the retention time and the disk quota. Neither takes anything that the user taught, saved or marked."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from backseat_backend.data.copies import sources_of
from backseat_backend.data.folders import bytes_in, inner_stores
from backseat_backend.episode.quotes import link_follow_ups
from backseat_backend.routines.making import derive
from backseat_backend.signals.extractor import extract
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings, with_choices
from backseat_shared.store import erasure
from backseat_shared.store.adapters import version_of
from backseat_shared.store.database import scrub
from backseat_shared.store.store import Store
from backseat_shared.tables import (
    Actor,
    Adapter,
    Episode,
    EpisodeStatus,
    GroupState,
    Outcome,
    Pin,
    RoutineVersion,
    Signal,
    Source,
    Standing,
    StoredRoutine,
    Summary,
    Trace,
    Turn,
    Wording,
    now,
)

log = logging.getLogger(__name__)

EVERY_SECONDS = 3600
GRACE = timedelta(hours=1)
"""A younger episode may still be in use: waiting for the rest of its group, or for the user's thumb."""
SHARE_AT_ONCE = 10
"""Over the quota, one in so many of the episodes goes before the folder is measured again."""
NEWEST_ADAPTERS = 5
"""So many of each agent and model keep their weights: the one that serves, and four steps of rolling back."""


def _find_prunable(store: Store) -> list[Episode]:
    with store.session() as session:
        taught = set(session.exec(select(Turn.episode_id).where(Turn.actor != Actor.POLICY)))
        turned_down = col(Turn.outcome).in_([Outcome.REJECTED, Outcome.CORRECTED])
        taught.update(session.exec(select(Turn.episode_id).where(turned_down)))
        taught.update(session.exec(select(Summary.episode_id).where(Summary.corrections > 0)))
        remarked = select(Signal.episode_id).where(Signal.source == Source.USER, col(Signal.hint).is_not(None))
        taught.update(session.exec(remarked))
        for table in (StoredRoutine, RoutineVersion, Wording):
            taught.update(filter(None, session.exec(select(col(table.episode_id)))))
        revisited = set(session.exec(select(Turn.episode_id).where(col(Turn.id).in_(select(Episode.revisits)))))
    waiting = [group for state in (GroupState.READY, GroupState.BATCHED) for group in store.groups.waiting(state)]
    spared = taught.union(revisited, *(group.episode_ids for group in waiting))
    ended = [e for e in store.episodes() if e.status != EpisodeStatus.RUNNING and now() - e.started_at > GRACE]
    return [each for each in ended if each.id not in spared and not (each.saved or each.practise or each.taught)]


def _traces_of(store: Store, episodes: Sequence[Episode], is_users: bool) -> Iterator[Trace]:
    """Yields what ties each episode, its turns and its batches to its sites, and to the tasks that it copied from."""
    learned = {each.id: [each.id] for each in episodes}
    for turn_id, episode_id in erasure.turns_of(store, learned).items():
        learned[episode_id].append(turn_id)
    for group in erasure.all_groups(store):
        for episode_id in group.episode_ids:
            if group.batch and episode_id in learned:
                learned[episode_id].append(group.batch)
    sources = sources_of(store, episodes)
    for episode in episodes:
        yield from (Trace(id=each, episode_id=episode.id, sites=episode.sites) for each in learned[episode.id])
        copied_from = sources[episode.id] if is_users else filter(None, [episode.source])
        yield from (Trace(id=episode.id, episode_id=each) for each in copied_from)


def _remove_episodes(users_store: Store, store: Store, episodes: Sequence[Episode]) -> None:
    """Deletes the episodes. Their summaries stay for the charts, and their traces for forgetting."""
    users_store.activity.give_way()
    with users_store.lock():
        link_follow_ups(store)
        wanted = {each.id for each in episodes}
        episodes = [e for e in _find_prunable(store) if e.id in wanted]  # one may have been corrected meanwhile
        traces = [each.model_dump() for each in _traces_of(store, episodes, store is users_store)]
        with users_store.session() as session:
            for trace in traces:
                session.exec(insert(Trace).values(trace).on_conflict_do_nothing())
            session.commit()
        erasure.delete_episodes(store, [each.id for each in episodes], keep_summaries=store is users_store)
        store.screenshots.keep_only(erasure.screenshots_in_use(store), time.time() - GRACE.total_seconds())
        scrub(store.engine)


def _thinned_out(line: Sequence[Adapter]) -> Iterator[Adapter]:
    """Yields the adapters that need no weights, of one agent's accepted ones for one model, given oldest first.

    Beyond the newest, one stays for each doubling of age. So forgetting or a rollback always finds an ancestor that
    is not far behind. One with no parent is a warm start, which cannot be learned again from corrections.
    """
    for index, row in enumerate(line):
        age = len(line) - 1 - index
        if age >= NEWEST_ADAPTERS and index % 2 ** (age.bit_length() - 1) and row.parent:
            yield row


def _prune_adapters(store: Store, is_due: Callable[[Adapter], bool] = lambda row: True) -> None:
    """Drops the weights of adapters that were rolled back or are thinned out, unless they are pinned or in use."""
    running = select(col(Turn.adapter)).join(Episode).where(Episode.status == EpisodeStatus.RUNNING)
    with store.lock():
        with store.session() as session:
            rows = session.exec(select(Adapter).order_by(col(Adapter.number))).all()
            in_use = {*session.exec(select(Pin.version)), *session.exec(running)}
        lines = defaultdict(list)
        for row in rows:
            if row.standing == Standing.ACCEPTED:
                lines[row.agent, row.base_revision, row.prompt_version].append(row)
        needless = [row for row in rows if row.standing == Standing.ROLLED_BACK]
        needless += [row for line in lines.values() for row in _thinned_out(line)]
        due = [row for row in needless if row.folder and is_due(row)]
        erasure.drop_weights(store, [row for row in due if version_of(row) not in in_use])


def prune(store: Store, quota_gb: float | None, retention_days: float | None) -> int:
    """Thins out adapters and removes episodes, past the retention time or over the quota. Returns how many episodes."""
    if not quota_gb and not retention_days:
        return 0
    for episode in _find_prunable(store):
        if not episode.extracted:  # its summary is all that will be left, and a thumb may yet make a routine of it
            extract(store, episode)
            derive(store, episode.id)
    stores = [store, *inner_stores(store)]
    queue = sorted(((e, each) for each in stores for e in _find_prunable(each)), key=lambda pair: pair[0].started_at)
    # From midnight, so that the database is rewritten once a day and not every hour.
    today, removed = now().replace(hour=0, minute=0, second=0, microsecond=0), 0
    age = timedelta(days=retention_days) if retention_days else timedelta.max

    def remove_next(count: int) -> int:
        for each in stores:
            if episodes := [episode for episode, its in queue[removed : removed + count] if its is each]:
                _remove_episodes(store, each, episodes)
        return min(removed + count, len(queue))

    removed = remove_next(sum(today - episode.started_at > age for episode, _ in queue))
    _prune_adapters(store, lambda row: today - row.created_at > age)
    if quota_gb and bytes_in(store.home) > quota_gb * 1e9:
        _prune_adapters(store)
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
