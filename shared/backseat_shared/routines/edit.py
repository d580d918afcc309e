"""The edits that a user can make to a routine. Each returns a new routine, or refuses with the reason.

Steps are counted from 1, and a sentence is written as people read it: `Add a page called [title]`.
"""

import re
from itertools import groupby
from typing import Literal

from pydantic import ValidationError

from backseat_shared.errors import BackseatError, summarise
from backseat_shared.routines.dates import FORMATS
from backseat_shared.routines.routine import Description, Evidence, Parameter, Routine, Row, Step
from backseat_shared.routines.templates import SPELLINGS, bind, fill, literal, names_in, parts_of, slot, slots_in, spell

_ARGUMENTS = {"write": "message", "select": "option", "dialog": "text"}
"""The argument that holds a call's value."""
_KINDS: dict[str, Literal["text", "option"]] = {"write": "text", "select": "option", "dialog": "text"}
_INTERIM = "_" * 41
"""A slot's name while a constant is being replaced. It is too long to be a parameter's."""


def constant_of(step: Step) -> str | None:
    """Returns the text, the option or the row that the step always uses, if it has one."""
    if argument := _ARGUMENTS.get(step.call.name):
        template = getattr(step.call, argument)
    else:
        template = step.element.row.cell if step.element and step.element.row else None
    return fill(template, {}) if template and not names_in(template) else None


def reword(routine: Routine, sentence: str) -> Routine:
    return _validated(routine.model_copy(update={"sentence": _template_of(sentence, routine)}))


def change_constant(routine: Routine, number: int, text: str) -> Routine:
    """Has a step use another text, option or row. What later steps expect of it follows, and so does the sentence."""
    old = _constant_at(routine, number)
    if not text.strip():
        raise BackseatError("The text is empty. To leave that field alone, remove the step.")
    opened = _open_slot(routine, number, _INTERIM)
    opened = opened.model_copy(update={"sentence": _slot_in(routine.sentence, old, _INTERIM)})
    return _validated(bind(opened, {_INTERIM: text}))


def make_parameter(routine: Routine, number: int, name: str, sentence: str) -> Routine:
    """Turns a step's constant into a parameter, which the new sentence must give."""
    example, step = _constant_at(routine, number), routine.steps[number - 1]
    if not re.fullmatch(r"\w{1,40}", name):
        raise BackseatError("A parameter's name is 1 to 40 letters, digits or underscores.")
    if name in routine.examples or any(name in each.reads for each in routine.steps):
        raise BackseatError(f"The routine already has a value called [{name}].")
    kind = _KINDS.get(step.call.name)
    label = step.element.label if kind and step.element and not names_in(step.element.label) else ""
    parameter = Parameter(name=name, kind=kind or "row", example=example, label=fill(label, {}))
    opened = _open_slot(routine, number, name)
    return reword(opened.model_copy(update={"parameters": [*routine.parameters, parameter]}), sentence)


def make_constant(routine: Routine, name: str, value: str) -> Routine:
    """Fixes a parameter at a value. The steps of a list are written out once for each item."""
    parameter = next((each for each in routine.parameters if each.name == name), None)
    if parameter is None:
        raise BackseatError(f"The routine has no parameter [{name}].")
    items = [*filter(None, map(str.strip, value.splitlines() if parameter.is_list else [value]))]
    if not items:
        raise BackseatError(f"Give the value that [{name}] is always to have.")
    steps: list[Step] = []
    for repeated, group in groupby(routine.steps, lambda step: step.repeats == name):
        run = [step.model_copy(update={"repeats": None}) if repeated else step for step in group]
        steps += [bind(step, {name: item}) for item in (items if repeated else items[-1:]) for step in run]
    sentence = bind(routine, {name: ", ".join(items)}).sentence
    parameters = [each for each in routine.parameters if each is not parameter]
    changes = {"sentence": sentence, "steps": steps, "parameters": parameters}
    return _validated(bind(routine, {name: items[-1]}).model_copy(update=changes))


def remove_step(routine: Routine, number: int) -> Routine:
    """Removes a step, unless a parameter or a later step depends on it."""
    removed = _step_at(routine, number)
    before, after = routine.steps[: number - 1], routine.steps[number:]
    if not before and not after:
        raise BackseatError("That is the routine's only step. Delete the routine instead.")
    used = slots_in([routine.start, routine.answer and routine.answer.row])
    used.update(*map(_names_used_by, [*before, *after]))
    if unused := sorted((_names_used_by(removed) & {*routine.examples}) - used):
        raise BackseatError(
            f"Only this step uses [{unused[0]}], so the sentence would give a value that goes nowhere. "
            "Make that parameter a constant first."
        )
    if after and removed.reads:
        if after[0].address != removed.address:
            raise BackseatError(f"This step reads [{next(iter(removed.reads))}] off its page, for a later step.")
        after[0] = after[0].model_copy(update={"reads": removed.reads | after[0].reads})
    if removed.call.name in _ARGUMENTS:
        after = [_without_expecting(step, getattr(removed.call, _ARGUMENTS[removed.call.name])) for step in after]
    if not after and routine.answer is None:  # as in a new routine, the last step is checked as a write
        before[-1] = before[-1].model_copy(update={"writes": True})
    return _validated(routine.model_copy(update={"steps": [*before, *after]}))


