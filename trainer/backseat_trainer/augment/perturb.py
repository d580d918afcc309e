"""Perturbs a shown choice into more samples, so that a lone correction teaches the right rule.

One sample of "click this option" fits several rules equally well: click what has this name, click what is in this
place, click whatever sounds most like the task, click it only when the task is worded just so, and click it whatever
the task says. The user means the first, so the others get examples against them.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from random import Random
from string import ascii_uppercase, digits
from typing import Any

from backseat_shared.lessons.copying import copies_in
from backseat_shared.lessons.grounding import CHOICE_ROLES, peers_of, picked_by, spoken
from backseat_shared.prompt.steps import USER_FEEDBACK, Step
from backseat_shared.protocol.calls import Call, Click, Select, target_of
from backseat_shared.protocol.observation import Element
from backseat_shared.text.english import FAMILIES
from backseat_shared.text.mentions import mentions, quotations, words_of
from backseat_shared.text.swapping import swapped
from backseat_trainer.augment.templates import NAMING, POLITELY
from backseat_trainer.data.samples import SAMPLE, Sample

MOST_BOXES = 8
"""The most checkboxes that are shuffled. More than this are the rows of a list, whose order matters."""


def _find_choice(sample: Sample) -> tuple[int, str, list[str]] | None:
    """Finds the first call that picks one of several options. Returns its index, its pick, and all the options."""
    for index, call in enumerate(sample.calls):
        if peers := peers_of(call, sample.context.observation):
            return index, picked_by(call), peers.offered
    return None


def with_task(sample: Sample, task: str) -> Sample:
    return replace(sample, context=replace(sample.context, task=task))


def with_elements(sample: Sample, elements: list[Element]) -> Sample:
    observation = sample.context.observation.model_copy(update={"elements": elements, "content": []})
    return replace(sample, context=replace(sample.context, observation=observation))


def shuffle_options(sample: Sample, rng: Random) -> Sample:
    """Shuffles the options of the sample's choice. A sample with no choice comes back as it is."""
    if (choice := _find_choice(sample)) is None:
        return sample
    observation, options = sample.context.observation, choice[2]
    moved = dict(zip(options, rng.sample(options, len(options)), strict=True))
    by_name = {element.name: element for element in observation.elements}

    def rearrange(element: Element) -> Element:
        if element.options:
            return element.model_copy(update={"options": [moved.get(each, each) for each in element.options]})
        return by_name.get(moved.get(element.name, ""), element) if element.role in CHOICE_ROLES else element

    return with_elements(sample, [*map(rearrange, observation.elements)])


def shuffle_checkboxes(sample: Sample, rng: Random) -> Sample:
    """Shuffles the page's checkboxes, if it has from two to `MOST_BOXES` of them."""
    elements = sample.context.observation.elements
    boxes = [each for each in elements if each.role == "checkbox"]
    if not 1 < len(boxes) <= MOST_BOXES:
        return sample
    shuffled = iter(rng.sample(boxes, len(boxes)))
    return with_elements(sample, [next(shuffled) if each.role == "checkbox" else each for each in elements])


def tick_unrelated_box(sample: Sample, spared: Collection[str | None], rng: Random) -> Sample:
    """Ticks a box that is neither `spared` nor named by the task, or else any tick on any page would seem to matter."""
    elements = sample.context.observation.elements
    named = {*spared, *(each.name for each in mentions(sample.context.task, elements))}
    others = [each for each in elements if each.role == "checkbox" and each.name not in named and not each.states]
    ticked = rng.choice(others) if others else None
    return with_elements(sample, [e.model_copy(update={"states": ["checked"]}) if e is ticked else e for e in elements])


def relabel_buttons(sample: Sample, rng: Random) -> Sample:
    """Renames buttons at random to echo the task's first word. A sample with no choice comes back as it is."""
    if _find_choice(sample) is None:
        return sample
    observation, verb = sample.context.observation, sample.context.task.split()[0].capitalize()[:20]
    taken, names = {element.name for element in observation.elements}, {}
    for name in [element.name for element in observation.elements if element.role == "button"]:
        other = rng.choice([name, verb, f"{verb} {name.lower()}", f"{name} {verb.lower()}"])
        if other not in taken:
            names[name] = other
            taken.add(other)
    elements = [each.model_copy(update={"name": names.get(each.name, each.name)}) for each in observation.elements]
    calls = [
        call.model_copy(update={"target": names[target]}) if (target := target_of(call) or "") in names else call
        for call in sample.calls
    ]
    return replace(with_elements(sample, elements), calls=calls)


def open_choice(sample: Sample) -> tuple[int, str, list[str]] | None:
    """Returns the sample's choice if it is open: the task names none of the options, and the user made no remark."""
    if (choice := _find_choice(sample)) is None or any(step.remark for step in sample.context.history):
        return None
    patterns = (rf"(?<!\w){re.escape(spoken(option))}(?!\w)" for option in choice[2])
    return None if any(re.search(each, sample.context.task, re.IGNORECASE) for each in patterns) else choice


