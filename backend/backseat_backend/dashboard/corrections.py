"""Corrections as the dashboard shows them: what holds at a turn, and what came of an edit."""

from collections.abc import Sequence

from backseat_backend.agent.late_correction import moment_of, original_turn, revisit
from backseat_backend.policy.lessons import in_words
from backseat_backend.signals.extractor import extract
from backseat_shared.lessons.capture import lessons_in, why_no_lesson
from backseat_shared.protocol.api import Revision
from backseat_shared.store.edits import Version, twin_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, EpisodeStatus, Keep, Lesson, Outcome, Turn

_TAKEN_BACK = "No lesson was made, because that is what it first proposed. Your correction is taken back."
_SWITCHED_OFF_THEN = "No lesson was made, because learning was switched off for this site."


def missing_lesson(store: Store, episode: Episode, turn: Turn, turns: Sequence[Turn]) -> str:
    """Returns why a turn that has no stored lesson has none, or "" if it is no remark or correction."""
    if episode.revisits and turn.calls and turn.outcome == Outcome.NOTED:
        return _TAKEN_BACK
    learning = store.sites.rules().allow("train", episode.sites)
    reason = why_no_lesson(episode, turn, turns, learning=learning)
    if reason or not episode.extracted or episode.status == EpisodeStatus.RUNNING:
        return reason
    return _SWITCHED_OFF_THEN if any(each.turn_id == turn.id for each in lessons_in(episode, turns)) else ""


def missing_lesson_of_edit(store: Store, version: Version) -> str:
    """Returns why a later correction that has no stored lesson has none."""
    episode, turns = store.episode(version.episode_id), store.turns(version.episode_id)
    return missing_lesson(store, episode, turns[-1], turns) if episode and turns else ""


def _listed(heading: str, lessons: Sequence[Lesson]) -> str:
    return f"{heading}: {'; '.join(map(in_words, lessons))}." if lessons else ""


def _describe_outcome(store: Store, turn: Turn, version: Version, before: Sequence[Lesson]) -> str:
    lessons, proposed = store.lessons.of(version), moment_of(turn, store.turns(turn.episode_id))[1]
    dropped = [each for each in before if each.keep == Keep.ALWAYS and not twin_of(each, lessons)]
    said = ["Corrected."]
    if not lessons:
        said.append(reason := missing_lesson_of_edit(store, version))
        if reason != _TAKEN_BACK:
            said.append("The trainer will still learn from it.")
    elif version.calls and version.calls == proposed[: len(version.calls)]:
        said.append("That is what it first proposed.")
    if any(each.keep == Keep.ALWAYS for each in lessons):
        said.append("It is a lesson from now on, and the trainer will learn from it.")
    still_out = [each for each in lessons if each.keep != Keep.ALWAYS]
    said += [_listed("No longer used", dropped), _listed("Still not used, as you chose", still_out)]
    return " ".join(filter(None, said))


def correct(store: Store, turn_id: str, revision: Revision) -> str:
    """Corrects a past turn of a task, and returns what came of it, for the user."""
    turn = original_turn(store, turn_id)
    versions = store.lessons.histories(turn.episode_id).get(turn.id, []) if turn else []
    before = store.lessons.of(versions[-1]) if versions else []
    episode = revisit(store, turn_id, revision.calls, revision.remark)
    extract(store, episode)
    if versions and versions[-1].episode_id == episode.id:
        still_out = _listed(" Still not used, as you chose", [each for each in before if each.keep != Keep.ALWAYS])
        return f"Nothing was changed: that is what it was taught here already.{still_out}"
    if versions and versions[-1].edited_at and (replaced := store.episode(versions[-1].episode_id)):
        extract(store, replaced)  # its remark is no longer a hint
    if not store.sites.rules().allow("train", episode.sites):
        return "Stored, but not learned: learning is switched off for this site."
    if turn is None or not (versions := store.lessons.histories(turn.episode_id).get(turn.id, [])):
        return "That task has been forgotten meanwhile."
    return _describe_outcome(store, turn, versions[-1], before)
