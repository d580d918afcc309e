"""Which steps of a routine the guard takes to be irreversible."""

from backseat_backend.safety.harmless import doubt_of
from backseat_backend.safety.risk import plain_words, risk_of
from backseat_backend.safety.risk_words import SAVES
from backseat_shared.protocol.observation import Form, Hit, Observation
from backseat_shared.routines.routine import Description, Routine, Step
from backseat_shared.routines.templates import fill, names_in

_HARMFUL = ("it may pay", "it may delete")


def _hit(element: Description | None, label: str | None = None) -> Hit:
    """Builds the hit that the extension would report. Values are left out: a mail's subject is no harm."""
    own = element or Description(role="body", label="")
    if label is None:
        label = fill(own.label, dict.fromkeys(names_in(own.label), "item")) or "item"
    method, _, action = own.form.partition(" ")
    form = Form(method=method, action=action, submit=label, takes_card=False) if own.form else None
    marks = {"hints": f"{own.id} {own.classes} {own.hint}", "context": "", "language": "", "likeness": ""}
    return Hit(role=own.role, name=label, url="", href=own.href or None, field=None, form=form, **marks)


def _risk(step: Step, label: str | None = None) -> str:
    return risk_of(step.call, [_hit(step.element, label), _hit(step.end_element)], Observation.blank()) or ""


def _needs_grant(step: Step) -> bool:
    """Tells whether a writing step needs a grant. It does unless it is harmless, or only saves what was typed."""
    hit = _hit(step.element)
    if _risk(step):
        return True
    if SAVES.fullmatch(plain_words(hit.name)):
        return False
    return doubt_of(step.call, [hit, _hit(step.end_element)], Observation.blank()) is not None


def irreversible_steps(routine: Routine) -> list[int]:
    """Returns the numbers, from 1, of the steps that write and may not be possible to undo."""
    return [number for number, step in enumerate(routine.steps, start=1) if step.writes and _needs_grant(step)]


def may_harm(step: Step) -> bool:
    """Tells whether a click's words say that it pays or deletes. A link can do that without a writing request."""
    return step.call.name == "click" and _risk(step).startswith(_HARMFUL)


def has_turned_harmful(step: Step, label: str) -> bool:
    """Tells whether the step's control, found under this other label, now says that it pays or deletes."""
    return _risk(step, label).startswith(_HARMFUL) and _risk(step, label) != _risk(step)
