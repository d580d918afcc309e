"""A remark that only says that the task is over."""

import re

_OVER = re.compile(
    r"(that( is|'s| was| will be|'ll be) (it|all|enough|everything)|that( will|'ll) do|all done"
    r"|(you|we)( are|'re| have|'ve) (already )?(done|finished)|nothing (else|more|left) to do"
    r"|(the task|the job) is (already )?(done|finished|complete|over))( now| here| already)?"
)
_COURTESY = re.compile(r"(ok|okay|good|great|perfect|no|yes|stop|thanks|thank you|)")


def is_closing(remark: str) -> bool:
    """A bare "done" is not enough: it may be about a step that the user took."""
    clauses = [" ".join(each.split()) for each in re.split(r"[.,;!]| - ", remark.lower().replace("\u2019", "'"))]
    said = [each for each in clauses if not _COURTESY.fullmatch(each)]
    return bool(said) and all(map(_OVER.fullmatch, said))
