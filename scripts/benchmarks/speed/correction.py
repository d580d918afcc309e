"""Times a real trainer process from a stored correction until its adapter serves."""

import tempfile
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import psutil

from backseat_backend.cli.wiring import trainer_process
from backseat_backend.episode.transcript import Transcript, View
from backseat_shared.errors import BackseatError
from backseat_shared.model.constraint import OutsideGrammar, spell_calls
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import greedy_calls
from backseat_shared.prompt.steps import USER_FEEDBACK
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import serving_adapter, serving_version
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Outcome
from backseat_trainer.data.samples import Sample
from scripts.benchmarks.figure import Figure, at_most
from scripts.benchmarks.speed.racing import BUDGET

CORRECTIONS, MOST_TURNS = 3, 20
IDLE_SECONDS, LONGEST_SECONDS = 10, 900


def correct(store: Store, model: LocalModel, sample: Sample) -> None:
    context, feedback = sample.context, [USER_FEEDBACK] * len(sample.calls)
    transcript = Transcript(store, Episode(task=context.task, model=model.name, profile="benchmark"))
    view = View(context.observation, context.screenshot)
    transcript.add(Actor.USER, view, calls=sample.calls, feedback=feedback, outcome=Outcome.SHOWN)
    transcript.end(EpisodeStatus.STOPPED, None, None)


def gigabytes(processes: Sequence[psutil.Process]) -> float:
    return sum(each.memory_info().rss for each in processes) / 1e9


def _is_mistaken(model: LocalModel, sample: Sample) -> bool:
    encoded = encode(model, sample.context, BUDGET)
    try:
        spell_calls(model, encoded, sample.calls, sample.context.observation)
    except OutsideGrammar:
        return False
    return greedy_calls(model, encoded)[0] != sample.calls


def _until_it_serves(store: Store, model: LocalModel, sample: Sample) -> float:
    before, began = serving_version(store), time.monotonic()
    correct(store, model, sample)
    while serving_version(store) == before:
        if time.monotonic() - began > LONGEST_SECONDS:
            raise BackseatError(f"No adapter came of the correction in {LONGEST_SECONDS} s.")
        time.sleep(0.25)
    return time.monotonic() - began


def measure(model: LocalModel, episodes: Sequence[Sequence[Sample]], baseline_turn: float) -> list[Figure]:
    """Corrects the first turn that the adapter in use gets wrong, in each of a few episodes."""
    firsts = (next((each for each in episode if _is_mistaken(model, each)), None) for episode in episodes)
    first, *later = islice(filter(None, firsts), CORRECTIONS)
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder), train_on_battery=True, trainer_idle_seconds=IDLE_SECONDS)
        store = Store(settings.home)
        with trainer_process(settings) as child:
            cold = _until_it_serves(store, model, first)
            warm = sum(_until_it_serves(store, model, each) for each in later) / len(later)
            loaded = gigabytes([psutil.Process(child.pid)])
            time.sleep(2 * IDLE_SECONDS)
            idle = gigabytes([psutil.Process(child.pid)])
        newest = serving_adapter(store, model.revision)
        model.use(model.read_adapter(newest.folder if newest else None))
    learned = sum(not _is_mistaken(model, each) for each in (first, *later))
    return [
        Figure("the first correction, with the trainer's start: seconds", round(cold)),
        Figure(f"a later correction, mean of {len(later)}: seconds", round(warm)),
        at_most("the first correction, in baseline turns", cold / baseline_turn, MOST_TURNS, digits=1),
        at_most("a later correction, in baseline turns", warm / baseline_turn, MOST_TURNS, digits=1),
        Figure(f"corrected turns that the last adapter gets right, of {1 + len(later)}", learned),
        Figure("the trainer after an update: GB", round(loaded, 2)),
        Figure("the trainer when idle: GB", round(idle, 2)),
    ]
