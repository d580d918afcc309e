"""Forgetting a task, a site, an agent or everything: rows, files, copies, and the adapters that learned from them."""

import json
import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from sqlmodel import col, delete, select, update

from backseat_backend.data import browser_profile, exports
from backseat_backend.data.copies import Copies
from backseat_backend.data.folders import EVALUATION_FOLDER, inner_stores
from backseat_backend.episode.corrections import corrections_by_task
from backseat_backend.episode.quotes import link_follow_ups
from backseat_shared.files import write_atomically
from backseat_shared.sites import covers, site_of
from backseat_shared.store import consent, erasure
from backseat_shared.store.adapters import history
from backseat_shared.store.database import scrub
from backseat_shared.store.groups import routine_source
from backseat_shared.store.routines import sites_of
from backseat_shared.store.store import Store
from backseat_shared.tables import SHORT_ID, Episode, Grant, Group, Permit, Signal, Summary, Trace

QUOTING_SIGNALS = ("asked again",)
"""The kinds of signal that are drawn from another episode, and may quote it."""


@dataclass(frozen=True)
class Scope:
    episodes: Collection[str] = ()
    sites: Collection[str] = ()
    """The sites to forget, each with its subdomains."""
    everything: bool = False
    agents: Collection[str] = ()

    def has_site(self, sites: Iterable[str]) -> bool:
        return self.everything or any(covers(rule, site) for site in sites for rule in self.sites)

    @cached_property
    def _names(self) -> set[str]:
        return {name for each in self.episodes for name in (each, each[:SHORT_ID])}

    def has_episode(self, name: str | None) -> bool:
        """Tells whether the scope has this episode, by its id or by the short id under which practice knows it."""
        return name in self._names


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


@dataclass(frozen=True)
class Erased:
    episodes: int
    """The user's tasks, and the `tries`. A later correction is part of its task."""
    adapters: list[str]
    tries: int = 0
    """The episodes of practice and evaluation."""
    redacted: int = 0
    """The tasks that stay, and held a copy."""
    notes: Sequence[str] = ()
    """What became of exports and of the browser, and what is left for the user to do."""

    def __str__(self) -> str:
        tries = f", and {_count(self.tries, 'episode')} of practice or evaluation" if self.tries else ""
        said = [f"Forgot {_count(self.episodes - self.tries, 'task')}{tries}."]
        if self.redacted:
            said.append(f"Took what was copied from that out of {_count(self.redacted, 'later task')}.")
        if self.adapters:
            said.append(f"Deleted adapter {', '.join(self.adapters)}. The trainer learns any other corrections again.")
        else:
            said.append("No adapter had learned from that.")
        return " ".join([*said, *self.notes])


def episodes_in(store: Store, scope: Scope) -> set[str]:
    """Returns the tasks with their later corrections, whichever of them the scope names."""
    episodes = store.episodes()
    ids = {e.id for e in episodes if scope.has_site(e.sites) or scope.has_episode(e.id) or scope.has_episode(e.source)}
    ids |= {each.id for each in episodes if each.agent in scope.agents}
    families = ({task_id, *corrections} for task_id, corrections in corrections_by_task(store).items())
    return ids.union(*[each for each in families if each & ids])


@dataclass(frozen=True)
class _Share:
    """The episodes and GRPO groups that one store holds of a scope."""

    store: Store
    episodes: set[str]
    groups: list[Group]

    @classmethod
    def of(cls, store: Store, scope: Scope) -> "_Share":
        ids, groups = episodes_in(store, scope), erasure.all_groups(store)

        def is_covered(group: Group) -> bool:
            *site, name = group.subject.split() or [""]
            return bool(ids & {*group.rewards}) or scope.has_site(site or [name]) or scope.has_episode(name)

        return cls(store, ids, [*filter(is_covered, groups)])

    def learned_as(self) -> set[str]:
        return {*erasure.turns_of(self.store, self.episodes), *(each.batch for each in self.groups if each.batch)}


def _drop_quoting_signals(store: Store) -> None:
    """Deletes the quoting signals. Their episodes are extracted again, which restores those of tasks that stay."""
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
            is_named = result["episode"] in episodes or scope.has_episode(result.get("id"))
            return not is_named and not scope.has_site([site_of(result["url"]) or ""])
        except (ValueError, KeyError, TypeError):  # a torn line, which might be about anything
            return False

    lines = path.read_bytes().splitlines(keepends=True)
    if len(kept := [*filter(stays, lines)]) < len(lines):
        write_atomically(path, b"".join(kept))


