"""A remark that only says that the task is over."""

import re

from backseat_shared.text.english import COURTESY, TASK_IS_OVER


def is_closing(remark: str) -> bool:
    """A bare "done" is not enough: it may be about a step that the user took."""
    clauses = [" ".join(each.split()) for each in re.split(r"[.,;!]| - ", remark.lower().replace("\u2019", "'"))]
    said = [each for each in clauses if not COURTESY.fullmatch(each)]
    return bool(said) and all(map(TASK_IS_OVER.fullmatch, said))
