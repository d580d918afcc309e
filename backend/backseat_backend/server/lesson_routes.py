"""The routes by which the user corrects a past turn, and edits lessons."""

from fastapi import APIRouter, HTTPException

from backseat_backend.chat.feedback import take_feedback
from backseat_backend.chat.request import Feedback
from backseat_backend.dashboard import corrections, learning
from backseat_shared.protocol import api
from backseat_shared.store.store import Store
from backseat_shared.tables import Keep, Turn


def correction_routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.post("/turns/{turn_id}/correction")
    def correct(turn_id: str, revision: api.Revision) -> api.Notice:
        with store.session() as session:
            turn = session.get(Turn, turn_id)
        if turn and turn.exchange:
            if revision.calls or not revision.remark:
                raise HTTPException(400, "Another agent's reply has no steps to change. Give a remark.")
            take_feedback(store, Feedback(completion_id=turn_id, remark=revision.remark))
            return api.Notice(text="Noted. The trainer will learn from it once the session has ended.")
        return api.Notice(text=corrections.correct(store, turn_id, revision))

    return router


def lesson_routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.get("/lessons")
    def get_lessons(before: api.Time | None = None) -> list[api.LessonRow]:
        return learning.lessons(store, before)

    @router.post("/lessons/{lesson_id}")
    def keep(lesson_id: str, change: api.LessonChange) -> None:
        with store.lock():  # so that it falls before or after an edit of its turn
            is_stored = store.lessons.keep(lesson_id, Keep(change.keep))
        if not is_stored:
            raise HTTPException(404, "That lesson is no longer stored.")

    return router
