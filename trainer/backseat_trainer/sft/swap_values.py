"""SFT augmentation that swaps a demonstration's values, so that a few hundred teach a skill and are not memorised."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

from PIL import Image

from backseat_shared.lessons.grounding import spoken
from backseat_shared.prompt.compact import format_reply
from backseat_shared.protocol.calls import target_of
from backseat_shared.protocol.observation import Element
from backseat_shared.settings import Augment
from backseat_shared.text.mentions import quotations, words_of
from backseat_trainer.augment.perturb import paraphrase, shuffle_options, with_elements, with_values
from backseat_trainer.data.samples import Sample

ALPHABETS = (ascii_lowercase, ascii_uppercase, digits)
MOST_ZOOM = 0.12


def _scramble(text: str, rng: Random) -> str:
    return "".join(rng.choice(next((each for each in ALPHABETS if letter in each), letter)) for letter in text)


def _has_word(text: str, part: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text) is not None


def _typed_texts(sample: Sample) -> list[str]:
    return [call.message for call in sample.calls if call.name == "write" and call.message]


def _picked_names(sample: Sample) -> list[str]:
    names = [call.option if call.name == "select" else target_of(call) for call in sample.calls if call.name != "write"]
    return [spoken(name) for name in names if name]


def _submit_button(sample: Sample) -> list[str]:
    """Returns the name of the button that ends a reply of several calls, unless the task has a word for it."""
    name = target_of(sample.calls[-1]) or ""
    is_button = any((each.name, each.role) == (name, "button") for each in sample.context.observation.elements)
    return [name] if is_button and len(sample.calls) > 1 and not words_of(name) & words_of(sample.context.task) else []


def _outline(sample: Sample) -> str:
    page = sample.context.observation
    return repr([sample.context.task, len(sample.context.history), page.text, [each.name for each in page.elements]])


def _zoom(screenshot: bytes, rng: Random) -> bytes:
    image, buffer = Image.open(io.BytesIO(screenshot)).convert("RGB"), io.BytesIO()
    left, top, right, bottom = (rng.uniform(-MOST_ZOOM, MOST_ZOOM) * side for side in image.size * 2)
    box = (left, top, image.width + right, image.height + bottom)
    moved = image.transform(image.size, Image.Transform.EXTENT, box, Image.Resampling.BICUBIC, fillcolor="white")
    moved.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


class ValueSwapper:
    """Varies a sample with other values, names and distracting links, drawn from the demonstrations themselves."""

    def __init__(self, samples: Sequence[Sample], augment: Augment = "rules") -> None:
        self._augment = augment
        self._values = sorted({text for each in samples for text in _typed_texts(each)})
        picked = {name for each in samples for name in _picked_names(each)}
        self._names = sorted(name for name in picked if name.replace(" ", "").isalpha())
        self._buttons = sorted({name for each in samples for name in _submit_button(each)})
        elements = [element for each in samples for element in each.context.observation.elements]
        self._links = [*{each.name: each for each in elements if each.href and each.name.isalpha()}.values()]
        replies = defaultdict(set)
        for each in samples:
            replies[_outline(each)].add(format_reply(each.calls))
        self._ambiguous = {outline for outline, given in replies.items() if len(given) > 1}

    def needs_eyes(self, sample: Sample) -> bool:
        """Tells whether only the screenshot decides the reply: another sample has the same text and another reply."""
        return sample.context.screenshot is not None and _outline(sample) in self._ambiguous

    def _draw_replacements(self, sample: Sample, rng: Random) -> dict[str, str]:
        task, page = sample.context.task, sample.context.observation
        names = [each.name for each in page.elements]
        words = " ".join([task, page.text, *names, *(step.remark or "" for step in sample.context.history)])
        values = [text for text in _typed_texts(sample) if _has_word(words, text)]
        named = [*(name for name in _picked_names(sample) if _has_word(task, name)), *quotations(task)]
        named += [word for word in re.findall(r"(?<=[a-z] )[A-Z][a-z]{3,}", task) if _has_word(page.text, word)]
        fresh: dict[str, str] = {}
        for olds, pool in ((values, self._values), (named, self._names), (_submit_button(sample), self._buttons)):
            for old in olds:
                at_random = not pool or (pool is not self._buttons and rng.random() < 0.25)
                new = _scramble(old, rng) if at_random else rng.choice(pool)
                # Part of a longer word or value, or said in other letters, it cannot be changed in one place alone.
                entangled = any(old in each or each in old for each in fresh) or _is_entangled(old, words)
                if not entangled and new.casefold() not in " ".join([words, *fresh.values()]).casefold():
                    fresh[old] = new
        return fresh

    def _add_links(self, sample: Sample, rng: Random) -> Sample:
        elements = sample.context.observation.elements
        taken = words_of(" ".join([sample.context.task, *(each.name for each in elements)]))
        drawn = rng.sample(self._links, min(len(self._links), rng.choice([0, 0, 1, 3])))
        links: list[Element] = [each for each in drawn if each.name.lower() not in taken]
        return with_elements(sample, [*links, *elements] if rng.getrandbits(1) else [*elements, *links])

    def __call__(self, sample: Sample, rng: Random) -> Sample:
        context = sample.context
        if self._augment == "off":
            return sample
        if context.screenshot is not None and self.needs_eyes(sample):
            return replace(sample, context=replace(context, screenshot=_zoom(context.screenshot, rng)))
        varied = self._add_links(with_values(sample, self._draw_replacements(sample, rng)), rng)
        is_named = any(_has_word(varied.context.task.lower(), name.lower()) for name in _options_picked(varied))
        varied = shuffle_options(varied, rng) if is_named else varied  # an open choice goes by its place
        return paraphrase(varied, rng) if self._augment == "rules" and rng.random() < 0.3 else varied


def _options_picked(sample: Sample) -> list[str]:
    buttons = {each.name for each in sample.context.observation.elements if each.role == "button"}
    return [name for name in _picked_names(sample) if name not in buttons]


def _is_entangled(part: str, text: str) -> bool:
    whole = re.findall(rf"(?<!\w){re.escape(part)}(?!\w)", text)
    return len(part) < 2 or text.casefold().count(part.casefold()) != len(whole)
