"""Words a task of a routine's from its values."""

import re
from random import Random

from backseat_shared.routines.match import QUOTES
from backseat_shared.routines.routine import Parameter, Routine, Values
from backseat_shared.routines.templates import fill


def sentence_of(routine: Routine, values: Values) -> str:
    """Fills the values into the routine's own sentence. One that is missing shows as dots."""

    def spoken(parameter: Parameter) -> str:
        value = values.get(parameter.name) or "…"
        *first, last = value.split("\n") if parameter.is_list else [value]
        joiner = f" {routine.joiner}" if routine.joiner else ","
        return f"{', '.join(first)}{joiner} {last}" if first else last

    return fill(routine.sentence, {each.name: spoken(each) for each in routine.parameters})


def without_quotes(template: str) -> str:
    for opening, closing in QUOTES.items():
        template = re.sub(rf"{opening}(\{{\w+\}}){closing}", r"\1", template)
    return template


def said_as(routine: Routine, template: str, values: Values) -> str:
    return sentence_of(routine.model_copy(update={"sentence": template}), values)


def word_task(routine: Routine, template: str, values: Values, rng: Random) -> str:
    """Fills in a wording. Its values come in quotes now and then, as they do when people type."""
    bare = without_quotes(template)
    quoted = re.sub(r"(?<!\S)(\{\w+\})(?![^\s.,:;?!])", r'"\1"', bare)
    return said_as(routine, rng.choice([template, bare, bare, quoted]), values)