def _step_at(routine: Routine, number: int) -> Step:
    if not 1 <= number <= len(routine.steps):
        raise BackseatError(f"The routine has no step {number}. It has {len(routine.steps)}.")
    return routine.steps[number - 1]


def _constant_at(routine: Routine, number: int) -> str:
    if (constant := constant_of(_step_at(routine, number))) is None:
        raise BackseatError(f"Step {number} has no constant text, option or row.")
    return constant


def _template_of(sentence: str, routine: Routine) -> str:
    """Turns each [name] of a parameter into its slot. Other brackets are text."""
    spellings = {name: spelling for _, name, spelling in parts_of(routine.sentence)}
    return re.sub(
        r"\[(\w+)\]",
        lambda found: slot(found[1], spellings.get(found[1], "")) if found[1] in routine.examples else found[0],
        literal(sentence.strip()),
    )


def _slot_in(template: str, constant: str, name: str) -> str:
    """Puts a slot where the template names the constant, if it does so just once."""
    pattern = re.compile(rf"(?<!\w){re.escape(literal(constant))}(?!\w)")
    parts = [(literal(text), slot(own, spelling) if own else "") for text, own, spelling in parts_of(template)]
    if sum(len(pattern.findall(text)) for text, _ in parts) != 1:
        return template
    return "".join(pattern.sub(slot(name), text) + after for text, after in parts)


def _open_slot(routine: Routine, number: int, name: str) -> Routine:
    """Puts a slot in place of a step's constant: in that step, and wherever the routine meets it again afterwards.

    It is met again as a whole text or a whole part of an address, in any spelling, and never as some words of one.
    """
    constant = _constant_at(routine, number)
    slots = {literal(spell(constant, how)): slot(name, how) for how in [*reversed(SPELLINGS), ""] if how not in FORMATS}
    slots.pop("", None)

    def in_texts(templates: list[str]) -> list[str]:
        return [slots.get(each, each) for each in templates]

    def in_address(template: str, is_opened: bool = False) -> str:
        """Puts the slot into an address, escaped if it is opened. The others are only compared, and stay unescaped."""

        def rewrite(part: re.Match[str]) -> str:
            escaped = "query" if part[1] == "=" else "url"
            if is_opened and part[2] == spell(constant, escaped):
                return part[1] + slot(name, escaped)
            return part[1] + slots.get(part[2], part[2])

        return re.sub(r"((?<!/)/(?!/)|=)([^/?&#=]+)", rewrite, template)

    def in_record(record: list[Evidence]) -> list[Evidence]:
        return [each.model_copy(update={"text": _slot_in(each.text, constant, name)}) for each in record]

    def in_row(row: Row | None) -> Row | None:
        return row and row.model_copy(update={"cell": slots.get(row.cell, row.cell), "also": in_texts(row.also)})

    def in_element(element: Description | None) -> Description | None:
        if element is None:
            return None
        texts = {"label": slots.get(element.label, element.label), "row": in_row(element.row)}
        return element.model_copy(update=texts | {"href": in_address(element.href), "form": in_address(element.form)})

    def in_expectation(step: Step) -> Step:
        expects = step.expects
        changes = {"shows": in_texts(expects.shows), "hides": in_texts(expects.hides)}
        expects = expects.model_copy(update={"address": in_address(expects.address), **changes})
        return step.model_copy(update={"expects": expects})

    def in_later(step: Step) -> Step:
        if step.call.name == "goto_url":
            call = step.call.model_copy(update={"url": in_address(step.call.url, is_opened=True)})
            step = step.model_copy(update={"call": call})
        page = {"address": in_address(step.address), "record": in_record(step.record)}
        return in_expectation(step).model_copy(update=page | {"element": in_element(step.element)})

    own = in_expectation(routine.steps[number - 1])
    if argument := _ARGUMENTS.get(own.call.name):
        own = own.model_copy(update={"call": own.call.model_copy(update={argument: slot(name)})})
    else:
        own = own.model_copy(update={"element": in_element(own.element)})
    steps = [*routine.steps[: number - 1], own, *map(in_later, routine.steps[number:])]
    answer = routine.answer and routine.answer.model_copy(update={"row": in_row(routine.answer.row)})
    return routine.model_copy(update={"steps": steps, "end_record": in_record(routine.end_record), "answer": answer})


def _names_used_by(step: Step) -> set[str]:
    """Returns the values that decide what the step does, and not those that it only expects to see."""
    naming = [(element.label, element.row) for element in (step.element, step.end_element) if element]
    return slots_in([step.call, naming, [place.row for place in step.reads.values()]])


def _without_expecting(step: Step, template: str | None) -> Step:
    shows = [each for each in step.expects.shows if each != template]
    return step.model_copy(update={"expects": step.expects.model_copy(update={"shows": shows})})


def _validated(routine: Routine) -> Routine:
    """Refuses a routine that is over a limit, or whose sentence does not give exactly its parameters."""
    if missing := [name for name in routine.examples if name not in names_in(routine.sentence)]:
        raise BackseatError(f"The sentence must give every parameter, and it lacks [{missing[0]}].")
    if not any(re.search(r"\w", text) for text, _, _ in parts_of(routine.sentence)):
        raise BackseatError("The sentence needs a word of its own, or it would fit every task.")
    try:
        return Routine.model_validate(routine.model_dump())
    except ValidationError as error:
        raise BackseatError(f"That would put the routine over a limit: {summarise(error)}") from error
