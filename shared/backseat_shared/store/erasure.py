"""Taking episodes and adapters out of one store. Whoever calls these holds the store's lock."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, delete, select

from backseat_shared.store.adapters import PRUNED, version_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Adapter, Episode, Forgotten, Group, Lesson, Pin, Standing, Summary, Turn

IDS_AT_ONCE = 5000
"""SQLite limits the values in one statement."""


def in_chunks(ids: Collection[str]) -> Iterator[list[str]]:
    rest = iter(ids)
    while chunk := [*islice(rest, IDS_AT_ONCE)]:
        yield chunk


def turns_of(store: Store, episode_ids: Collection[str]) -> dict[str, str]:
    """Maps the id of each turn of these episodes to its episode's id."""
    query = select(Turn.id, Turn.episode_id)
    with store.session() as session:
        found = (session.exec(query.where(col(Turn.episode_id).in_(ids))).all() for ids in in_chunks(episode_ids))
        return dict(row for rows in found for row in rows)


def all_groups(store: Store) -> Sequence[Group]:
    with store.session() as session:
        return session.exec(select(Group)).all()


def delete_episodes(
    store: Store, episode_ids: Collection[str], groups: Collection[Group] = (), *, keep_summaries: bool = False
) -> None:
    """Deletes episodes with their turns, events, signals and lessons. Lessons that those replaced hold again."""
    places: set[tuple[str, str | None]] = set()
    with store.session() as session:
        for ids in in_chunks(episode_ids):
            places.update(session.exec(select(Lesson.site, Lesson.profile).where(col(Lesson.episode_id).in_(ids))))
            session.exec(delete(Episode).where(col(Episode.id).in_(ids)))
            if not keep_summaries:
                session.exec(delete(Summary).where(col(Summary.episode_id).in_(ids)))
        for ids in in_chunks([each.id for each in groups]):
            session.exec(delete(Group).where(col(Group.id).in_(ids)))
        store.lessons.settle(session, places)
        session.commit()


def screenshots_in_use(store: Store) -> set[str]:
    with store.session() as session:
        pages = session.exec(select(Turn.screenshot, Turn.next_screenshot)).all()
        exchanges = session.exec(select(col(Turn.exchange)).where(col(Turn.exchange).is_not(None)))
        chats = [each.pictures for each in exchanges if each]
    return {name for names in (*pages, *chats) for name in names if name}


def unlearn(store: Store, ids: Collection[str], everything: bool = False, redacted: Collection[str] = ()) -> list[str]:
    """Deletes the adapters that learned from these turns or batches, and bars any later one that has.

    Those that learned from the `redacted` turns go too, but these may be learned again.
    Returns the versions of all but the refused, which never had weights.
    """
    gone, deleted = {*ids, *redacted}, []
    with store.session() as session:
        for chunk in in_chunks(ids):
            session.exec(insert(Forgotten).values([{"id": each} for each in chunk]).on_conflict_do_nothing())
        rows = session.exec(select(Adapter)).all()
        knew = {version_of(row): {*row.trained_on} for row in rows}
        for row in rows:
            if not everything and gone.isdisjoint(row.trained_on):
                continue
            if row.standing != Standing.REFUSED:
                deleted.append(version_of(row))
            if everything or row.standing == Standing.ACCEPTED:
                session.delete(row)
            else:  # without its weights, the record still says which other turns are not to be trained on again
                own = {*row.trained_on} - knew.get(row.parent or "", set()) - gone
                row.folder, row.parent, row.trained_on = "", None, sorted(own)
        session.exec(delete(Pin).where(col(Pin.version).in_(deleted)))
        session.commit()
    _remove_unused_folders(store)
    return deleted


def drop_weights(store: Store, rows: Sequence[Adapter]) -> None:
    """Removes the files of these adapters. Their rows stay, since the trainer and forgetting follow the lineage."""
    store.save(*(row.sqlmodel_update({"folder": "", "verdict": f"{row.verdict} {PRUNED}".strip()}) for row in rows))
    _remove_unused_folders(store)


def _remove_unused_folders(store: Store) -> None:
    with store.session() as session:
        folders = set(session.exec(select(Adapter.folder)))
    for folder in (store.home / "adapters").glob("*/"):
        if folder.name not in folders:  # also one that a crash left half written
            shutil.rmtree(folder)
