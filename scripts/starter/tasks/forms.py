"""Requests to fill in a form. Formasaurus's types say what a field means, and otherwise its label has to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from backseat_shared.prompt.choosing.names import is_box, is_field
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, Click, PressKeys, target_of
from backseat_shared.protocol.observation import Element, Observation
from backseat_trainer.data.samples import Sample
from scripts.starter.filling import call_to_set
from scripts.starter.saved_pages import SavedPage
from scripts.starter.wording import (
    Value,
    as_said,
    clause_for,
    join_clauses,
    lines_of,
    put_in,
    say,
    slots_in,
    split_marks,
    value_of_sort,
)

_FORMS = {"r": "registration", "c": "contact", "l": "login", "m": "newsletter", "p": "recovery", "s": "search"}
_SLOTS = {
    "us": "user", "p1": "password", "p2": "password", "e1": "email", "e2": "email", "ue": "email", "n1": "first",
    "n3": "last", "nf": "name", "no": "company", "Co": "country", "Ci": "city", "St": "state", "Ad": "street",
    "Sa": "street", "A1": "street", "Zi": "postcode", "ph": "phone", "ws": "website", "CC": "message", "CT": "subject",
    "qq": "query", "tC": "terms", "eC": "news", "rC": "remember",
}  # fmt: skip
_SORTS = {"name": "person", "website": "url", "message": "text", "subject": "title", "query": "name"}
_BOX_SLOTS = ("terms", "news", "remember")
_NEVER_FILLED = ("ca", "hp", "XX", "OR")
_SORT_BY_LABEL = {
    "mail": "email", "phone|fax|mobile": "phone", "url|site|link": "url", "date|day": "date", "passw": "password",
    "number|year|size|count|limit|max|min|length": "number", "user|login": "user", "title|subject|summary": "title",
    "descr|comment|message|note|text|bio|content": "text", "name": "name",
}  # fmt: skip


def said_label(field: Element) -> str:
    """Returns the label as a person would repeat it."""
    return " ".join(re.sub(r"\(.*|[*:?…]", " ", field.label or field.name).split()[:7])


def draw_for(field: Element, rng: Random) -> Value:
    """Draws a value that suits the field, and that it does not have."""
    if is_box(field):
        return "checked" not in field.states
    if field.options:
        return rng.choice([each for each in field.options[1:] if each != field.value] or field.options)
    sort = next((sort for words, sort in _SORT_BY_LABEL.items() if re.search(words, field.name.lower())), "")
    return value_of_sort(sort or rng.choice(["name", "phrase", "code", "slug"]), rng)


def label_clause(field: Element, value: Value, rng: Random) -> str:
    label = said_label(field)
    if field.role == "radio":
        return say("generic.goals.choose", rng, value=label.lower())
    return clause_for(label.lower() if rng.random() < 0.8 else label, value, bool(field.options), rng)


def can_be_named(field: Element) -> bool:
    is_plain = field.role != "combobox" and not (field.role == "radio" and "checked" in field.states)
    return is_field(field) and is_plain and 2 < len(said_label(field)) < 40 and len(field.options) != 1


def _sending(fields: Sequence[Element], page: Observation, keys: Sequence[str] = ()) -> Call | None:
    buttons = [each for each in page.elements if each.role == "button" and each.form == fields[0].form]
    known = [each for each in buttons if each.key in keys]
    usual = [each for each in buttons if re.search("(?i)save|submit|send|create|update|add|apply", each.name)]
    if fields[0].form is None or not (known or usual or len(buttons) == 1):
        return PressKeys(keys=["Enter"]) if fields[0].form is not None and not buttons else None
    return Click(target=(known or usual or buttons)[0].name)


def _sample(context: Context, task: str, values: Mapping[str, Value], send: Call | None) -> Sample | None:
    fields = [each for each in context.observation.elements if each.name in values]
    calls = [*filter(None, (call_to_set(each, values[each.name]) for each in fields))]
    return Sample(replace(context, task=task), [*calls, *filter(None, [send])]) if calls else None


def _typed_values(slots: Mapping[str, Sequence[Element]], used: Sequence[str], rng: Random) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for slot in used:
        field = slots[slot][0]
        is_chosen = slot in _BOX_SLOTS or field.options
        values[slot] = draw_for(field, rng) if is_chosen else value_of_sort(_SORTS.get(slot, slot), rng)
    return values


def _typed_request(
    kind: str, slots: Mapping[str, Sequence[Element]], others: Sequence[Element], rng: Random
) -> tuple[str, dict[str, Value]]:
    """Returns a sentence, and its values by the names of fields."""
    has_halves = {"first", "last"} <= {*slots}

    def fits(line: str) -> bool:
        words, implied, _ = split_marks(line)
        return {*slots_in(words), *implied} <= {*slots} and len(slots_in(words)) >= min(2, len(slots) - 1)

    fitting = [*filter(fits, lines_of(f"forms.sentences.{kind}"))]
    extra = {each.name: draw_for(each, rng) for each in rng.sample(others, min(len(others), rng.choice([0, 0, 1, 2])))}
    clauses = [label_clause(each, extra[each.name], rng) for each in others if each.name in extra]
    if fitting and rng.random() < 0.6:
        template = rng.choices(fitting, [len(slots_in(each)) ** 2 + 1 for each in fitting])[0]
        words, implied, _ = split_marks(template)
        values = _typed_values(slots, slots_in(words), rng) | implied
        opening = put_in(words, {slot: as_said(str(value), rng) for slot, value in values.items()})
        sentence = ". ".join([opening.rstrip("."), *clauses]) if clauses else opening
    else:
        used = rng.sample([*slots], min(len(slots), rng.randint(2, 5)))
        values = _typed_values(slots, used, rng)
        values |= {"terms": True} if "terms" in values else {}
        if has_halves and "first" in values and rng.random() < 0.7:
            values |= _typed_values(slots, ["last"], rng)
            clauses.append(say("forms.clauses.name", rng, name=f"{values['first']} {values['last']}"))
            used = [each for each in used if each not in ("first", "last")]
        for slot in used:
            key = f"{slot}_{'on' if values[slot] else 'off'}" if slot in _BOX_SLOTS else slot
            clauses.append(say(f"forms.clauses.{key}", rng, **{slot: as_said(str(values[slot]), rng)}))
        sentence = join_clauses(say(f"forms.openings.{kind}", rng), clauses, rng)
    return sentence, {field.name: value for slot, value in values.items() for field in slots[slot]} | extra


def typed_form(context: Context, saved: SavedPage, rng: Random) -> Sample | None:
    page = context.observation
    kind, types = rng.choices(saved.forms, [min(len(fields), 7) ** 2 + 1 for _, fields in saved.forms])[0]
    own = [each for each in page.elements if each.key in types and each.form is not None]
    if not own:
        return None
    form = max({each.form for each in own}, key=lambda form: len({e.key for e in own if e.form == form}))
    fields = [each for each in own if each.form == form and is_field(each) and types[each.key] not in _NEVER_FILLED]
    slots: dict[str, list[Element]] = {}
    for field in fields:
        slot = _SLOTS.get(types[field.key])
        if slot and is_box(field) == (slot in _BOX_SLOTS) and field.role != "radio":
            is_repeat = types[field.key] in ("p2", "e2")
            slots[slot] = [*slots.get(slot, ()), field] if is_repeat else slots.get(slot, [field])
    if not slots:
        return None
    others = [each for each in fields if types[each.key] not in _SLOTS and can_be_named(each)]
    others = [*{each.key: each for each in rng.sample(others, len(others))}.values()]
    sentence, values = _typed_request(_FORMS.get(kind, "other"), slots, others, rng)
    send = _sending(fields, page, [key for key in types if types[key] == "Bs"])
    return _sample(context, sentence, values, send) if send else None


def with_an_option(sample: Sample, rng: Random) -> Sample:
    """Adds to a request one option of a list in its form, without the list's label, as people mostly do."""
    page = sample.context.observation
    used = [each for each in page.elements if is_field(each) and each.name in map(target_of, sample.calls)]
    lists = [e for e in page.elements if len(e.options) > 1 and is_field(e) and used and e.form == used[0].form]
    if not (free := [each for each in lists if each not in used]):
        return sample
    value = str(draw_for(field := rng.choice(free), rng))
    is_telling = sum(map(str.isalpha, value)) > 2 and sum(value in each.options for each in lists) == 1
    if not is_telling or not (call := call_to_set(field, value)):
        return sample
    clause, task = say("generic.goals.option", rng, value=as_said(value, rng, True)), sample.context.task.rstrip(".")
    cut = rng.choice([len(task), *(each.start() for each in re.finditer("[,;:] ", task))])
    context = replace(sample.context, task=f"{task[:cut]}, {clause}{task[cut:]}")
    return Sample(context, [call, *sample.calls])


def labelled_form(context: Context, rng: Random) -> Sample | None:
    """Asks for some fields of any form by their labels. Now and then the form is not to be sent."""
    page = context.observation
    named = [*filter(can_be_named, page.elements)]
    if not named:
        return None
    form, labels = rng.choice(named).form, [*map(said_label, named)]
    fields = [each for each in named if each.form == form and labels.count(said_label(each)) == 1]
    fields = [*{each.key or each.name: each for each in rng.sample(fields, len(fields))}.values()][: rng.randint(1, 4)]
    if not fields:
        return None
    values = {each.name: draw_for(each, rng) for each in fields}
    clauses = [label_clause(each, values[each.name], rng) for each in fields]
    if len(fields) == 1 and (is_box(fields[0]) or fields[0].options) and rng.random() < 0.7:
        return _sample(context, clauses[0], values, None)
    if (send := _sending(fields, page)) is None or rng.random() < 0.1:
        return _sample(context, say("generic.goals.only_fill", rng, clause=", ".join(clauses)), values, None)
    return _sample(context, join_clauses(say("generic.goals.fill", rng), clauses, rng), values, send)
