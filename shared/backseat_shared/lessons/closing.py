"""Recognises a remark that only says that the task is over."""

import re

from backseat_shared.text.english import COURTESY, TASK_IS_OVER


def is_closing(remark: str) -> bool:
    """Tells whether the remark only ends the task. A bare "done" does not: it may be about a step of the user's."""
    clauses = [" ".join(each.split()) for each in re.split(r"[.,;!]| - ", remark.lower().replace("\u2019", "'"))]
    said = [each for each in clauses if not COURTESY.fullmatch(each)]
    return bool(said) and all(map(TASK_IS_OVER.fullmatch, said))
