"""The routes by which the user corrects a past turn, and edits lessons."""

from datetime import datetime

from fastapi import APIRouter, HTTPException

from backseat_backend.agent.revisiting import revisit
from backseat_backend.chat.feedback import take_feedback
from backseat_backend.chat.request import Feedback
from backseat_backend.dashboard import learning
from backseat_backend.signals.extractor import extract
from backseat_shared.protocol import api
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Keep, Turn


def correction_routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.post("/turns/{turn_id}/correction")
    def correct(turn_id: str, revision: api.Revision) -> api.Notice:
        with store.session() as session:
            turn = session.get(Turn, turn_id)
        if turn and turn.exchange:
            take_feedback(store, Feedback(completion_id=turn_id, remark=revision.remark or ""))
            return api.Notice(text="Noted. The trainer will learn from it once the session has ended.")
        episode = revisit(store, turn_id, revision.calls, revision.remark)
        extract(store, episode)
        if not store.sites.rules().allow("train", episode.sites):
            return api.Notice(text="Stored, but not learned: learning is switched off for this site.")
        made = "It is a lesson from now on, and the" if store.lessons.all(episode.id) else "The"
        return api.Notice(text=f"Corrected. {made} trainer will learn from it.")

    return router


def lesson_routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.get("/lessons")
    def get_lessons(before: datetime | None = None) -> list[api.LessonRow]:
        return learning.lessons(store, before)

    @router.post("/lessons/{lesson_id}")
    def keep(lesson_id: str, change: api.LessonChange) -> None:
        if not store.lessons.keep(lesson_id, Keep(change.keep)):
            raise HTTPException(404, "That lesson is no longer stored.")

    return router
