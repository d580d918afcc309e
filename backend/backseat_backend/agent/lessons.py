"""An episode's side of the lessons: capturing its own, showing them, and recalling those of its site."""

import asyncio

from backseat_backend.agent.transcript import Transcript
from backseat_backend.agent.wording import describe
from backseat_backend.matching.base import Matcher
from backseat_backend.policy.base import Reply
from backseat_shared.lessons.capture import lessons_in
from backseat_shared.lessons.copying import copies_in
from backseat_shared.lessons.recall import in_force, recall
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.protocol.messages import LessonCard
from backseat_shared.sites import site_of
from backseat_shared.store.tables import Lesson


def in_words(lesson: Lesson) -> str:
    call = lesson.call
    if lesson.remark or call is None:
        return f"“{lesson.remark}”"
    if call in lesson.proposed:
        return f"{describe(call)}, without the steps before it"
    copies = copies_in(call.message, lesson.task, lesson.page) if call.name == "write" else []
    source = "task" if any(copy.in_task for copy in copies) else "page"
    return describe(call) + (f", copied afresh from the {source} each time" if copies else "")


def captured(transcript: Transcript) -> list[LessonCard]:
    """Stores the lessons that the episode has made so far, and returns them."""
    store, episode = transcript.store, transcript.episode
    lessons = lessons_in(episode, transcript.turns)
    if not lessons or transcript.is_private or not store.sites.rules().allow("train", episode.sites):
        return []
    with transcript.stored() as is_stored:
        store.lessons.note(lessons if is_stored else [])
    cards = []
    for lesson in store.lessons.all(episode.id):
        if lesson.replaced_by is None:
            replaces = [*dict.fromkeys(map(in_words, store.lessons.replaced_by(lesson.id)))]
            text, keep = in_words(lesson), lesson.keep.value
            cards.append(LessonCard(id=lesson.id, text=text, site=lesson.site, keep=keep, replaces=replaces))
    return cards


def recalled(transcript: Transcript, context: Context) -> list[Hint]:
    store, episode, site = transcript.store, transcript.episode, site_of(context.observation.url)
    if site is None or not store.sites.rules().allow("train", [site]):
        return []
    return recall(in_force(store.lessons.on(site, episode.profile), episode.id), context)


class Adviser:
    """Applies the lessons of a site to one episode."""

    def __init__(self, transcript: Transcript, matcher: Matcher | None) -> None:
        self._transcript, self._matcher = transcript, matcher

    async def hints(self, context: Context) -> list[Hint]:
        """Returns the lessons for a model's prompt."""
        return await asyncio.to_thread(recalled, self._transcript, context)

    async def amend(self, context: Context, reply: Reply, *, by_routine: bool = False) -> Reply:
        """Returns the proposal as the lessons would have it, or the same object if they change nothing."""
        return reply
