"""Checks and words a request for a routine that gives values, by form or command line, in place of a sentence."""

from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import MAX_SENTENCE, Blank
from backseat_shared.routines.routine import MAX_ITEMS, Parameter, Routine, Values
from backseat_shared.routines.sentences import sentence_of as sentence_of
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store


def usable_routine(store: Store, routine_id: str) -> Current:
    """Returns the routine, or says why it may not run."""
    routine = store.routines.get(routine_id)
    if routine.id not in {each.id for each in store.routines.usable(routine.row.site)}:
        raise BackseatError(
            "That routine visits a site that is blocked, or has storing or learning switched off. See `backseat sites`."
        )
    return routine


def checked_values(routine: Routine, values: Values) -> dict[str, str]:
    """Returns a tidy value for each parameter, or says which one is missing, unknown or too long."""
    if unknown := sorted({*values} - {*routine.examples}):
        raise BackseatError(f"The routine has no parameter {unknown[0]}. It has: {', '.join(routine.examples)}.")
    tidy = {}
    for parameter in routine.parameters:
        value = values.get(parameter.name, "").strip()
        if parameter.is_list:
            items = [*dict.fromkeys(filter(None, map(str.strip, value.splitlines())))]
            if len(items) > MAX_ITEMS:
                raise BackseatError(f"{parameter.name} has {len(items)} items, and the limit is {MAX_ITEMS}.")
            value = "\n".join(items)
        if not value:
            raise BackseatError(f"The value for {parameter.name} is missing.")
        if len(value) > MAX_SENTENCE:
            raise BackseatError(f"The value for {parameter.name} is over the limit of {MAX_SENTENCE} characters.")
        tidy[parameter.name] = value
    return tidy


def blank_of(parameter: Parameter, value: str = "") -> Blank:
    label, choices = parameter.label or parameter.name, parameter.choices if parameter.kind == "option" else []
    return Blank(name=parameter.name, label=label, value=value, choices=choices, is_list=parameter.is_list)
