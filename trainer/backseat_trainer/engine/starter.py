"""What the starter says, for the KL term, the gate and whitening. For a shipped sample that is worked out once."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, distribution, distributions, score
from backseat_trainer.engine.batch import AnchorItem
from backseat_trainer.engine.whitening import Whiteners, measure
from backseat_trainer.objectives.anchor import Anchor, anchor_of


class Starter:
    def __init__(self, model: LocalModel, folder: Path | None) -> None:
        """With no folder, the base model stands in."""
        self._model, self._folder = model, folder
        self._anchors: dict[int, Anchor] = {}
        self.scores: Sequence[float] = ()
        """Of the gate's shipped samples."""

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        own = self._model.weights()
        self._model.use(self._model.read_adapter(self._folder))
        try:
            with torch.no_grad():
                yield
        finally:
            self._model.use(own)

    def _is_in_use(self) -> bool:
        starters = self._model.read_adapter(self._folder)
        return all(each.equal(starters[name].to(each)) for name, each in self._model.weights().items())

    def score(self, shipped: Sequence[Prepared]) -> Sequence[float]:
        if shipped and len(self.scores) != len(shipped):
            with self._in_use():
                self.scores = [score(self._model, each).sum().item() for each in shipped]
        return self.scores if shipped else ()

    def anchor(self, rehearsal: Mapping[int, Prepared]) -> list[AnchorItem]:
        """Pairs rehearsal samples, given by their index, with the starter's distributions."""
        if new := rehearsal.keys() - self._anchors.keys():
            with self._in_use():
                self._anchors |= {each: anchor_of(distribution(self._model, rehearsal[each])) for each in new}
        return [AnchorItem(prepared, self._anchors[index]) for index, prepared in rehearsal.items()]

    def _anchor_together(self, samples: Sequence[Prepared]) -> list[AnchorItem]:
        """Pairs samples of one page with the starter's distributions, in one pass."""
        with self._in_use():
            found = distributions(self._model, samples)
        return [AnchorItem(prepared, anchor_of(each)) for prepared, each in zip(samples, found, strict=True)]

    def whiteners(self, rehearsal: Sequence[Prepared], pause: Callable[[], None]) -> Whiteners:
        with self._in_use():
            return measure(self._model, rehearsal, pause)
