"""The routes under /api/routines: listing routines, and the user's changes to them."""

from typing import assert_never

from fastapi import APIRouter, HTTPException

from backseat_backend.dashboard.routines import routine_detail, routine_rows
from backseat_backend.server.switches import site_named
from backseat_shared.errors import BackseatError
from backseat_shared.protocol import api
from backseat_shared.routines import edit
from backseat_shared.routines.routine import Routine
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store


def _apply_change(routine: Routine, change: api.RoutineChange) -> Routine:
    match change.kind:
        case "reword":
            return edit.reword(routine, change.sentence)
        case "change_constant":
            return edit.change_constant(routine, change.step, change.text)
        case "remove_step":
            return edit.remove_step(routine, change.step)
        case "make_parameter":
            return edit.make_parameter(routine, change.step, change.name, change.sentence)
        case "make_constant":
            return edit.make_constant(routine, change.name, change.text)
        case _:
            assert_never(change)


def routine_routes(store: Store, enabled: bool = True) -> APIRouter:
    """Builds the routes. With `enabled` false, routines are shown as switched off, and can still be changed."""
    router, routines = APIRouter(prefix="/routines"), store.routines

    def find(routine_id: str, version: int | None = None) -> Current:
        """Returns the routine. Given a version, refuses one that has changed since the user looked at it."""
        try:
            routine = routines.get(routine_id)
        except BackseatError as error:
            raise HTTPException(404, str(error)) from error
        if version not in (None, routine.version.number):
            raise HTTPException(409, "The routine has changed meanwhile. Look at it again.")
        return routine

    @router.get("")
    def get_routines(site: str | None = None) -> list[api.RoutineRow]:
        return routine_rows(store, routines.all(site and site_named(site)), enabled)

    @router.get("/{routine_id}")
    def get_routine(routine_id: str) -> api.RoutineDetail:
        return routine_detail(store, find(routine_id), enabled)

    @router.post("/{routine_id}/name")
    def rename(routine_id: str, naming: api.Naming) -> None:
        routines.rename(find(routine_id), " ".join(naming.name.split()))

    @router.post("/{routine_id}/grant")
    def grant(routine_id: str, granting: api.Granting) -> None:
        routines.grant(find(routine_id, granting.version if granting.granted else None), granting.granted)

    @router.post("/{routine_id}/edit")
    def revise(routine_id: str, editing: api.Editing) -> api.Notice:
        routine = find(routine_id, editing.version)
        if (body := _apply_change(routine.body, editing.change)) == routine.body:
            return api.Notice(text="Nothing was changed.")
        routines.revise(routine, body)
        asks = " It asks before its steps again." if routine.is_granted else ""
        return api.Notice(text=f"Saved as version {find(routine_id).version.number}.{asks}")

    @router.post("/{routine_id}/undo")
    def undo(routine_id: str, seen: api.Versioned) -> api.Notice:
        routines.undo(find(routine_id, seen.version))
        return api.Notice(text=f"Undone. Version {find(routine_id).version.number} is in use again.")

    @router.post("/{routine_id}/wordings/{wording_id}/delete")
    def remove_wording(routine_id: str, wording_id: str) -> None:
        if wording_id not in {each.id for each in find(routine_id).wordings}:
            raise HTTPException(404, "That wording is no longer stored.")
        routines.remove_wording(wording_id)

    @router.post("/{routine_id}/delete")
    def delete(routine_id: str) -> None:
        routines.delete(find(routine_id).id)

    return router
