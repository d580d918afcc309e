"""Forgetting a task, a site, an agent or everything: rows, files, and the adapters that learned from them."""

import json
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from sqlmodel import col, delete, select, update

from backseat_backend.data.folders import EVALUATION_FOLDER, inner_stores
from backseat_shared.sites import covers, site_of
from backseat_shared.store import erasure
from backseat_shared.store.adapters import history
from backseat_shared.store.database import scrub
from backseat_shared.store.files import write_atomically
from backseat_shared.store.routines import sites_of
from backseat_shared.store.store import Store
from backseat_shared.store.tables import SHORT_ID, Episode, Grant, Group, Signal, Trace

QUOTING_SIGNALS = ("asked again", "corrected later")
"""These are drawn from another episode, and may quote it."""


@dataclass(frozen=True)
class Scope:
    episodes: Collection[str] = ()
    sites: Collection[str] = ()
    """Each with its subdomains."""
    everything: bool = False
    agents: Collection[str] = ()

    def has_site(self, sites: Iterable[str]) -> bool:
        return self.everything or any(covers(rule, site) for site in sites for rule in self.sites)

    def has_episode(self, name: str | None) -> bool:
        """Practice names the task that it came from by the beginning of its id."""
        return any(name in (each, each[:SHORT_ID]) for each in self.episodes)


@dataclass(frozen=True)
class Erased:
    episodes: int
    adapters: list[str]

    def __str__(self) -> str:
        tasks = f"Forgot {self.episodes} {'task' if self.episodes == 1 else 'tasks'}."
        if not self.adapters:
            return f"{tasks} No adapter had learned from that."
        return f"{tasks} Deleted adapter {', '.join(self.adapters)}. The trainer learns your other corrections again."


def episodes_in(store: Store, scope: Scope) -> set[str]:
    """With the corrections that were made to them afterwards, which hold copies of their pages."""
    episodes = store.episodes()
    ids = {e.id for e in episodes if scope.has_site(e.sites) or scope.has_episode(e.id) or scope.has_episode(e.source)}
    ids |= {each.id for each in episodes if each.agent in scope.agents}
    turns = erasure.turns_of(store, ids)
    return ids | {each.id for each in episodes if each.revisits in turns}


@dataclass(frozen=True)
class _Share:
    """What one store holds of it."""

    store: Store
    episodes: set[str]
    groups: list[Group]

    @classmethod
    def of(cls, store: Store, scope: Scope) -> "_Share":
        ids, groups = episodes_in(store, scope), erasure.all_groups(store)
        return cls(store, ids, [g for g in groups if ids & {*g.rewards} or scope.has_site(g.subject.split()[:1])])

    def learned_as(self) -> set[str]:
        return {*erasure.turns_of(self.store, self.episodes), *(each.batch for each in self.groups if each.batch)}


def _unquote(store: Store) -> None:
    """Their episodes are read again, which brings back those that quote a task that stays."""
    is_quoting = col(Signal.kind).in_(QUOTING_SIGNALS)
    with store.session() as session:
        quoting = select(Signal.episode_id).where(is_quoting)
        session.exec(update(Episode).where(col(Episode.id).in_(quoting)).values(extracted=0))
        session.exec(delete(Signal).where(is_quoting))
        session.commit()


def _drop_results(path: Path, scope: Scope, episodes: Collection[str]) -> None:
    def stays(line: bytes) -> bool:
        try:
            result = json.loads(line)
            return result["episode"] not in episodes and not scope.has_site([site_of(result["url"]) or ""])
        except (ValueError, KeyError, TypeError):  # a torn line, which might be about anything
            return False

    lines = path.read_bytes().splitlines(keepends=True)
    if len(kept := [*filter(stays, lines)]) < len(lines):
        write_atomically(path, b"".join(kept))


def _drop_caches(home: Path, scope: Scope, episodes: Collection[str]) -> None:
    """A warm start that was cut short may have trained on the user's own turns."""
    for path in (home / EVALUATION_FOLDER / "results").glob("*"):
        _drop_results(path, scope, episodes)
    unfinished = [*home.glob("warmstart/first-stage-*"), *home.glob("warmstart/*/scratch")]
    for folder in [*unfinished, *([home / "demo"] if scope.everything else [])]:
        shutil.rmtree(folder, ignore_errors=True)


def forget(store: Store, scope: Scope) -> Erased:
    """Safe beside a running backend and trainer. If it is cut short, the same call finishes it.

    The adapters go first, because only the rows say which those are.
    """
    stores = [store, *inner_stores(store)]
    with store.lock():
        shares = [_Share.of(each, scope) for each in stores]
        with store.session() as session:
            traces = session.exec(select(Trace)).all()
        traces = [each for each in traces if scope.has_site(each.sites) or scope.has_episode(each.episode_id)]
        learned = {each.id for each in traces}.union(*(each.learned_as() for each in shares))
        learned.update(*(row.trained_on for agent in scope.agents for row in history(store, agent=agent)))
        adapters = erasure.unlearn(store, learned, scope.everything)
        _drop_caches(store.home, scope, {episode for each in shares for episode in each.episodes})
        _unquote(store)
        # Those made of a task go with it. An imported one has none.
        store.routines.delete(*(each.id for each in store.routines.all() if scope.has_site(sites_of(each.body))))
        for share in shares:
            erasure.delete_episodes(share.store, share.episodes, share.groups)
            share.store.screenshots.keep_only(erasure.screenshots_in_use(share.store))
        with store.session() as session:
            grants = [each for each in session.exec(select(Grant)) if scope.has_site([each.site])]
            for row in (*traces, *grants):
                session.delete(row)
            session.commit()
        for each in stores:  # under the lock, for which writers wait longer than they would for SQLite's
            scrub(each.engine)
    return Erased(sum(len(each.episodes) for each in shares), adapters)
