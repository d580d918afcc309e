"""Pins what the model reads and is trained on, for fixed seeds. The shipped starter and the figures depend on both.

A hash may change only on purpose: with a new prompt version, or with figures that are measured again.
"""

import hashlib
from random import Random

import pytest

from backseat_shared.prompt.context import build_prompt
from backseat_trainer import grpo
from backseat_trainer.data.replay import REHEARSAL_FILE, unpack_rehearsal
from backseat_trainer.online import train as online_train
from backseat_trainer.sft import train as sft_train
from dry_training import NO_MODEL, SAMPLES, AsText, as_text, corrections
from scripts.benchmarks.episodes import FACTS, walk


def digest(parts):
    return hashlib.sha256(repr([*parts]).encode()).hexdigest()[:16]


def count_tokens(text):
    return len(text) // 4 + 1


@pytest.mark.parametrize(("budget", "frozen"), [(512, "135186803b278e16"), (8192, "6f1d5952a13e6079")])
def test_prompts(budget, frozen):
    long = [walk(rng := Random(kind), FACTS[kind](rng), pages) for kind in FACTS for pages in (3, 12)]
    contexts = [*(sample.context for sample in SAMPLES), *long]
    assert digest(build_prompt(each, budget, count_tokens).text for each in contexts) == frozen


def test_an_online_update(dry_run):
    examples = corrections()
    plan = online_train.Plan(
        examples[:4], SAMPLES[:2], older=[*examples[4:], SAMPLES[2]], rehearsal=SAMPLES, caution=0.5
    )
    online_train.run_update(NO_MODEL, AsText(), plan, Random(0))
    assert len({rate for _, rate, _ in dry_run}) > 10
    assert digest(dry_run) == "1eca5b9b892ea1d8"


def test_an_update_with_no_correction(dry_run):
    online_train.run_update(NO_MODEL, AsText(), online_train.Plan(own=[*range(7)], rehearsal=SAMPLES), Random(0))
    assert digest(dry_run) == "4283184933542b58"


def test_a_grpo_update(dry_run):
    grpo.train(NO_MODEL, AsText(), [*range(11)], iter(SAMPLES), Random(0), lambda: None)
    assert digest(dry_run) == "08eaad3afa0a478a"


def test_the_three_stages_of_the_warm_start(dry_run, store):
    sft_train.warm_start(NO_MODEL, store, 512, 2, lambda *_: None)
    rehearsal = sft_train.teach_hints(NO_MODEL, store, 512, lambda *_: None)[REHEARSAL_FILE]
    sft_train.teach_forms(NO_MODEL, store, rehearsal, 512, lambda *_: None)
    assert digest([dry_run, *map(as_text, unpack_rehearsal(rehearsal))]) == "c1e0be1a5b0e45a9"
