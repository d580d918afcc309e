"""More samples from one shown choice, so that a lone correction teaches the right thing.

One sample of "click this option" fits several rules equally well: click what has this name, click what is in this
place, click whatever sounds most like the task, click it only when the task is worded just so, and click it whatever
the task says. The user means the first, so the others get examples against them.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from backseat_shared.protocol.calls import Call, Click, Select, target_of
from backseat_shared.protocol.observation import Element
from backseat_trainer.samples import Sample

CHOICE_ROLES = ("radio", "option", "menuitemradio")
NAMING = ("{task} and use {name}", "{task}, choosing {name}", "Select {name}. {task}", "{task} - {name} please")


def _choice(sample: Sample) -> tuple[int, str, list[str]] | None:
    """The first call that picks one of several options: its index, the option picked, and all the options."""
    elements = {element.name: element for element in sample.context.observation.elements}
    for index, call in enumerate(sample.calls):
        if call.name == "select" and call.target in elements:
            return index, call.option, elements[call.target].options
        if call.name == "click" and call.target in elements and (role := elements[call.target].role) in CHOICE_ROLES:
            peers = [e.name for e in elements.values() if e.role == role and "disabled" not in e.states]
            return index, call.target, peers
    return None


def _with_elements(sample: Sample, elements: list[Element]) -> Sample:
    observation = sample.context.observation.model_copy(update={"elements": elements})
    return replace(sample, context=replace(sample.context, observation=observation))


def reordered(sample: Sample, rng: Random) -> Sample:
    """The same choice, with the options listed in another order. Any other sample comes back as it is."""
    if (choice := _choice(sample)) is None:
        return sample
    observation, options = sample.context.observation, choice[2]
    moved = dict(zip(options, rng.sample(options, len(options)), strict=True))
    by_name = {element.name: element for element in observation.elements}

    def rearrange(element: Element) -> Element:
        if element.options:
            return element.model_copy(update={"options": [moved.get(each, each) for each in element.options]})
        return by_name.get(moved.get(element.name, ""), element) if element.role in CHOICE_ROLES else element

    return _with_elements(sample, [*map(rearrange, observation.elements)])


def relabelled(sample: Sample, rng: Random) -> Sample:
    """The same choice, among buttons that echo the task's first word. Any other sample comes back as it is."""
    if _choice(sample) is None:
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
    return replace(_with_elements(sample, elements), calls=calls)


def _spoken(option: str) -> str:
    """Without its price."""
    return re.split(r"\s*[(,·$€£]|\s-\s", option)[0] or option


def _open_choice(sample: Sample) -> tuple[int, str, list[str]] | None:
    """The sample's choice, unless the task or a remark has had its say."""
    if (choice := _choice(sample)) is None or any(step.remark for step in sample.context.history):
        return None
    patterns = (rf"(?<!\w){re.escape(_spoken(option))}(?!\w)" for option in choice[2])
    return None if any(re.search(each, sample.context.task, re.IGNORECASE) for each in patterns) else choice


def reworded(sample: Sample, tasks: Sequence[str], rng: Random) -> Sample:
    """The same open choice, with the opening of one of `tasks` for its first word. Any other comes back as it is.

    Every counter-example has a task of its own, so without this, any new wording can seem to ask for another option.
    """
    words = sample.context.task.split()
    if not tasks or len(words) < 2 or _open_choice(sample) is None:
        return sample
    if any(call.name == "write" and words[0] in call.message for call in sample.calls):
        return sample
    task = " ".join([*rng.choice(tasks).split()[: rng.randint(1, 3)], *words[1:]])
    varied = replace(sample, context=replace(sample.context, task=task))
    return varied if _open_choice(varied) else sample


def overruled(sample: Sample, rng: Random) -> list[Sample]:
    """The same page with tasks that ask for other options by name: what the task says outranks a habit."""
    if (choice := _open_choice(sample)) is None:
        return []
    index, picked, options = choice
    task, shown = sample.context.task.rstrip(". "), sample.calls[index]
    samples = []
    for option in rng.sample(options, len(options)):
        if option != picked:
            call: Call = Select(target=shown.target, option=option) if shown.name == "select" else Click(target=option)
            name = rng.choice([_spoken(option), _spoken(option).lower()])
            context = replace(sample.context, task=rng.choice(NAMING).format(task=task, name=name))
            calls = [*sample.calls[:index], call, *sample.calls[index + 1 :]]
            samples.append(replace(sample, context=context, calls=calls))
    return samples
