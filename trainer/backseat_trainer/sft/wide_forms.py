"""SFT augmentation that builds forms of several fields, on the pages of other demonstrations.

A few hundred demonstrations hold a dozen such forms, and the model learns from them which fields to fill in by their
names. Here any name may be asked for or left alone, so that only the task can tell.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random

from backseat_shared.protocol.calls import Call, Write, target_of
from backseat_shared.protocol.observation import Element
from backseat_shared.text.mentions import words_of
from backseat_trainer.augment.templates import CLAUSES, OPENINGS, QUOTES
from backseat_trainer.data.samples import Sample

FORM_ROLES = ("textbox", "searchbox", "radio", "checkbox", "combobox")
ASKED_SHARE = 0.7
"""The chance that the task asks for a field, beyond the one that it always does. The rest are to be left empty."""


def _is_form(sample: Sample) -> bool:
    """Tells whether this is a first turn of several calls that ends on the page's first button, as any task would."""
    context = sample.context
    buttons = [each.name for each in context.observation.elements if each.role == "button"]
    is_first_turn = not context.history and not context.hints
    return is_first_turn and len(sample.calls) > 1 and buttons[:1] == [target_of(sample.calls[-1])]


def _labels(elements: Iterable[Element]) -> list[str]:
    names = {each.name.capitalize() for each in elements}
    return sorted(name for name in names if name.replace(" ", "").isalpha() and name.count(" ") < 2 and words_of(name))


def _write_task(asked: dict[str, str], rng: Random) -> str:
    quote, clause = rng.choice(QUOTES), rng.choice(CLAUSES)
    if any(" " in value for value in asked.values()) and quote == "{}":
        quote = QUOTES[0]
    labels = rng.sample([*asked], len(asked)) if rng.random() < 0.25 else [*asked]
    *others, last = (clause.format(label.lower(), quote.format(asked[label])) for label in labels)
    return rng.choice(OPENINGS).format(f"{', '.join(others)} and {last}" if others else last)


class WideForms:
    def __init__(self, samples: Sequence[Sample]) -> None:
        elements = [element for each in samples for element in each.context.observation.elements]
        fields = [each for each in elements if each.role == "textbox"]
        self._forms = [*filter(_is_form, samples)]
        self._labels = [_labels(fields), _labels(each for each in elements if each.role != "button")]
        self._values = sorted({call.message for each in samples for call in each.calls if call.name == "write"} - {""})
        self.has_enough = bool(self._forms and self._labels[0] and self._values)

    def _draw_labels(self, beside: Sequence[Element], rng: Random) -> list[str]:
        taken, labels = words_of(" ".join(each.name for each in beside)), list[str]()
        for pool in rng.choices(self._labels, [2, 1], k=rng.choice([2, 2, 2, 3, 3, 4])):
            if free := [each for each in pool if not words_of(each) & taken]:
                labels.append(rng.choice(free))
                taken |= words_of(labels[-1])
        return labels

    def __call__(self, rng: Random) -> Sample:
        sample = rng.choice(self._forms)
        page, send = sample.context.observation, sample.calls[-1]
        kept = [each for each in page.elements if each.role not in FORM_ROLES]
        if not (labels := self._draw_labels(kept, rng)):
            return sample
        required = rng.choice(labels)
        wanted = [each for each in labels if each == required or rng.random() < ASKED_SHARE]
        asked = dict(zip(wanted, rng.sample(self._values, len(self._values)), strict=False))

        place = [each.name for each in kept].index(target_of(send) or "")
        as_field = {"role": "textbox", "states": ["editable"], "value": None}
        fields = [kept[place].model_copy(update={"name": label, **as_field}) for label in labels]
        gone = {text for each in page.elements if each.role in FORM_ROLES for text in (each.name, *each.options)}
        lines = [line for line in page.text.split("\n") if not any(text in line for text in gone)]
        text = "\n".join([*lines[:-1], *labels, *lines[-1:]])
        wider = page.model_copy(update={"elements": [*kept[:place], *fields, *kept[place:]], "text": text})
        writes: list[Call] = [Write(target=label, message=value) for label, value in asked.items()]
        return Sample(replace(sample.context, task=_write_task(asked, rng), observation=wider), [*writes, send])
