from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backseat_trainer.engine.batch import Batch
from backseat_trainer.engine.fit import fit, hold_then_decay, shuffled_chunks, warm_up_then_decay
from backseat_trainer.engine.optimiser import Optimiser
from dry_training import NO_MODEL


def test_a_resumed_run_goes_on_in_the_schedule_and_an_empty_batch_takes_no_step(dry_run):
    done = []
    batches = [Batch(["a"]), Batch(), Batch(replayed=["b"])]
    losses = fit(Optimiser(NO_MODEL), batches, float, 5, lambda step, loss: done.append(step))
    assert (dry_run, done, len(losses)) == ([(["a"], 5, []), ([], 7, ["b"])], [6, 7, 8], 2)


def test_a_batch_is_drawn_only_after_the_step_before_it(dry_run):
    fit(Optimiser(NO_MODEL), (Batch([len(dry_run)]) for _ in range(3)), float)
    assert [batch for batch, _, _ in dry_run] == [[0], [1], [2]]


def test_the_schedules_rise_hold_and_fall():
    assert [*map(hold_then_decay(2, 4), range(4))] == [2, 2, 2, 1]
    assert [*map(warm_up_then_decay(10, 4, 10), (0, 1, 3, 9))] == pytest.approx([2.5, 5, 7, 1])


@given(st.integers(0, 30), st.integers(1, 8), st.integers(0, 3))
def test_each_pass_takes_every_item_once(items, size, passes):
    chunks = [*shuffled_chunks(range(items), size, passes, Random(0))]
    assert sorted(item for chunk in chunks for item in chunk) == sorted([*range(items)] * passes)
    assert all(0 < len(chunk) <= size for chunk in chunks)
