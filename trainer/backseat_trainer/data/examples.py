"""Rebuilds a stored turn as an example: the right reply if it is known, the model's own reply, and the hints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

from backseat_shared.lessons.applicability import PRESSED_ROLES, call_of, role_of
from backseat_shared.lessons.capture import departures
from backseat_shared.lessons.closing import is_closing
from backseat_shared.lessons.grounding import same_slot
from backseat_shared.lessons.recall import in_force
from backseat_shared.lessons.steps import is_filling
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.steps import is_secret
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, Done
from backseat_shared.protocol.observation import Observation
from backseat_shared.routines.aims import by_names
from backseat_shared.routines.routine import Routine
from backseat_shared.sites import site_of
from backseat_shared.store import consent
from backseat_shared.store.signals import MAX_HINTS
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Keep, Lesson, Outcome, Turn
from backseat_trainer.data._showing import _as_in_its_routine
from backseat_trainer.data.index import TurnIndex
from backseat_trainer.data.samples import Sample, sample_of

TURNED_DOWN = (Outcome.REJECTED, Outcome.CORRECTED)
_LOOKING = ("scroll", "wait")
"""A routine does these to find its control, which a model can name where it is."""


@dataclass(frozen=True)
class Attempt:
    """A reply that the local model sampled, with its advantage."""

    turn: Turn
    context: Context
    """The turn's context without the lessons that were recalled for it, as the student reads it."""
    advantage: float


@dataclass(frozen=True)
class Example:
    id: str
    context: Context
    target: Sample | None = None
    """The right reply, where the user has shown or allowed one."""
    attempt: Attempt | None = None
    hints: Sequence[Hint] = ()
    wrong: Sequence[Sequence[Call]] = ()
    """The replies that were turned down here."""
    lessons: Sequence[Lesson] = ()
    """The lessons in force on the turn's site, less the next steps of a user who made this turn."""
    created_at: datetime | None = None
    routine: Routine | None = None
    """The routine that was made of its task, whose examples are this task's values."""
    wordings: Sequence[str] = ()
    """Its sentence and the paraphrases of that. A confirmed wording is another task's, and is forgotten with that."""

    @property
    def proposed(self) -> Sequence[Call]:
        return self.wrong[0] if self.wrong else ()

    @property
    def taught(self) -> list[Call]:
        """The target's calls that depart from what the agent proposed."""
        return departures(self.target.calls, self.proposed, self.context.observation) if self.target else []


def _attempt_of(index: TurnIndex, turn: Turn | None) -> Attempt | None:
    if turn is None or not turn.token_ids or index.episodes[turn.episode_id].model != index.model_name:
        return None
    advantage = index.advantage(turn.id, turn.episode_id)
    if not advantage and turn.outcome == Outcome.CORRECTED:  # it may be trained on before its signal is drawn
        advantage = -1.0
    return Attempt(turn, index.store.turn_in_context(turn.id, index.screenshots)[1], advantage)


def _submits(call: Call, page: Observation) -> bool:
    return call.name == "press_keys" or role_of(call, page) == "button"


def _cut_after_submit(proposed: Sequence[Call], page: Observation) -> list[Call]:
    """Cuts a proposal after its last submitting call, and merges repeats: a wrong one may run on or repeat itself."""
    calls = [call for call, _ in groupby(proposed)]
    while calls and not _submits(calls[-1], page):
        calls.pop()
    return calls


def _complete_target(target: Sample, proposal: Turn | None, later: Sequence[Turn]) -> Sample:
    """Completes a one-step correction up to a submit, with the calls allowed next or else the rest of the proposal."""
    page, calls = target.context.observation, target.calls
    following = next((each for each in later if each.outcome in (Outcome.ALLOWED, Outcome.SHOWN)), None)
    if following and following.observation and following.observation.same_layout(page):
        rest = following.calls
    elif proposal and role_of(calls[-1], page) not in PRESSED_ROLES:
        rest = _cut_after_submit(proposal.calls, page)
    else:
        return target
    rest = [call for call in rest if not any(same_slot(each, call, page) for each in calls)]
    is_complete = rest and _submits(rest[-1], page) and len(calls + rest) <= MAX_CALLS_PER_TURN
    return Sample(target.context, [*calls, *rest]) if is_complete else target


def _add_shown_target(
    example: Example, target: Sample, proposal: Turn | None, later: Sequence[Turn], lessons: Sequence[Lesson]
) -> Example:
    """Gives an example the shown calls as its target and hints, less those whose lessons the user did not keep."""
    dropped = [each.call for each in lessons if each.turn_id == example.id and each.keep != Keep.ALWAYS]
    calls = [call for call in target.calls if call not in dropped]
    target = Sample(target.context, calls, target.open_ended or target.calls[-1] in dropped)
    example = replace(example, target=target, wrong=[proposal.calls] if proposal else [])
    target = _complete_target(target, proposal, later) if target.open_ended and not dropped else target
    return replace(example, target=target, hints=[Hint(call=call) for call in example.taught])


