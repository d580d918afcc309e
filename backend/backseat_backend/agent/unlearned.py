"""Tells the user, while their task runs, why what they have just said or done made no lesson."""

from collections.abc import Sequence

from backseat_backend.episode.transcript import Transcript
from backseat_shared.lessons.capture import lessons_in, why_no_lesson
from backseat_shared.tables import Actor, Outcome, Turn

NOT_STORED = "No lesson was made, because this task is not being stored."


def _last_user_turns(turns: Sequence[Turn]) -> list[Turn]:
    """Returns the user's last turns in a row, newest first, unless they have allowed a proposal since."""
    found = []
    for turn in reversed(turns):
        if turn.actor == Actor.USER:
            found.append(turn)
        elif found or turn.outcome == Outcome.ALLOWED:
            break
    return found


def note_on_unlearned(transcript: Transcript) -> str:
    """Returns a sentence for the panel's note, or "" if the user's last remark or correction made a lesson.

    It holds until they allow a proposal or step in again. A scroll beside a step that was learned gets no mention.
    """
    episode, turns = transcript.episode, [*transcript.turns]
    if episode.taught or not (recent := _last_user_turns(turns)):
        return ""
    is_learning = transcript.store.sites.rules().allow("train", {*episode.sites, *transcript.sites_read})
    made = {each.turn_id for each in lessons_in(episode, turns)}
    has_taught = any(each.id in made for each in recent)
    if has_taught and is_learning and transcript.is_private:
        return NOT_STORED
    told = [each for each in recent if each.remark or not (has_taught and is_learning)]
    return next(filter(None, (why_no_lesson(episode, each, turns, learning=is_learning) for each in told)), "")
