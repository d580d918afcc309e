"""The whole loop, with real Chromium, the real extension, real weights and the trainer in its own process."""

import json
from dataclasses import replace

import pytest

from backseat_backend.cli.demo import carry_out
from backseat_backend.demo.experiment import plan
from backseat_backend.harness.local_site import local_site
from backseat_backend.policy.local import LocalPolicy
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import learned_turn_ids
from backseat_shared.store.store import Store
from support import ROOT, backseat


@pytest.mark.slow
async def test_a_correction_by_mouse_changes_what_the_agent_does_on_fresh_pages(model, store):
    whole = plan(seed=1)
    not_first = [page for page in whole.tests if next(iter(page.labels)) != whole.preference]
    short = replace(whole, tests=not_first[:3], teaching=whole.teaching[:2], named=whole.named[:2])
    settings = Settings(home=store.home, model=model.name)

    result = await carry_out(short, settings, store, LocalPolicy(model, store, settings))

    # Training draws its variations at random, so one miss is allowed. `scripts/bench demo` measures the rates.
    assert result.before == 0 and result.after >= 2 and result.named_obeyed >= 1
    episodes = [store.turns(episode.id) for episode in store.episodes()]
    proposal, correction = episodes[3][:2]
    assert (proposal.outcome, correction.actor, correction.corrects) == ("corrected", "user", proposal.id)
    assert [call.target for call in correction.calls] == [short.teaching[0].labels[whole.preference]]
    assert correction.id in learned_turn_ids(store)
    assert {turn.adapter for turn in episodes[3] if turn.actor == "policy"} == {"starter"}
    for before, after in zip(episodes[:3], episodes[-5:-2], strict=True):
        assert (before[0].adapter, after[0].adapter) == ("starter", f"v{result.corrections}")
        assert before[0].prompt_token_ids == after[0].prompt_token_ids  # so only the weights can explain it


@pytest.mark.slow
def test_run_adds_an_item_to_todomvc_and_stores_the_episode(model, tmp_path):
    with local_site(ROOT / "extension/node_modules/todomvc/examples/vanillajs") as site:
        task = "Add 'buy milk' to the list"
        flags = "--headless", "--yes", "--json", "--model", model.name
        result = backseat(tmp_path, "run", task, "--url", site.origin, *flags)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert report["status"] == "done"

    store = Store(tmp_path)
    first, *_, last = store.turns(report["episode"])
    assert "buy milk" not in first.observation.text
    assert "buy milk" in last.observation.text.split("\n") and "1 item left" in last.observation.text
    assert [call.name for call in last.calls] == ["done"]
    assert first.adapter == "starter" and store.screenshots.get(first.next_screenshot)
    assert model.tokenizer.decode(first.token_ids, skip_special_tokens=True) == first.reply
    assert len(first.logprobs) == len(first.token_ids) and min(first.logprobs) < 0