def _whole_form(context: Context, allowed: Sequence[Call], later: Sequence[Turn]) -> Sample:
    """Joins the steps that were allowed one after another on a form. Apart, each would teach skipping the other fields.

    If the user then turned down all the rest or took over, the form's ending is left open.
    """
    page, calls, is_cut_short = context.observation, [*allowed], False
    for turn in later:
        if not all(is_filling(each, page) for each in calls) or not (turn.observation or page).same_layout(page):
            break
        if turn.outcome == Outcome.ALLOWED:
            joined = [*(e for e in calls if not any(same_slot(e, own, page) for own in turn.calls)), *turn.calls]
            goes_on = all(is_filling(each, page) or _submits(each, page) for each in turn.calls)
            if not goes_on or len(joined) > MAX_CALLS_PER_TURN:
                return Sample(context, calls)
            calls, is_cut_short = joined, False
        elif turn.outcome in TURNED_DOWN:
            is_cut_short = True
        elif turn.outcome in (Outcome.UNATTENDED, Outcome.SHOWN):  # what is shown is a target, and can be taken back
            return Sample(context, calls, is_cut_short or turn.outcome == Outcome.SHOWN)
    return Sample(context, calls, is_cut_short)


def _add_remarks(example: Example, later: Sequence[Turn], lessons: Sequence[Lesson]) -> Example:
    """Gives a rejected turn the user's remarks as hints, newest first, and the reply they then accepted as its target.

    Failing that, "you have finished" is as good as a `done` that was shown.
    """
    hints: list[Hint] = []
    for after, turn in enumerate(later, 1):
        if turn.remark:
            from_remark = [each for each in lessons if each.turn_id == turn.id]
            if all(each.keep == Keep.ALWAYS for each in from_remark):
                call_hints = [Hint(call=call) for each in from_remark if (call := call_of(each))]
                hints = [*call_hints, Hint(turn.remark), *hints]
            is_over = is_closing(turn.remark) and all(calls[0].name != "done" for calls in example.wrong if calls)
            example = replace(example, target=Sample(example.context, [Done()]) if is_over else None)
        elif turn.outcome in TURNED_DOWN:
            example = replace(example, wrong=[*example.wrong, turn.calls])
        elif turn.outcome != Outcome.WITHDRAWN:
            same_page = turn.observation and turn.observation.same_layout(example.context.observation)
            if same_page and turn.outcome == Outcome.SHOWN:
                example = replace(example, target=Sample(example.context, turn.calls, open_ended=True))
            elif same_page and turn.outcome == Outcome.ALLOWED:
                example = replace(example, target=_whole_form(example.context, turn.calls, later[after:]))
            break
    return replace(example, hints=hints[:MAX_HINTS])


def _with_routine(example: Example, store: Store, episode_id: str) -> Example:
    if (routine := store.routines.made_of(episode_id)) is None:
        return example
    paraphrases = consent.approval_of(store, routine).paraphrases or ()
    return replace(example, routine=routine.body, wordings=[routine.body.sentence, *paraphrases])


def _without_next_steps(lessons: Sequence[Lesson], turn: Turn, of_its_task: Sequence[Lesson]) -> list[Lesson]:
    """Leaves out what the user went on to do in this task, unless that took back this turn of theirs.

    Those lessons are newer than the turn, and would be written into its target, out of their order.
    """
    overruling = {each.replaced_by for each in of_its_task if each.turn_id == turn.id}
    next_steps = {each.id for each in of_its_task if each.created_at > turn.created_at and not each.remark}
    return [each for each in lessons if each.id not in next_steps - overruling]


def example_of(experience: TurnIndex, turn_id: str) -> Example:
    store = experience.store
    turn, context = store.turn_in_context(turn_id, experience.screenshots)
    turns, lessons = store.turns(turn.episode_id), store.lessons.all(turn.episode_id)
    site, profile = site_of(context.observation.url) or "", experience.episodes[turn.episode_id].profile
    example = Example(turn_id, context, lessons=in_force(store.lessons.on(site, profile)), created_at=turn.created_at)
    example, later = _with_routine(example, store, turn.episode_id), turns[turn.position + 1 :]
    if turn.actor != Actor.POLICY:
        proposal = next((each for each in turns if each.id == turn.corrects), None)
        shown = sample_of(store, turn_id, experience.screenshots)
        if example.routine and turn_id not in experience.withdrawn:
            standing = [each for each in turns if each.id not in experience.withdrawn]
            if (restated := _as_in_its_routine(shown, turn, standing, example.routine)) is None:
                return example
            shown = restated
        example = replace(example, lessons=_without_next_steps(example.lessons, turn, lessons))
        example = _add_shown_target(example, shown, proposal, later, lessons)
        example = replace(example, attempt=_attempt_of(experience, proposal))
    else:
        signals = experience.merit(turn_id)
        reward, hints = signals.reward or 0, [*map(Hint, signals.hints)]
        wrong = [turn.calls] if reward < 0 else []
        example = replace(example, attempt=_attempt_of(experience, turn), hints=hints, wrong=wrong)
        if turn.outcome == Outcome.REJECTED:
            example = _add_remarks(example, later, lessons)
        elif experience.is_approved(turn) and not (turn.routine and turn.calls[0].name in _LOOKING):
            calls = [*by_names(turn.calls, context.observation)] if turn.by_endpoint else turn.calls
            was_mended = any(step.remark or step.is_turned_down for step in context.history[-1:])
            example = replace(example, target=_whole_form(context, calls, later if was_mended else ()))
    calls = [*turn.calls, *(example.target.calls if example.target else ())]
    return Example(turn_id, context) if any(is_secret(call, context.observation) for call in calls) else example
