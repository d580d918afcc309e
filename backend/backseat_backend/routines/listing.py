"""Finds a routine by what the user typed, and describes routines as plain data for the command line."""

from collections.abc import Sequence
from typing import Any

from backseat_backend.routines.describing import describe_step
from backseat_backend.routines.risks import irreversible_steps
from backseat_shared.errors import BackseatError
from backseat_shared.routines.templates import readable
from backseat_shared.sites import covers
from backseat_shared.store.routines import Current, sites_of
from backseat_shared.store.store import Store
from backseat_shared.tables import SHORT_ID

RUNS_SHOWN = 10
_CANDIDATES_NAMED = 5


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def routine_named(store: Store, typed: str) -> Current:
    """Returns the one routine that has this name, or else whose id begins so."""
    routines, wanted = store.routines.all(), _plain(typed)
    found = [each for each in routines if _plain(each.name) == wanted]
    found = found or [each for each in routines if wanted and each.id.startswith(wanted)]
    if not found:
        raise BackseatError(f"No routine has the id or the name {typed!r}. `backseat routines` lists them.")
    if len(found) > 1:
        some = ", ".join(f"{each.id[:SHORT_ID]} on {each.row.site}" for each in found[:_CANDIDATES_NAMED])
        raise BackseatError(f"{typed!r} fits {len(found)} routines. Give the id of one, such as {some}.")
    return found[0]


def summaries(store: Store, routines: Sequence[Current]) -> list[dict[str, Any]]:
    usable = {each.id for each in store.routines.usable()}
    return [
        {
            "id": each.id,
            "name": each.name,
            "sentence": readable(each.body.sentence),
            "site": each.row.site,
            "version": each.version.number,
            "parameters": [parameter.model_dump() for parameter in each.body.parameters],
            "writes": each.body.writes,
            "irreversible_steps": irreversible_steps(each.body),
            "granted": each.is_granted,
            "usable": each.id in usable,
        }
        for each in routines
    ]


def routines_on(store: Store, site: str | None) -> list[Current]:
    """Returns the routines that begin on the site or on a subdomain, or all of them if there is no site."""
    return [each for each in store.routines.all() if site is None or covers(site, each.row.site)]


def details(store: Store, routine: Current) -> dict[str, Any]:
    body, (summary,) = routine.body, summaries(store, [routine])
    runs = [
        {"started": run.started_at.isoformat(), "state": run.state, "version": run.version, "episode": run.episode_id}
        for run in store.routines.runs(routine.id, limit=RUNS_SHOWN)
    ]
    return summary | {
        "start": readable(body.start),
        "sites": sorted(sites_of(body)),
        "steps": [{"text": describe_step(step), "writes": step.writes} for step in body.steps],
        "answers": body.answer is not None,
        "wordings": [*map(readable, routine.templates[1:])],
        "runs": runs,
    }
