"""Ranks lessons, and recalls them by the table of verbs for the trainer. The agent uses `advice`."""

from collections.abc import Sequence

from backseat_shared.lessons.applicability import call_of, concerns, role_of, wanted
from backseat_shared.lessons.conflicts import is_set
from backseat_shared.lessons.grounding import gist, peers_of, picked_by, same_slot
from backseat_shared.lessons.similarity import pages_alike
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_shared.tables import Keep, Lesson
from backseat_shared.text.mentions import mentions

MAX_RECALLED = 4


def in_force(lessons: Sequence[Lesson], episode_id: str | None = None) -> list[Lesson]:
    """Returns the lessons that are kept and not replaced. One that is kept just once holds only in its own episode."""
    kept = [e for e in lessons if e.keep == Keep.ALWAYS or (e.keep == Keep.ONCE and e.episode_id == episode_id)]
    return [each for each in kept if each.replaced_by is None]


def is_settled(lesson: Lesson, call: Call, context: Context) -> bool:
    """Tells whether this episode has decided the matter already, or the page is as the lesson would leave it."""
    page, taught = context.observation, call_of(lesson)
    for step in context.history:
        is_here = step.observation is None or pages_alike(step.observation, page)
        if is_here and any(same_slot(call, each, page) for each in step.performed()):
            return True
    if role_of(call, page) in ("checkbox", "switch") and taught:
        return is_set(call, page) != is_set(taught, lesson.page)
    element = element_named(target_of(call), page)
    return call.name == "write" and element is not None and element.value == call.message


def _options_offered(lesson: Lesson) -> set[str]:
    call = call_of(lesson)
    peers = call and peers_of(call, lesson.page)
    return {*map(gist, peers.offered)} if peers else set()


def _in_taught_order(pairs: list[tuple[Lesson, Call]]) -> list[tuple[Lesson, Call]]:
    """Reorders the lessons of each episode as the user did them, within the places that they hold."""
    queues: dict[str, list[tuple[Lesson, Call]]] = {}
    # An id ends in the call's number within its turn, so a longer one is a later one.
    for pair in sorted(pairs, key=lambda pair: (pair[0].created_at, len(pair[0].id), pair[0].id)):
        queues.setdefault(pair[0].episode_id, []).append(pair)
    return [queues[lesson.episode_id].pop(0) for lesson, _ in pairs]


def without_rivals(found: Sequence[tuple[Lesson, Call]], page: Observation) -> list[tuple[Lesson, Call]]:
    """Keeps one call for each thing to decide, in the order that the user did them, or else that of the page.

    Among rivals, one with a cue comes first, then one that the user took over the others, then the newest.
    """

    def rank(pair: tuple[Lesson, Call]) -> tuple[bool, int, object]:
        beaten = {gist(picked_by(call)) for _, call in found} & _options_offered(pair[0])
        return bool(pair[0].cues), len(beaten), pair[0].created_at

    kept: list[tuple[Lesson, Call]] = []
    for lesson, call in sorted(found, key=rank, reverse=True):
        if not any(same_slot(call, other, page) or (cued.cues and call in cued.proposed) for cued, other in kept):
            kept.append((lesson, call))
    order = {element.name: index for index, element in enumerate(page.elements)}
    return _in_taught_order(sorted(kept, key=lambda pair: order[target_of(pair[1]) or ""]))


def choices(lessons: Sequence[Lesson], context: Context) -> list[tuple[Lesson, Call]]:
    """Returns the calls that the lessons ask for here, one for each thing to decide."""
    page, remarks = context.observation, "\n".join(step.remark or "" for step in context.history)
    found = [(each, call) for each in lessons if (call := wanted(each, context.task, page, remarks))]
    return without_rivals(found, page)


def recall(lessons: Sequence[Lesson], context: Context) -> list[Hint]:
    """Deprecated: use `advice.advice_for`. `lessons` are those in force for this page's site."""
    page, hints = context.observation, []
    for lesson, call in choices(lessons, context):
        if not is_settled(lesson, call, context):
            hints += [Hint(lesson.remark)] if lesson.remark else []
            hints.append(Hint(call=call))
    for lesson in reversed(lessons):
        if lesson.remark and call_of(lesson) is None and concerns(lesson, context.task, page):
            is_general = not mentions(lesson.remark, lesson.page.elements)
            if is_general or mentions(lesson.remark, page.elements):
                hints.append(Hint(lesson.remark))
    return [*{hint.line: hint for hint in hints}.values()][:MAX_RECALLED]
