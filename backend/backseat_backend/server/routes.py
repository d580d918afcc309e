"""The routes under /api. A plain function runs in a thread, so none of them holds up a task."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Response

from backseat_backend.dashboard import learning, progress
from backseat_backend.dashboard.replay import replay
from backseat_backend.data.folders import bytes_in
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.data.pruning import prune
from backseat_backend.episode.corrections import task_of
from backseat_backend.policy.discovery import find_servers
from backseat_backend.policy.switchable import SwitchablePolicy
from backseat_backend.routines.making import derive
from backseat_backend.server.export_routes import export_routes
from backseat_backend.server.lesson_routes import correction_routes, lesson_routes
from backseat_backend.server.routine_routes import routine_routes
from backseat_backend.server.switches import site_named
from backseat_shared.protocol import api
from backseat_shared.providers import PROVIDERS
from backseat_shared.settings import Settings, choose, with_choices
from backseat_shared.store.adapters import roll_back
from backseat_shared.store.agents import agent_named, agents_with_a_past
from backseat_shared.store.groups import PRACTICE_FOLDER
from backseat_shared.store.store import Store, inner_store
from backseat_shared.tables import BROWSER_AGENT

GONE = "That task is no longer stored."


def task_routes(store: Store) -> APIRouter:
    router = APIRouter()
    router.include_router(correction_routes(store))

    @router.get("/progress")
    def get_progress(site: str | None = None, agent: str = BROWSER_AGENT) -> api.Progress:
        return progress.progress(store, site, agent)

    @router.get("/agents")
    def get_agents() -> api.Agents:
        return api.Agents(names=agents_with_a_past(store))

    @router.get("/episodes")
    def get_episodes(
        site: str | None = None, before: api.Time | None = None, agent: str = BROWSER_AGENT
    ) -> list[api.TaskRow]:
        return progress.tasks(store, site, before, agent)

    @router.get("/saved")
    def get_saved(profile: str) -> list[api.TaskRow]:
        return progress.saved_tasks(store, profile)

    @router.get("/episodes/{episode_id}")
    def get_episode(episode_id: str) -> api.Replay:
        if (episode := task_of(store, episode_id)) is None:
            raise HTTPException(404, GONE)
        return replay(store, episode)

    @router.post("/episodes/{episode_id}/saved")
    def save(episode_id: str, saving: api.Saving) -> None:
        with store.lock():
            if (episode := task_of(store, episode_id)) is None:
                raise HTTPException(404, "That task is not stored, so it cannot be saved.")
            store.save(episode.sqlmodel_update({"saved": saving.saved}))

    @router.post("/episodes/{episode_id}/routine")
    def make_routine(episode_id: str) -> api.Notice:
        """Says what came of a thumb up or of saving. The text is empty for a task that has had neither."""
        if (episode := task_of(store, episode_id)) is None:
            raise HTTPException(404, "That task is not stored, so no routine can be made of it.")
        return api.Notice(text=derive(store, episode.id, explain=True))

    @router.get("/screenshots/{name}")
    def get_screenshot(name: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]) -> Response:
        if (jpeg := store.screenshots.get(name)) is None:
            raise HTTPException(404, "That screenshot is no longer stored.")
        return Response(jpeg, media_type="image/jpeg")

    return router


def learning_routes(store: Store) -> APIRouter:
    router = APIRouter()
    router.include_router(lesson_routes(store))

    @router.get("/episodes/{episode_id}/learned")
    def get_learned(episode_id: str) -> api.Learned:
        return learning.learned(store, episode_id)

    @router.get("/training")
    def get_training(agent: str = BROWSER_AGENT) -> api.Training:
        return learning.training(store, inner_store(store, PRACTICE_FOLDER), agent)

    @router.post("/rollback")
    def rollback(target: api.Rollback) -> api.Notice:
        version = roll_back(store, target.version, agent_named(store, target.agent))
        return api.Notice(text=f"Rolled back to {version}. It serves from the next task on.")

    return router


def data_routes(store: Store, settings: Settings) -> APIRouter:
    router = APIRouter()
    router.include_router(routine_routes(store, settings.routines))
    router.include_router(export_routes(store))

    @router.get("/storage")
    def get_storage() -> api.Storage:
        limits = with_choices(settings).model_dump(include={*api.Limits.model_fields})
        fixed = sorted({*limits} & settings.model_fields_set)
        return api.Storage(**limits, folder=str(store.home), bytes=bytes_in(store.home), fixed=fixed)

    @router.post("/storage")
    def set_limits(limits: api.Limits) -> api.Notice:
        choose(settings, **limits.model_dump(exclude=settings.model_fields_set))
        chosen = with_choices(settings)
        removed = prune(store, chosen.quota_gb, chosen.retention_days)
        return api.Notice(text=f"Saved. Removed {removed} old {'task' if removed == 1 else 'tasks'}.")

    @router.post("/forget")
    def forget_it(what: api.Forgetting) -> api.Notice:
        if what.episode_id is None and what.site is None and what.agent is None and not what.everything:
            raise HTTPException(400, "Name an episode_id, a site or an agent, or set everything.")
        sites = [] if what.site is None else [site_named(what.site)]
        agents = [] if what.agent is None else [agent_named(store, what.agent)]
        scope = Scope([*filter(None, [what.episode_id])], sites, what.everything, agents)
        return api.Notice(text=str(forget(store, scope)))

    return router


def model_routes(policy: SwitchablePolicy) -> APIRouter:
    router = APIRouter()

    @router.get("/model")
    async def get_model() -> api.ModelState:
        return policy.state

    @router.post("/model")
    async def choose_model(choice: api.ModelChoice) -> api.ModelState:
        policy.choose(choice)
        return policy.state

    @router.post("/model/look")
    async def look_for_servers() -> list[api.FoundServer]:
        return await find_servers(PROVIDERS.values())

    @router.post("/model/forget-key")
    async def forget_key() -> api.ModelState:
        await policy.forget_key()
        return policy.state

    return router
