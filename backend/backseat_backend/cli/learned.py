"""`backseat adapters` and `backseat lessons`: list and change what has been learned."""

import json
from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.table import Column, Table

from backseat_backend.cli.console import printable, say
from backseat_backend.policy.lessons import in_words
from backseat_backend.server.switches import site_named
from backseat_shared.errors import BackseatError
from backseat_shared.settings import Settings
from backseat_shared.store import adapters as history
from backseat_shared.store.agents import agent_named
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, RETOLD, SHORT_ID, Keep, Lesson, Standing


def show_rows(rows: Sequence[Mapping[str, object]], as_json: bool, if_empty: str = "") -> None:
    """Prints the rows as JSON or as a table. In place of a table with no rows, it says `if_empty`."""
    if as_json:
        print(json.dumps(rows))
        return
    if not rows:
        say(if_empty)
        return
    table = Table(*(Column(name, overflow="fold") for name in rows[0]), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(printable("" if value is None else str(value)) for value in row.values()))
    Console(markup=False, highlight=False, emoji=False).print(table)


def list_adapters(settings: Settings, as_json: bool, agent: str | None = None) -> None:
    store = Store(settings.home)
    agent = agent_named(store, agent)
    rows, pinned = history.history(store, agent=agent), history.pinned(store, agent)
    serving, (first, verdict) = history.serving_version(store, agent) or history.BASE, history.origin_of(agent)

    def state(version: str, standing: str) -> str:
        return history.listed_state(version, standing, serving, pinned)

    origin = {"parent": None, "turns": 0, "made": None, "verdict": verdict}
    listed: list[dict[str, object]] = [{"version": first, "state": state(first, "accepted"), **origin}]
    for row in rows:
        made, version = row.created_at.astimezone().strftime("%Y-%m-%d %H:%M"), history.version_of(row)
        turns = sum(RETOLD not in each for each in row.trained_on)
        details = {"parent": row.parent, "turns": turns, "made": made, "verdict": row.verdict}
        standing = "pruned" if row.standing == Standing.ACCEPTED and not row.folder else row.standing.value
        listed.append({"version": version, "state": state(version, standing), **details})
    show_rows(listed, as_json)


def pin(settings: Settings, version: str | None, agent: str | None = None) -> None:
    store = Store(settings.home)
    version = history.pin(store, version, agent := agent_named(store, agent))
    found = history.adapter_as_typed(store, version, agent) if version else None
    if version is None:
        say("The newest adapter serves again.")
    elif found and version != history.serving_version(store, agent):
        say(f"{version} is pinned, but serves only with the model that it was trained on, {found.lineage.base_model}.")
    else:
        say(f"{version} serves from the next task on, until you unpin it.")


def roll_back(settings: Settings, version: str | None, agent: str | None = None) -> None:
    store = Store(settings.home)
    version = history.roll_back(store, version, agent := agent_named(store, agent))
    lessons = "; its lessons are still recalled" if agent == BROWSER_AGENT else ""
    say(f"Rolled back to {version}. What came after is not trained on again{lessons}.")


def _short_id(lesson: Lesson) -> str:
    return lesson.id[:SHORT_ID] + lesson.id[lesson.id.index(".") :]


def lessons(settings: Settings, site: str | None, changes: Mapping[Keep, Sequence[str]], as_json: bool) -> None:
    store = Store(settings.home)
    ids = {name: each.id for each in store.lessons.all() for name in (each.id, _short_id(each))}
    wanted = [(name.strip().lower(), keep) for keep, names in changes.items() for name in names]
    if unknown := [name for name, _ in wanted if name not in ids]:
        raise BackseatError(f"There is no lesson {unknown[0]}. `backseat lessons` lists them.")
    for name, keep in wanted:
        store.lessons.keep(ids[name], keep)
    only = site and site_named(site)
    rows: list[dict[str, object]] = [
        {
            "id": _short_id(each),
            "site": each.site,
            "state": "replaced" if each.replaced_by else each.keep.value,
            "lesson": in_words(each),
            "task": each.task,
            "only with": ", ".join(each.cues) or None,
        }
        for each in store.lessons.all()
        if only in (None, each.site)
    ]
    show_rows(rows, as_json, if_empty="There are no lessons yet. A correction or a remark during a task makes one.")