def swap_opening(sample: Sample, tasks: Sequence[str], rng: Random, keep: Collection[str] = ()) -> Sample:
    """Replaces the first word of an open choice's task with the opening of one of `tasks`, unless it is in `keep`.

    Every counter-example has a task of its own, so without this, any new wording can seem to ask for another option.
    """
    words = sample.context.task.split()
    if not tasks or len(words) < 2 or open_choice(sample) is None or words_of(words[0]) & {*keep}:
        return sample
    if any(call.name == "write" and words[0] in call.message for call in sample.calls):
        return sample
    varied = with_task(sample, " ".join([*rng.choice(tasks).split()[: rng.randint(1, 3)], *words[1:]]))
    return varied if open_choice(varied) else sample


def paraphrase(sample: Sample, rng: Random) -> Sample:
    """Rewords the task with a template and a synonym of its verb, whose sense may decide which button to press."""
    first, _, rest = sample.context.task.rstrip(". ").partition(" ")
    if not (family := [each for each in FAMILIES if first.lower() in each.split()]):
        return sample
    task = rng.choice(POLITELY).format(f"{rng.choice(family[0].split())} {rest}")
    return with_task(sample, task[0].upper() + task[1:])


def random_value_like(value: str, tasks: Sequence[str], rng: Random) -> str:
    """Returns a random number or code of the same shape, or for plain text as many words drawn from `tasks`."""
    if not re.search(r"\d", value):
        words = [word for task in tasks for word in re.findall(r"[^\W\d]{4,}", task)] or [value]
        text = " ".join(rng.choices(words, k=len(value.split())))
        return text.lower() if value.islower() else text.capitalize()
    pools = {**dict.fromkeys(digits, digits[1:]), **dict.fromkeys(ascii_uppercase, ascii_uppercase)}
    return "".join(rng.choice(pools.get(character, character)) for character in value)


def swap_copied_values(sample: Sample, tasks: Sequence[str], rng: Random) -> Sample:
    """Randomises the values that are copied from the task or the page, so that none can be memorised."""
    context = sample.context
    typed = [call.message for call in sample.calls if call.name == "write"]
    copied = [copy.text for text in typed for copy in copies_in(text, context.task, context.observation)]
    controls = {each.name.casefold() for each in context.observation.elements if each.role != "link"}
    quoted = [each for each in quotations(context.task) if not any(each.casefold() in name for name in controls)]
    visible = [each for each in [*copied, *quoted] if each in context.task or each in context.observation.text]
    return with_values(sample, {each: random_value_like(each, tasks, rng) for each in visible})


def with_values(sample: Sample, fresh: dict[str, str]) -> Sample:
    """Replaces each key of `fresh` with its value everywhere: in the task, the history, the page and the reply."""

    def swap(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: each if key in ("role", "states", "statuses") else swap(each) for key, each in part.items()}
        if isinstance(part, list | tuple):
            return [*map(swap, part)]
        return swapped(part, fresh) if isinstance(part, str) else part

    try:
        return SAMPLE.validate_python(swap(SAMPLE.dump_python(sample))) if fresh else sample
    except ValueError:  # the value was also a call's name, or a key's
        return sample


def after_the_user(sample: Sample, call: Call) -> Sample:
    """Returns the next turn, after the user has made this call and handed back. Its reply is the remaining calls."""
    context, page = sample.context, sample.context.observation
    peers = peers_of(call, page) if call.name == "click" else None
    changes: dict[str | None, dict[str, object]] = {name: {"states": []} for name in (peers.offered if peers else ())}
    if call.name == "write" or call.name == "select":
        changes[target_of(call)] = {"value": call.message if call.name == "write" else call.option}
    else:
        changes[target_of(call)] = {"states": ["checked"]}
    elements = [each.model_copy(update=changes.get(each.name)) for each in page.elements]
    history = [*context.history, Step([call], [USER_FEEDBACK], None, page)]
    after = replace(context, history=history, observation=page.model_copy(update={"elements": elements}))
    return Sample(after, [each for each in sample.calls if each != call])


def after_the_choice(sample: Sample) -> list[Sample]:
    """Returns the turn after the user has picked the option, if the sample has a choice and calls that follow it."""
    choice = _find_choice(sample)
    return [after_the_user(sample, sample.calls[choice[0]])] if choice and choice[0] < len(sample.calls) - 1 else []


def name_other_options(sample: Sample, rng: Random) -> list[Sample]:
    """Returns a sample for each other option, whose task asks for it by name: the task outranks a habit."""
    if (choice := open_choice(sample)) is None:
        return []
    index, picked, options = choice
    task, shown = sample.context.task.rstrip(". "), sample.calls[index]
    samples = []
    for option in rng.sample(options, len(options)):
        if option != picked:
            call: Call = Select(target=shown.target, option=option) if shown.name == "select" else Click(target=option)
            name = rng.choice([spoken(option), spoken(option).lower()])
            context = replace(sample.context, task=rng.choice(NAMING).format(task=task, name=name))
            calls = [*sample.calls[:index], call, *sample.calls[index + 1 :]]
            samples.append(replace(sample, context=context, calls=calls))
    return samples
