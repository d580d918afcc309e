import httpx2
import pytest

from backseat_backend.server.app import serving
from backseat_shared.tables import RoutineRun
from sample_routines import recipe_routine
from support import ScriptedPolicy


@pytest.fixture
async def client(store):
    async with serving(store, ScriptedPolicy()) as server:
        address, headers = f"http://127.0.0.1:{server.port}/api", {"Authorization": f"Bearer {server.token}"}
        async with httpx2.AsyncClient(base_url=address, headers=headers, trust_env=False, timeout=60) as client:
            yield client


async def test_a_grant_and_an_edit_hold_only_for_the_version_that_was_seen(store, client):
    path = f"/routines/{store.routines.create(recipe_routine()).id}"
    removal = {"version": 1, "change": {"kind": "remove_step", "step": 3}}
    await client.post(f"{path}/grant", json={"version": 1, "granted": True})
    assert (await client.get(path)).json()["granted"]
    assert "asks before its steps again" in (await client.post(f"{path}/edit", json=removal)).json()["text"]
    for action, body in (("edit", removal), ("grant", {"version": 1, "granted": True}), ("undo", {"version": 1})):
        assert (await client.post(f"{path}/{action}", json=body)).status_code == 409
    routine = (await client.get(path)).json()
    assert (routine["version"], routine["granted"], len(routine["steps"])) == (2, False, 4)


async def test_a_site_lists_its_own_routines_and_a_switch_disables_them(store, client):
    store.routines.create(recipe_routine("http://other.test"))
    routine = store.routines.create(recipe_routine())
    store.sites.switch("recipes.test", train=False)
    [row] = (await client.get("/routines", params={"site": "recipes.test"})).json()
    assert row["id"] == routine.id and "switched off" in row["disabled"]
    assert [bool(each["disabled"]) for each in (await client.get("/routines")).json()] == [True, False]


async def test_a_run_that_was_cut_short_while_sending_is_unknown(store, client):
    routine = store.routines.create(recipe_routine())
    store.routines.begin_run(RoutineRun(routine_id=routine.id, version=1, sending=5))
    assert [run["state"] for run in (await client.get(f"/routines/{routine.id}")).json()["runs"]] == ["unknown"]
    await client.post(f"/routines/{routine.id}/delete")
    assert (await client.get(f"/routines/{routine.id}")).status_code == 404
