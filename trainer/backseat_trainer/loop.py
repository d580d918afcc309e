"""The trainer: finds what the serving adapter has not learned, trains on it, and publishes the result."""

import logging
import time
from random import Random

from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.load import LocalModel
from backseat_shared.store.adapters import Published, publish, serving_adapter
from backseat_shared.store.store import Store
from backseat_trainer.optimiser import loss_on
from backseat_trainer.rehearsal import shipped_rehearsal
from backseat_trainer.samples import Preparer, Sample, sample_of
from backseat_trainer.update import train_on

log = logging.getLogger(__name__)

NEW_PER_UPDATE = 8
OLDER_PER_UPDATE = 4
LEARNED_LOSS = 0.05
"""Below this a reply is learned already, and need not get any likelier."""


class Trainer:
    """Keeps no state that matters: what is new is whatever the serving adapter's lineage does not list."""

    def __init__(self, model: LocalModel, store: Store, prompt_tokens: int, screenshots: int = 1) -> None:
        self._model, self._store, self._screenshots = model, store, screenshots
        self._prepare = Preparer(model, prompt_tokens)
        self._rehearsal = shipped_rehearsal()
        self._set_aside: set[str] = set()

    def update(self) -> bool:
        """Learns from the oldest few new turns. False if there were none."""
        parent = serving_adapter(self._store, self._model.revision)
        learned = parent.lineage.trained_on if parent else []
        shown, known = self._store.shown_turn_ids(), set(learned)
        new_ids = [each for each in shown if each not in known and each not in self._set_aside][:NEW_PER_UPDATE]
        if new := self._samples(new_ids):
            rng = Random(new_ids[0])
            older_ids = [each for each in shown if each in known]
            older = self._samples(rng.sample(older_ids, min(OLDER_PER_UPDATE, len(older_ids))))
            self._learn(parent, new, [*older.values()], rng)
        return bool(new_ids)

    def _samples(self, turn_ids: list[str]) -> dict[str, Sample]:
        samples = {}
        for turn_id in turn_ids:
            sample = sample_of(self._store, turn_id, self._screenshots)
            try:
                self._prepare(sample)
                samples[turn_id] = sample
            except OutsideGrammar:
                log.warning("Trainer: skipped a step that this model cannot make, such as a click on a bare point.")
                self._set_aside.add(turn_id)
        return samples

    def _learn(self, parent: Published | None, new: dict[str, Sample], older: list[Sample], rng: Random) -> None:
        model, started = self._model, time.monotonic()
        log.info("Trainer: learning from %d new %s.", len(new), "turn" if len(new) == 1 else "turns")
        model.use(model.read_adapter(parent.folder if parent else None))
        shown = [self._prepare(sample) for sample in new.values()]
        before = loss_on(model, shown)
        train_on(model, self._prepare, [*new.values()], older, self._rehearsal, rng)
        after = loss_on(model, shown)
        if not after < max(before, LEARNED_LOSS):  # written so that a NaN fails too
            log.warning("Trainer: discarded an update that did not help (loss %.3f -> %.3f).", before, after)
            self._set_aside.update(new)
            return
        serving = serving_adapter(self._store, model.revision)
        if (serving and serving.version) != (parent and parent.version):
            return  # a warm start was published meanwhile; the next update builds on that
        lineage = (
            model.lineage(parent.version, [*parent.lineage.trained_on, *new]) if parent else model.lineage(None, [*new])
        )
        version = publish(self._store, model.adapter_files(), lineage).version
        log.info(
            "Trainer: learned in %.0f s (loss %.2f -> %.2f). Adapter %s serves from the next task on.",
            *(time.monotonic() - started, before, after, version),
        )
