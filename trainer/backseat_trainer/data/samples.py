"""SFT samples: a context and the right calls for it, rebuilt from stored turns by the one prompt builder."""

import contextlib
import hashlib
import io
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from pydantic import ConfigDict, TypeAdapter, with_config

from backseat_shared.errors import BackseatError
from backseat_shared.files import write_atomically
from backseat_shared.lessons.grounding import same_slot
from backseat_shared.lessons.steps import is_filling
from backseat_shared.model.cache import BoundedCache
from backseat_shared.model.constraint import OutsideGrammar, spell_calls
from backseat_shared.model.encode import Encoded, encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import greedy_calls
from backseat_shared.model.sample import sample as generate
from backseat_shared.model.score import Prepared, prepare_shown
from backseat_shared.prompt.compact import MalformedReply
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import element_named
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor

MOST_BYTES = {"cpu": 256 << 20, "cuda": 4 << 30, "mps": 1 << 30}


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True)
class Sample:
    context: Context
    calls: list[Call]
    open_ended: bool = False
    """Whether more calls may have belonged in this turn. If so, the reply is not taught to end there."""


SAMPLE = TypeAdapter(Sample)


def key_of(sample: Sample) -> str:
    return hashlib.sha256(SAMPLE.dump_json(sample)).hexdigest()


def sample_of(store: Store, turn_id: str, screenshots: int = 1) -> Sample:
    turn, context = store.turn_in_context(turn_id, screenshots)
    # A user who fixes one step and hands back has not said that the turn should end there.
    moved_on = turn.next_observation is not None and not context.observation.same_layout(turn.next_observation)
    return Sample(context, turn.calls, open_ended=turn.actor == Actor.USER and not moved_on)


class Preparer:
    """Runs the frozen part of the model on a sample, and caches the result. A `folder` keeps it across runs."""

    def __init__(
        self,
        model: LocalModel,
        prompt_tokens: int,
        folder: Path | None = None,
        kept: Sequence[Sample] = (),
        kept_folder: Path | None = None,
    ) -> None:
        """Gives the `kept` samples a cache and a folder of their own, so that augmented samples cannot evict them."""
        self._model, self._prompt_tokens, self._folder, self._kept_folder = model, prompt_tokens, folder, kept_folder
        self._kept_keys = {*map(key_of, kept)}
        self._kept, self._recent = (BoundedCache[str, Prepared](MOST_BYTES[model.device.type]) for _ in range(2))

    def __call__(self, sample: Sample) -> Prepared:
        """Prepares a sample. Raises `OutsideGrammar` for calls the model cannot make, such as a click on a point."""
        key = key_of(sample)
        cache = self._kept if key in self._kept_keys else self._recent
        if (prepared := cache.get(key)) is None:
            prepared = self._load_or_compute(key, sample)
            cache.put(key, prepared, prepared.nbytes)
        return prepared

    def usable(self, samples: Sequence[Sample]) -> list[Prepared]:
        """Prepares the samples, skipping any outside the grammar: an augmented one may name what its prompt omits."""
        prepared = []
        for sample in samples:
            with contextlib.suppress(OutsideGrammar):
                prepared.append(self(sample))
        return prepared

    def _load_or_compute(self, key: str, sample: Sample) -> Prepared:
        folder = self._folder or (self._kept_folder if key in self._kept_keys else None)
        fields = cached_tensors(folder, key, lambda: vars(prepare_shown(self._model, *self._tokenise(sample))))
        return Prepared(**fields)

    def _tokenise(self, sample: Sample) -> tuple[Encoded, list[int]]:
        """The pages model can name what its prompt omits, so it learns on the very prompt that it will be served."""
        if self._model.foundation:
            with contextlib.suppress(OutsideGrammar):
                return self._tokenise_listing(sample, ())
        return self._tokenise_listing(sample, {name for name in map(target_of, sample.calls) if name})

    def _tokenise_listing(self, sample: Sample, listed: Collection[str]) -> tuple[Encoded, list[int]]:
        encoded = encode(self._model, sample.context, self._prompt_tokens, keep=listed)
        reply_ids = spell_calls(self._model, encoded, sample.calls, sample.context.observation)
        return encoded, reply_ids[:-1] if sample.open_ended else reply_ids

    def completed(self, sample: Sample) -> Sample:
        """Completes an open-ended sample with the ending that the adapter in use decodes for it.

        Taught only the user's call, the model starts to repeat it. Taught its own ending too, it changes the one
        step that was corrected. An ending that goes back to the same kind of element might undo the correction.
        """
        if not sample.open_ended:
            return sample
        encoded, reply_ids = self._tokenise(sample)
        if encoded.form:
            return self._merged(sample, encoded)
        sampled = generate(self._model, encoded, temperature=0, beginning=reply_ids)
        try:
            calls = self._model.form.parse(sampled.text)
        except MalformedReply:
            return sample
        roles = {element.name: element.role for element in sample.context.observation.elements}
        touched = [roles.get(target_of(call) or "") for call in calls]
        may_undo = set(touched[: len(sample.calls)]) & set(touched[len(sample.calls) :])
        return Sample(sample.context, calls) if sampled.finished and not may_undo else sample

    def _merged(self, sample: Sample, encoded: Encoded) -> Sample:
        """Puts the user's calls into the adapter's own reply, where that answers for every field at once.

        Alone, a call that fills in one field would teach the model to skip all the others.
        """
        page, (own, _) = sample.context.observation, greedy_calls(self._model, encoded)
        kept = [call for call in own if not any(same_slot(call, each, page) for each in sample.calls)]
        fills = [*takewhile(lambda call: is_filling(call, page), kept)]
        first, field = (element_named(target_of(each[0]), page) if each else None for each in (own, sample.calls))
        sends_it = first and field and first.role == "button" and first.form == field.form and field.form is not None
        is_about_a_form = sends_it or any(is_filling(call, page) for call in own)
        if not all(is_filling(call, page) for call in sample.calls) or not is_about_a_form:
            return Sample(sample.context, sample.calls, open_ended=is_filling(sample.calls[-1], page))
        return Sample(sample.context, [*sample.calls, *fills, *kept[len(fills) :]])


def save_tensors(path: Path, content: object) -> None:
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_atomically(path, buffer.getvalue())


def cached_tensors(folder: Path | None, name: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Reads the result from the folder, or computes it and keeps it there."""
    if folder:
        with contextlib.suppress(OSError, RuntimeError, EOFError, UnpicklingError):  # missing or damaged
            return dict(torch.load(folder / name))
    content = compute()
    if folder:
        with contextlib.suppress(BackseatError):  # it is only a cache
            save_tensors(folder / name, content)
    return content