def _drop_caches(home: Path, scope: Scope, episodes: Collection[str]) -> None:
    """Drops the scope's evaluation results, and unfinished warm starts, which may have trained on the user's turns."""
    for path in (home / EVALUATION_FOLDER / "results").glob("*"):
        _drop_results(path, scope, episodes)
    folders = [*home.glob("warmstart/first-stage-*"), *home.glob("warmstart/*/scratch")]
    if scope.everything:
        folders.append(home / "demo")
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _pruned_in(store: Store, traces: Sequence[Trace], scope: Scope) -> set[str]:
    """Returns the pruned episodes and the deleted routines that the scope covers."""
    with store.session() as session:
        sessions = set(session.exec(select(Summary.episode_id).where(col(Summary.agent).in_(scope.agents))))
    own = (each for each in traces if each.id == each.episode_id)
    return sessions | {each.id for each in own if scope.has_site(each.sites) or each.id in scope.episodes}


def _traces_in(traces: Sequence[Trace], scope: Scope, staying: Collection[str]) -> list[Trace]:
    """Returns the traces of the scope's sites and episodes, and those of the pruned practice of its tasks."""
    found = [each for each in traces if scope.has_site(each.sites) or scope.has_episode(each.episode_id)]
    practice = {each.id for each in found if each.id not in staying}
    return [*found, *(each for each in traces if each.episode_id in practice)]


def _delete_remains(store: Store, scope: Scope, episodes: Collection[str], traces: Iterable[Trace]) -> None:
    """Deletes the rows that outlive an episode."""
    with store.session() as session:
        grants = [each for each in session.exec(select(Grant)) if scope.has_site([each.site])]
        permits = [e for e in session.exec(select(Permit)) if scope.has_site([e.site]) or e.episode_id in episodes]
        for row in (*grants, *permits):
            session.delete(row)
        for trace in traces:
            session.exec(delete(Trace).where(col(Trace.id) == trace.id, col(Trace.episode_id) == trace.episode_id))
        session.commit()


def _practice_note(home: Path) -> str:
    try:
        with FileLock(home / "practice.lock", timeout=0):
            return ""
    except Timeout:
        return "Practice is running, and may store such a task again. Stop it, and forget once more."


def forget(store: Store, scope: Scope) -> Erased:
    """Erases what the scope covers, and all that was copied or learned from it.

    It is safe beside a running backend and trainer. If it is cut short, the same call finishes it: what is found
    through a row goes before that row.
    """
    inner = inner_stores(store)
    with store.lock():
        link_follow_ups(store)
        own = _Share.of(store, scope)
        with store.session() as session:
            traces = session.exec(select(Trace)).all()
        gone = own.episodes | _pruned_in(store, traces, scope)
        tasks = len(own.episodes.difference(*corrections_by_task(store).values()))
        # An imported routine has no episode, and an edited one may visit a site that its episode did not.
        routines = [each.id for each in store.routines.all() if scope.has_site(sites_of(each.body))]
        copies = Copies(store, gone, routines)
        # Practice has a copy of its task, and is not worth redacting.
        touched = copies.touched_routines
        practised = replace(scope, episodes={*scope.episodes, *gone, *copies.retitled, *map(routine_source, touched)})
        shares = [_Share.of(each, practised) for each in inner]
        traces = _traces_in(traces, practised, copies.pruned - gone)
        ids = gone.union(copies.pruned, copies.routines, (each.id for each in traces))
        ids.update(*(each.learned_as() | each.episodes for each in (own, *shares)))
        ids.update(*(row.trained_on for agent in scope.agents for row in history(store, agent=agent)))

        visited = {site for each in store.episodes() if each.id in gone for site in each.sites}
        visited.update(site for each in traces if each.id in gone for site in each.sites)
        browser_profile.note_forgetting(store.home, scope.sites, visited, scope.everything)
        exports.mark_stale(store, {*ids, *copies.redactions, *copies.turns}, scope.everything)
        adapters = erasure.unlearn(store, ids, scope.everything, copies.turns)
        _drop_caches(store.home, practised, ids)
        consent.drop_approvals(store, touched)
        consent.opt_out(store, [each for each in consent.opted_in(store) if scope.has_site([each])])
        for share in shares:
            erasure.delete_episodes(share.store, share.episodes, share.groups)
        _drop_quoting_signals(store)
        copies.erase()
        erasure.delete_episodes(store, gone - own.episodes)  # the summaries of those that were pruned
        _delete_remains(store, scope, gone, [*traces, *copies.spent_traces()])
        erasure.delete_episodes(store, own.episodes, own.groups)
        notes = exports.refresh_stale(store)
        for each in (store, *inner):  # under the lock, for which writers wait longer than they would for SQLite's
            each.screenshots.keep_only(erasure.screenshots_in_use(each))
            scrub(each.engine)
        notes += [browser_profile.clear_noted(store.home), _practice_note(store.home)]
    tries = sum(len(each.episodes) for each in shares)
    return Erased(tasks + tries, adapters, tries, len(copies.redactions), [*filter(None, notes)])
