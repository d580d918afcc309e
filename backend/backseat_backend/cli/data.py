"""`backseat forget` and `backseat export`: erase the user's data, or write it out."""

import sys
from collections.abc import Sequence
from pathlib import Path

import typer
from sqlmodel import select

from backseat_backend.cli.console import say
from backseat_backend.data import exports, forgetting
from backseat_backend.data.exporting import export_adapter, export_dataset
from backseat_backend.data.folders import BROWSER_FOLDER
from backseat_backend.data.forgetting import Scope, episodes_in
from backseat_backend.episode.corrections import corrections_by_task
from backseat_backend.server.switches import site_named
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import adapter_as_typed
from backseat_shared.store.agents import agent_named
from backseat_shared.store.store import Store
from backseat_shared.tables import SHORT_ID, Forgotten, Trace


def _scope(store: Store, episodes: Sequence[str], sites: Sequence[str], everything: bool, agent: str | None) -> Scope:
    """Builds the scope that the flags name. A task's id is found even if it was pruned, or partly forgotten."""
    stored, ids = {each.id for each in store.episodes()}, []
    with store.session() as session:
        stored.update(session.exec(select(Trace.id).where(Trace.id == Trace.episode_id)))
        stored.update(session.exec(select(Forgotten.id)))
    for typed in episodes:
        name = typed.strip().lower()
        if len(found := [each for each in stored if name in (each, each[:SHORT_ID])]) != 1:
            raise BackseatError(f"No single task has the id {typed}. The dashboard shows each task's.")
        ids += found
    return Scope(ids, [*map(site_named, sites)], everything, [] if agent is None else [agent_named(store, agent)])


def forget(
    settings: Settings,
    episodes: Sequence[str],
    sites: Sequence[str],
    everything: bool,
    yes: bool,
    agent: str | None = None,
) -> None:
    if not (episodes or sites or everything or agent):
        raise BackseatError("Say what to forget: --episode ID, --site SITE, --agent NAME or --everything.")
    store = Store(settings.home)
    scope = _scope(store, episodes, sites, everything, agent)
    if not yes:
        tasks = episodes_in(store, scope).difference(*corrections_by_task(store).values())
        say(f"This erases {len(tasks)} of your tasks, their copies, and the adapters that learned from them.")
        if folders := exports.folders_of(store):
            say(f"It takes them out of your exports too, unless you have changed those: {', '.join(folders)}")
        if (store.home / BROWSER_FOLDER).exists() and not agent:
            more = ", its settings, what any site keeps in it, and that sign-in" if sites or everything else ""
            say(f"If the browser that `up` opens has been there, it loses its whole history and cache{more}.")
        if not sys.stdin.isatty():
            raise BackseatError("It cannot be undone, and nobody is here to ask. Add --yes.")
        typer.confirm("It cannot be undone. Go on?", abort=True, err=True)
    say(str(forgetting.forget(store, scope)))


def export(
    settings: Settings,
    folder: Path,
    adapter: str | None,
    episodes: Sequence[str],
    sites: Sequence[str],
    agent: str | None = None,
) -> None:
    store = Store(settings.home)
    if adapter is None:
        chosen = episodes_in(store, _scope(store, episodes, sites, not (episodes or sites or agent), agent))
        count = export_dataset(store, [each for each in store.episodes() if each.id in chosen], folder)
        return say(f"Wrote {count} turns to {folder}. They show what the agent saw: look before you share them.")
    if episodes or sites:
        raise BackseatError("An adapter is exported whole, so --adapter cannot take --episode or --site.")
    version = None if adapter.strip().lower() == "serving" else adapter
    if (found := adapter_as_typed(store, version, agent_named(store, agent))) is None:
        raise BackseatError("No adapter serves this model yet.")
    export_adapter(found, folder, store)
    return say(f"Wrote {found.version} to {folder}, for {found.lineage.base_model}. It can repeat what you taught it.")
