"""One-step instructions and questions about any page, and what a page is like after a step."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random

from backseat_shared.prompt.choosing.names import is_box, is_field, takes_text
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol import calls
from backseat_shared.protocol.calls import Call, Click, Done, target_of
from backseat_shared.protocol.observation import Element, Observation
from backseat_shared.protocol.status import CallStatus
from backseat_trainer.data.samples import Sample
from scripts.starter.tasks.forms import said_label
from scripts.starter.wording import Control, controls, say, value_of_sort

_UNAIMED: dict[str, Call] = {
    "scroll_down": calls.Scroll(),
    "scroll_up": calls.Scroll(direction="up"),
    "back": calls.GoBack(),
    "wait": calls.Wait(),
    "read": calls.Read(),
}


@cache
def _controls_by_label() -> dict[str, Control]:
    return {label.lower(): control for control in controls() for label in control.labels}


def pressable(page: Observation) -> list[Element]:
    """Returns the first element of each label that can be pressed."""
    fit = [e for e in page.elements if not is_field(e) and "disabled" not in e.states and 1 < len(said_label(e)) < 45]
    return [*{each.label.lower(): each for each in reversed(fit)}.values()]


def goal_for(element: Element, rng: Random) -> str:
    """Words a click on the element: by its purpose if that is known, or else by its label."""
    if (control := _controls_by_label().get(element.label.lower())) and rng.random() < 0.9:
        return rng.choice(control.goals)
    label = said_label(element)
    return say("generic.goals.click", rng, label=label.lower() if rng.random() < 0.7 else label)


def one_click(context: Context, rng: Random) -> Sample | None:
    if not (elements := pressable(context.observation)):
        return None
    element = rng.choices(elements, [12 if each.label.lower() in _controls_by_label() else 1 for each in elements])[0]
    return Sample(replace(context, task=goal_for(element, rng)), [Click(target=element.name)])


def rare_call(context: Context, rng: Random) -> Sample | None:
    """Asks outright for one of the calls that tasks seldom need."""
    page, kind = context.observation, rng.choice(["hover", "double_click", "right_click", "drag", *_UNAIMED])
    files = [each for each in page.elements if each.role == "file"]
    filled = [each for each in page.elements if takes_text(each) and each.value]
    if files and rng.random() < 0.7:
        file = value_of_sort("file", rng)
        context = replace(context, task=say("generic.goals.upload", rng, file=file), files=[file])
        return Sample(context, [calls.Upload(target=files[0].name, file=file)])
    if filled and rng.random() < 0.3:
        task = say("generic.goals.clear", rng, said=said_label(field := rng.choice(filled)).lower())
        return Sample(replace(context, task=task), [calls.Write(target=field.name, message="")])
    if len(elements := pressable(page)) < 2:
        return None
    one, other = rng.sample(elements, 2)
    aimed: dict[str, Call] = {
        "hover": calls.Hover(target=one.name),
        "double_click": Click(target=one.name, clicks=2),
        "right_click": Click(target=one.name, button="right"),
        "drag": calls.Drag(start_target=one.name, end_target=other.name),
    }
    task = say(f"generic.goals.{kind}", rng, label=said_label(one), other=said_label(other))
    return Sample(replace(context, task=task), [(aimed | _UNAIMED)[kind]])


def table_question(context: Context, rng: Random) -> Sample | None:
    """Asks for a cell of a table by its column and its row's first cell."""
    names = {each.name: each.label for each in context.observation.elements if each.role == "link"}
    heads: list[str] = []
    facts = []
    for line in context.observation.content:
        cells = [" ".join(p if isinstance(p, str) else names.get(p.name, "") for p in c).strip() for c in line.cells]
        heads = cells if line.kind == "header" else [] if line.kind == "table" else heads
        if line.kind == "row" and len(heads) == len(cells):
            pairs = [(head, cell) for head, cell in zip(heads, cells, strict=True) if head and 0 < len(cell) < 50]
            facts += [(pairs[0][1], head, cell) for head, cell in pairs[1:]]
    if not facts:
        return None
    row, column, answer = rng.choice(facts)
    task = say("generic.goals.ask_row", rng, row=row, column=column.lower())
    return Sample(replace(context, task=task), [Done(response=answer)])


def _with_values(page: Observation, made: Sequence[Call]) -> Observation:
    def changed(element: Element) -> Element:
        call = next((each for each in made if target_of(each) == element.name), None)
        if call and (call.name == "write" or call.name == "select") and "secret" not in element.states:
            return element.model_copy(update={"value": call.message if call.name == "write" else call.option})
        if call and is_box(element):
            return element.model_copy(update={"states": [*({*element.states} ^ {"checked"})]})
        return element

    return page.model_copy(update={"elements": [*map(changed, page.elements)]})


def _step(made: Sequence[Call], page: Observation, status: CallStatus = CallStatus.OK) -> Step:
    return Step(made, ["done"] * len(made), None, page, [status] * len(made))


def fills_of(sample: Sample) -> list[Call]:
    fields = {each.name for each in sample.context.observation.elements if is_field(each)}
    return [each for each in sample.calls if target_of(each) in fields]


def after_filling(sample: Sample, rng: Random) -> Sample | None:
    """Returns the turn after some of the sample's fields, or all, were filled in."""
    if not (fills := fills_of(sample)):
        return None
    made, context = fills[: rng.choice([len(fills), len(fills), rng.randint(1, len(fills))])], sample.context
    history = [*context.history, _step(made, context.observation)]
    context = replace(context, history=history, observation=_with_values(context.observation, made))
    return Sample(context, sample.calls[len(made) :] or [Done()])


def as_done(sample: Sample, now: Context, rng: Random) -> Sample:
    """Returns the turn after the sample's calls, as if they had led to the page of `now`."""
    is_sent = len(sample.calls) > 1 and rng.random() < 0.8
    before = sample.context.observation.model_copy(update={"sent_at": now.observation.sent_at - is_sent})
    history = [*sample.context.history, _step(sample.calls, before)]
    return Sample(replace(now, task=sample.context.task, history=history), [Done()])


def from_notes(question: Sample, now: Context, rng: Random) -> Sample | None:
    """Returns the question as it is after a link has led away from its page."""
    if not (links := [each for each in pressable(question.context.observation) if each.role == "link"]):
        return None
    history = [_step([Click(target=rng.choice(links).name)], question.context.observation)]
    return Sample(replace(now, task=question.context.task, history=history), question.calls)
