"""Other tasks for one state of a routine's run: other values, another wording, and one more field.

The page and the steps so far stay as they are, so all these tasks share their computation.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from backseat_shared.prompt.choosing.names import names_on, sheets_on, takes_text
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, Select, Write, target_of
from backseat_shared.protocol.observation import Element
from backseat_shared.routines.made_up import any_text_like, some_words
from backseat_shared.routines.patterns import MIN_TELLING
from backseat_shared.routines.routine import Routine, Values
from backseat_shared.routines.sentences import word_task
from backseat_shared.routines.templates import literal, parts_of, slot
from backseat_shared.text.swapping import swapped

REORDERED_SHARE, ADDED_SHARE = 0.25, 0.25
LONGEST_LABEL = 40
_ADDING = (", {}: {}", ". {} {}.", ' ({} "{}")', "; {} = {}")
"""How a task goes on to name a field and its value, in any language."""


def respelled(routine: Routine) -> set[str]:
    """Returns the parameters that a step types or aims at in another spelling, which a swap would not reach."""
    aims = [each for step in routine.steps if (each := step.element)]
    texts = [step.call.model_dump_json() for step in routine.steps] + [e.row.cell if e.row else e.label for e in aims]
    return {name for text in texts for _, name, spelling in parts_of(text) if name and spelling}


def _reordered(template: str, rng: Random) -> str:
    """Shuffles the values, each with the words before it. If words follow the last, they may belong after theirs."""
    *parts, (rest, _, _) = parts_of(template)
    if re.search(r"\w", rest) or not all(re.search(r"\w\W*\s\W*$", lead) for lead, _, _ in parts):
        return template
    clauses = [
        literal(re.sub(r"^\W+", "", re.sub(r"\W+$", " ", lead))) + slot(name or "", how) for lead, name, how in parts
    ]
    return rng.choice([" ", ", ", ". "]).join(rng.sample(clauses, len(clauses))) or template


def _filled_in(call: Call) -> str | None:
    return call.message if call.name == "write" else call.option if call.name == "select" else None


def _retyped(call: Call, old: str, new: str) -> Call:
    return call.model_copy(update={"message": swapped(call.message, {old: new})}) if call.name == "write" else call


def _filling(field: Element, rng: Random) -> Call | None:
    if others := [each for each in field.options if each.strip() and each != field.value]:
        return Select(target=field.name, option=rng.choice(others))
    is_blank = takes_text(field) and field.role == "textbox" and not field.value and "secret" not in field.states
    return Write(target=field.name, message=some_words(rng.randint(1, 3), rng)) if is_blank else None


@dataclass(frozen=True)
class Restater:
    routine: Routine
    wordings: Sequence[str]
    values: Values
    context: Context
    calls: Sequence[Call]
    """The routine's step there."""

    @cached_property
    def _seen(self) -> str:
        """All that the state tells of the values. A list's options and its default tell nothing."""
        history = self.context.history
        pages = [self.context.observation, *(each.observation for each in history if each.observation)]
        texts = [text for page in pages for text in (page.title, page.url, *(text for _, _, text in page.outline))]
        texts += [f"{e.name} {'' if e.options else e.value}" for page in pages for e in page.elements]
        texts += [_filled_in(call) or "" for step in history for call in step.calls]
        texts += [each.model_dump_json(exclude={"message"}) for each in self.calls]
        return "\n".join(texts).casefold()

    def _with_other_values(self, rng: Random) -> tuple[Values, list[Call]]:
        """Changes the texts that are still to be typed, and the options that this step picks."""
        values, calls, fixed = {**self.values}, [*self.calls], respelled(self.routine)
        for parameter in (each for each in self.routine.parameters if not each.is_list and each.name not in fixed):
            old = values[parameter.name]
            picks = [at for at, each in enumerate(calls) if each.name == "select" and each.option == old]
            if len(old) < MIN_TELLING or sum(old in each for each in values.values()) > 1:
                continue
            if parameter.kind == "option" and parameter.choices and len(picks) == 1:
                values[parameter.name] = new = rng.choice(parameter.choices)
                calls[picks[0]] = calls[picks[0]].model_copy(update={"option": new})
            elif parameter.kind == "text" and old.casefold() not in self._seen:
                values[parameter.name] = new = any_text_like(old, rng)
                calls = [_retyped(each, old, new) for each in calls]
        return values, calls

    def _add_a_field(self, rng: Random) -> tuple[str, Call] | None:
        """Returns a clause and a call for a field that the routine leaves alone, in a form which this step fills in."""
        filled = {target_of(each) for each in self.calls if _filled_in(each)}
        used = {*filled, *(target_of(each.call) for each in self.routine.steps)}
        sheets = (each.fields for each in sheets_on(names_on(self.context.observation)))
        fields = [pair for each in sheets if filled & {own.name for own in each.values()} for pair in each.items()]
        for label, field in rng.sample(fields, len(fields)):
            if field.name not in used and len(label) <= LONGEST_LABEL and (call := _filling(field, rng)):
                return rng.choice(_ADDING).format(rng.choice([label, label.lower()]), _filled_in(call)), call
        return None

    def restate(self, rng: Random) -> tuple[str, list[Call]]:
        """Returns a task, and the step that is right for it."""
        values, calls = self._with_other_values(rng)
        is_reordered = rng.random() < REORDERED_SHARE
        wording = _reordered(self.routine.sentence, rng) if is_reordered else rng.choice(self.wordings)
        if len(calls) < MAX_CALLS_PER_TURN and rng.random() < ADDED_SHARE and (added := self._add_a_field(rng)):
            wording, calls = wording.rstrip(". ") + literal(added[0]), [added[1], *calls]
        return word_task(self.routine, wording, values, rng), calls
