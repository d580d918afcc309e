"""Tells whether the user asked for a task again because the first try had not done it.

A wrong "yes" marks good work as failed, and a wrong "no" only loses a signal. So every doubt is a "no".
"""

from datetime import timedelta

from backseat_shared.tables import Episode, EpisodeStatus
from backseat_shared.text.english import FAMILIES
from backseat_shared.text.mentions import quotations

ASKED_AGAIN_WITHIN = timedelta(minutes=3)
_SYNONYMS = {verb: family for family in FAMILIES for verb in family.split()}


def _words(task: str) -> list[str]:
    return [word for each in task.split() if (word := each.rstrip(".,!?"))]


def _request(task: str) -> list[str]:
    """Returns all its words in their order, but for "please", "the" and the choice among synonyms for its verb."""
    words = [word.casefold() for word in _words(task) if word != "the" and word.casefold() != "please"]
    return [*(_SYNONYMS.get(verb, verb) for verb in words[:1]), *words[1:]]


def _is_reworded(task: str, other: str) -> bool:
    if _words(task.casefold()) == _words(other.casefold()):  # a task that simply recurs is no complaint
        return False
    return _request(task) == _request(other) and len(_request(task)) > 1 and quotations(task) == quotations(other)


def is_asked_again(episode: Episode, later: Episode) -> bool:
    """Tells whether the later task, soon after an ending that nothing vouches for, asks for just the same."""
    if episode.ended_at is None or episode.status != EpisodeStatus.DONE or episode.taught or later.taught:
        return False
    if episode.checked or episode.saved or episode.reward is not None or later.follows:
        return False
    is_soon = timedelta() <= later.started_at - episode.ended_at <= ASKED_AGAIN_WITHIN
    is_alike = bool({*episode.sites} & {*later.sites}) and episode.files == later.files
    return is_soon and is_alike and _is_reworded(episode.task, later.task)
