from collections import Counter
from dataclasses import replace
from itertools import islice
from random import Random
from types import SimpleNamespace

from backseat_shared.model.score import score
from backseat_shared.store.adapters import STARTER_FOLDER
from backseat_trainer.data.replay import shipped_rehearsal
from backseat_trainer.data.samples import Preparer
from backseat_trainer.engine.mining import KNOWN, Miner


def test_every_example_is_drawn_once_and_then_by_its_weight():
    draws = Miner(None, [9, 1, 0], Random(0)).draws()
    assert sorted(islice(draws, 3)) == [0, 1, 2]
    counts = Counter(islice(draws, 1000))
    assert 850 < counts[0] < 950 and not counts[2]
    assert [*Miner(None, [], Random(0)).draws()] == []


def test_a_step_joins_two_draws_that_have_something_to_teach_and_the_last_is_not_lost():
    lots = ["ab", "", "c", "d", "", "never drawn"]
    assert [*Miner(None, [1, 1], Random(0)).steps(lots, 5)] == [[], [], [*"abc"], [], ["d"]]
    assert [*Miner(None, [1], Random(0)).steps(lots, 3)] == [[*"ab"], [], ["c"]]


def test_a_known_example_comes_up_more_often_the_longer_it_has_gone_unchecked():
    miner = Miner(SimpleNamespace(gradient_window=None), [1, 1], Random(0))
    shares = []
    for checks in ([0, 1], [1] * 20):
        for index in checks:
            miner.unknown(index, [])
        shares.append(Counter(islice(miner.draws(), 1000))[0] / 1000)
    assert shares[0] < 0.7 and shares[1] > 0.8


def test_what_the_model_knows_takes_no_step_and_is_seldom_drawn(model):
    model.use(model.read_adapter(STARTER_FOLDER))
    prepare, samples = Preparer(model, 512), (each for each in shipped_rehearsal() if len(each.calls) > 1)
    sample = next(each for each in samples if score(model, prepare(each)).sum().exp() > KNOWN)
    known, wrong = prepare(sample), prepare(replace(sample, calls=sample.calls[::-1]))
    miner = Miner(model, [1, 1], Random(0))
    assert miner.unknown(0, [known]) == []
    (left,) = miner.unknown(1, [known, wrong])
    counts = Counter(islice(miner.draws(), 1000))
    assert left is wrong and 30 < counts[0] < 250

    anchors = iter([["first"], ["second"]])
    assert miner.lot(0, [known], anchors) == []
    left, anchor = miner.lot(1, [known, wrong], anchors)
    assert left is wrong and anchor == "first"
