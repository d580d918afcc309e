"""Captures an episode's lessons, words them for the panel, and applies its site's lessons to its turns."""

import asyncio
import logging
from collections.abc import Sequence

from backseat_backend.episode.transcript import Transcript
from backseat_backend.matching.base import Matcher
from backseat_backend.policy.base import Reply
from backseat_backend.wording import describe
from backseat_shared.errors import BackseatError
from backseat_shared.lessons.advice import Advice, advice_for, hints_of
from backseat_shared.lessons.capture import lessons_in
from backseat_shared.lessons.copying import copies_in
from backseat_shared.lessons.editing import amended
from backseat_shared.lessons.recall import in_force, recall
from backseat_shared.lessons.resuming import resumed
from backseat_shared.lessons.steps import is_filling, is_press
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, target_of
from backseat_shared.protocol.messages import LessonCard
from backseat_shared.sites import site_of
from backseat_shared.tables import Lesson, Turn

log = logging.getLogger(__name__)

LEFT_OUT = "Leave out or reorder steps, as the user did"


def in_words(lesson: Lesson) -> str:
    call = lesson.call
    if lesson.remark or call is None:
        return f"“{lesson.remark}”"
    if call in lesson.proposed:
        return f"{describe(call)}, without the steps before it"
    copies = copies_in(call.message, lesson.task, lesson.page) if call.name == "write" else []
    source = "task" if any(copy.in_task for copy in copies) else "page"
    return describe(call) + (f", copied afresh from the {source} each time" if copies else "")


def _card_of(lesson: Lesson, replaces: Sequence[str] = ()) -> LessonCard:
    return LessonCard(
        id=lesson.id, text=in_words(lesson), site=lesson.site, keep=lesson.keep.value, replaces=[*replaces]
    )


def captured(transcript: Transcript) -> list[LessonCard]:
    """Stores the lessons that the episode has made so far, and returns them."""
    store, episode = transcript.store, transcript.episode
    lessons = lessons_in(episode, transcript.turns)
    if not lessons or transcript.is_private or not store.sites.rules().allow("train", episode.sites):
        return []
    with transcript.stored(*lessons) as is_stored:
        store.lessons.note(lessons if is_stored else [])
    cards = []
    for lesson in store.lessons.all(episode.id):
        if lesson.replaced_by is None:
            replaces = [*dict.fromkeys(map(in_words, store.lessons.replaced_by(lesson.id)))]
            cards.append(_card_of(lesson, replaces))
    return cards


def recalled(transcript: Transcript, context: Context) -> list[Hint]:
    """Deprecated: use `Adviser.hints`, which does not go by the table of verbs."""
    store, episode, site = transcript.store, transcript.episode, site_of(context.observation.url)
    if site is None or not store.sites.rules().allow("train", [site]):
        return []
    return recall(in_force(store.lessons.on(site, episode.profile), episode.id), context)


def _edited(reply: Reply, calls: list[Call], sources: Sequence[str], context: Context) -> Reply:
    """Returns the reply with edited calls, and hints that make the turn an example once the user allows it."""
    added = [Hint(call=call, source=source) for call, source in zip(calls, sources, strict=True)]
    hints = [hint for hint in added if hint.call not in reply.calls] or [Hint(LEFT_OUT)]
    edited = reply.with_calls(calls)
    edited.record["hints"] = [*context.hints, *(hint for hint in hints if hint not in context.hints)]
    return edited


class Adviser:
    """Applies the lessons of a site to one episode."""

    def __init__(self, transcript: Transcript, matcher: Matcher | None) -> None:
        self._transcript, self._matcher = transcript, matcher
        self._same_job_cache: dict[tuple[str, str], bool] = {}
        self.behind: list[LessonCard] = []
        """The lessons that the calls of the last proposal come from."""

    async def hints(self, context: Context) -> list[Hint]:
        """Returns the lessons for a model's prompt."""
        return hints_of(await asyncio.to_thread(self._advice, context))

    async def amend(self, context: Context, reply: Reply, *, by_routine: bool = False) -> Reply:
        """Returns the proposal as the lessons would have it, or the same object if they change nothing.

        An edited reply's `record["hints"]` must be stored as the turn's hints.
        """
        page, self.behind = context.observation, []
        if not any(is_filling(call, page) or is_press(call, page) for call in reply.calls):
            return reply
        return await asyncio.to_thread(self._amended, context, reply, [*self._transcript.turns], by_routine)

    def _amended(self, context: Context, reply: Reply, turns: list[Turn], by_routine: bool) -> Reply:
        kept = reply.calls if by_routine else resumed(reply.calls, turns, context.observation)
        advice = self._advice(context, recordings=not by_routine)
        advice = [each for each in advice if not self._is_in_series(each, reply.calls)]
        calls = amended(kept, advice, context, by_routine=by_routine)[: max(MAX_CALLS_PER_TURN, len(reply.calls))]
        followed = [each for each in advice if each.call in calls and (calls != reply.calls or not by_routine)]
        added = [each for each in followed if each.call not in reply.calls]
        self.behind = [_card_of(each.lesson) for each in added or followed]
        if calls == reply.calls:
            return reply
        own = self._transcript.episode.id  # a call that no lesson gave is from an earlier proposal of this task
        sources = [next((each.lesson.episode_id for each in advice if each.call == call), own) for call in calls]
        return _edited(reply, calls, sources, context)

    def _is_in_series(self, advice: Advice, calls: Sequence[Call]) -> bool:
        """Tells whether the user made one of these calls on the lesson's control just before, as for a first tag."""
        lesson = advice.lesson
        if not lesson.call or not (others := [c for c in calls if target_of(c) == target_of(lesson.call)]):
            return False
        with self._transcript.store.session() as session:
            turn = session.get(Turn, lesson.turn_id)
        return turn is not None and any(call != lesson.call and call in turn.calls for call in others)

    def _advice(self, context: Context, recordings: bool = True) -> list[Advice]:
        store, episode, site = self._transcript.store, self._transcript.episode, site_of(context.observation.url)
        if site is None or not store.sites.rules().allow("train", [site]):
            return []
        lessons = store.lessons.on(site, episode.profile, recordings=recordings)
        return advice_for(lessons, context, self._same_job, episode.id)

    def _same_job(self, task: str, others: Sequence[str]) -> list[bool]:
        matcher, unknown = self._matcher, [other for other in others if (task, other) not in self._same_job_cache]
        if matcher and unknown:
            try:
                verdicts = matcher.same_job(task, unknown)
            except BackseatError as error:
                log.warning("Lessons apply only to the wordings that they were taught in: %s", error)
                self._matcher = None
            else:
                self._same_job_cache |= {(task, other): each for other, each in zip(unknown, verdicts, strict=True)}
        return [self._same_job_cache.get((task, other), False) for other in others]
