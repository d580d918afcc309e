"""The benchmark's own judgement of right and wrong, and that it resumes."""

import pytest

from backseat_backend.wording import describe
from backseat_shared.prompt.compact import format_reply
from scripts.benchmarks.corrections.bench import Record, bench_in
from scripts.benchmarks.corrections.preferences import EXEMPT, preferences
from scripts.benchmarks.corrections.user import is_right
from support import ScriptedPolicy, store_episode


@pytest.mark.parametrize("preference", preferences(3), ids=lambda each: each.name)
def test_no_trial_has_a_task_that_is_taught_and_only_the_wanted_steps_pass(preference):
    trials = preference.trials(3)
    assert not {case.task for case in trials} & {preference.teaching(3, number).task for number in range(-8, 40)}
    lines = [*map(describe, trials[-1].steps)]
    assert is_right(lines, trials[-1].steps) and not is_right(["Click “Other”", *lines], trials[-1].steps)


@pytest.mark.slow
async def test_the_wanted_steps_send_the_wanted_form_and_a_run_resumes_from_its_last_finished_unit(model, tmp_path):
    async def finished():
        for case in (each.trials(3)[number] for each in preferences(3) for number in (0, EXEMPT)):
            await bench.open(case)
            await bench.unattended(case.task, lambda: True, policy=ScriptedPolicy(format_reply(case.steps)))
            assert bench.site.posted == [case.posted]
        return store_episode(bench.store, "Kept", None)[0].task

    async with bench_in(Record(tmp_path), model) as bench:
        await bench.once("unit", finished)
        store_episode(bench.store, "Cut short", None)
    bench.store.engine.dispose()
    async with bench_in(Record(tmp_path), model) as bench:
        assert [each.task for each in bench.store.episodes()] == [await bench.once("unit", None)] == ["Kept"]
