"""Hinted turns for the warm start: a demonstration, a wish that departs from it, and the calls that grant the wish.

A wish is drawn from the page alone, so any demonstration can give several.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from backseat_shared.lessons.grounding import peers_of, spoken
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.steps import OBJECTED, Step
from backseat_shared.protocol.calls import Call, Click, Done, Select, Write, target_of
from backseat_shared.protocol.observation import Element
from backseat_shared.text.mentions import mentions
from backseat_trainer.augment.perturb import after_the_user
from backseat_trainer.augment.templates import (
    BESIDE_THE_POINT,
    COPY,
    FILL,
    FINISH,
    GO,
    INSTEAD,
    PRESS,
    TEXTS,
    TICK,
    WHEN_GONE,
)
from backseat_trainer.data.samples import Sample


@dataclass(frozen=True)
class Wish:
    call: Call
    words: str
    calls: list[Call]
    """The whole turn, with the wish granted."""


def _spell_name(name: str, rng: Random) -> str:
    name = spoken(name)
    return rng.choice([name, name, name.lower(), name.lower(), f'"{name}"', f"'{name}'"])


def _unused_elements(sample: Sample, fits: Callable[[Element], bool]) -> list[Element]:
    used = {*map(target_of, sample.calls)}
    elements = sample.context.observation.elements
    return [each for each in elements if fits(each) and each.name not in used and "disabled" not in each.states]


def _is_open(sample: Sample, names: Sequence[str]) -> bool:
    """Tells whether the task mentions none of these options."""
    context = sample.context
    return not any(each.name in names for each in mentions(context.task, context.observation.elements))


def _wish_option(sample: Sample, rng: Random) -> Wish | None:
    page = sample.context.observation
    for index, shown in enumerate(sample.calls):
        if (peers := peers_of(shown, page)) and _is_open(sample, peers.offered):
            old = shown.option if shown.name == "select" else target_of(shown) or ""
            if not (others := [each for each in peers.offered if each != old]):
                return None
            new = rng.choice(others)
            call = Select(target=shown.target, option=new) if shown.name == "select" else Click(target=new)
            gone = _spell_name(rng.choice(peers.gone), rng) if peers.gone else ""
            wording = rng.choice(WHEN_GONE if gone and rng.random() < 0.6 else INSTEAD)
            words = wording.format(new=_spell_name(new, rng), old=_spell_name(old, rng), gone=gone)
            return Wish(call, words, [*sample.calls[:index], call, *sample.calls[index + 1 :]])
    return None


def _wish_tick(sample: Sample, rng: Random) -> Wish | None:
    boxes = _unused_elements(sample, lambda each: each.role == "checkbox" and "checked" not in each.states)
    if not boxes or sample.calls[0].name == "done":
        return None
    call = Click(target=(name := rng.choice(boxes).name))
    return Wish(call, rng.choice(TICK).format(new=_spell_name(name, rng)), [call, *sample.calls])


def _wish_fill(sample: Sample, rng: Random) -> Wish | None:
    fields = _unused_elements(sample, lambda each: "editable" in each.states and not each.value)
    if not fields or sample.calls[0].name == "done":
        return None
    name, text = rng.choice(fields).name, rng.choice(TEXTS)
    words = rng.choice(FILL).format(new=spoken(name).lower(), text=rng.choice(['"{}"', "'{}'", "{}"]).format(text))
    if (facts := re.findall(r"^([\w ]+): [$€]?(\S+)$", sample.context.observation.text, re.M)) and rng.random() < 0.5:
        fact, text = rng.choice(facts)
        words = rng.choice(COPY).format(new=spoken(name).lower(), fact=fact.lower())
    call = Write(target=name, message=text)
    return Wish(call, words, [call, *sample.calls])


def _wish_button(sample: Sample, rng: Random) -> Wish | None:
    roles = {each.name: each.role for each in sample.context.observation.elements}
    old, others = target_of(sample.calls[-1]) or "", _unused_elements(sample, lambda each: each.role == "button")
    if roles.get(old) != "button" or not others or f'"{old}"' in sample.context.task:
        return None
    call = Click(target=(new := rng.choice(others).name))
    words = rng.choice(PRESS).format(new=_spell_name(new, rng), old=_spell_name(old, rng))
    return Wish(call, words, [*sample.calls[:-1], call])


def _wish_link(sample: Sample, rng: Random) -> Wish | None:
    if not (links := _unused_elements(sample, lambda each: each.role == "link")):
        return None
    call = Click(target=(new := rng.choice(links).name))
    return Wish(call, rng.choice(GO).format(new=_spell_name(new, rng)), [call])


def _wish_done(sample: Sample, rng: Random) -> Wish | None:
    return None if sample.calls[0].name == "done" else Wish(Done(), rng.choice(FINISH), [Done()])


WISHES = {_wish_option: 6.0, _wish_tick: 6.0, _wish_fill: 8.0, _wish_button: 5.0, _wish_link: 1.5, _wish_done: 0.4}
"""The functions that draw each kind of wish, with their sampling weights."""


def _draw_wish(sample: Sample, rng: Random) -> Wish | None:
    drawn = [(wish, weight) for draw, weight in WISHES.items() if (wish := draw(sample, rng))]
    return rng.choices(drawn, [weight for _, weight in drawn])[0][0] if drawn else None


def _with_hint(sample: Sample, hint: Hint, calls: Sequence[Call]) -> Sample:
    return Sample(replace(sample.context, hints=[*sample.context.hints, hint]), [*calls])


def add_hint(sample: Sample, rng: Random) -> Sample | None:
    """Adds a random wish as a lesson's call, a lesson's words or a remark. Returns None if the page allows none."""
    if any(step.remark for step in sample.context.history) or (wish := _draw_wish(sample, rng)) is None:
        return None
    if wish.call != wish.calls[-1] and rng.random() < 0.08:
        return after_the_user(replace(sample, calls=wish.calls), wish.call)
    form = rng.random()
    if form < 0.05:
        return _with_hint(sample, Hint(rng.choice(BESIDE_THE_POINT)), sample.calls)
    if form < 0.1:  # a lesson that asks for what would be done anyway
        return _with_hint(sample, Hint(call=rng.choice(sample.calls)), sample.calls)
    if form < 0.42:
        one = _with_hint(sample, Hint(call=wish.call), wish.calls)
        more = _draw_wish(one, rng) if len(wish.calls) > 1 and rng.random() < 0.3 else None
        return _with_hint(one, Hint(call=more.call), more.calls) if more and wish.call in more.calls else one
    if form < 0.75:
        return _with_hint(sample, Hint(wish.words), wish.calls)
    objected = Step(sample.calls, [OBJECTED] * len(sample.calls), None, sample.context.observation)
    history = [*sample.context.history, objected, Step(remark=wish.words)]
    remarked = Sample(replace(sample.context, history=history), wish.calls)
    return _with_hint(remarked, Hint(wish.words), wish.calls) if form < 0.88 else remarked
