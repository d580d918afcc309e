"""The default model with its shipped weights. `scripts/bench starter` measures how often it is right."""

import asyncio
import json
import re
from dataclasses import replace
from functools import partial
from random import Random

import pytest
import torch
from faker import Faker
from safetensors.torch import load_file

from backseat_backend.agent.loop import Job
from backseat_backend.cli import wiring
from backseat_backend.cli.data import export
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.policy import _dead_ends
from backseat_backend.policy.local import LocalPolicy
from backseat_backend.safety.guard import Guard
from backseat_backend.server.app import serving
from backseat_backend.signals.extractor import extract
from backseat_shared.lessons.dictation import dictated_in
from backseat_shared.model.constraint import spell
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import greedy_calls, sample
from backseat_shared.model.score import prepare, score
from backseat_shared.prompt.choosing.answers import Told
from backseat_shared.prompt.choosing.grammar import Dictation
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.steps import OBJECTED, Step
from backseat_shared.protocol.calls import Click, Write
from backseat_shared.protocol.status import CallStatus
from backseat_shared.settings import CPU_MODEL, PAGES_BASE, Settings
from backseat_shared.store import adapters
from backseat_shared.tables import Lineage
from backseat_trainer.data import samples
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine import whitening
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online import plan, train
from backseat_trainer.online.browser_turns import BrowserTurns
from backseat_trainer.service.trainer import Trainer
from support import choice_page, element, observation, store_correction, store_episode

CLUB = """<!doctype html><title>Rowing club</title>
<nav><a href=/>Home</a> <a href=/boats>Boats</a> <form action=/find><input name=q aria-label=Search></form></nav>
<h1>Join us</h1><form method=post action=/thanks>
<p><label>Name <input name=name></label><p><label>Phone <input name=phone></label>
<p><label>Email <input name=email></label><p><button>Sign up</button></form>"""
JOIN = "sign up Ana Silva, her email is ana@example.org"
PAGE = choice_page("Small", "Large")
CONTEXT = Context("Order a coffee", [], PAGE, None)


@pytest.fixture(scope="module")
def model():
    return LocalModel.of(Settings())


def test_its_weights_are_under_30_mb():
    files = (each for each in adapters.FOUNDATION_FOLDER.parent.rglob("*") if each.is_file())
    assert 1_000_000 < sum(each.stat().st_size for each in files) < 30_000_000


async def test_it_fills_in_a_form_from_plain_words_and_unattended_sends_none_that_it_is_unsure_of(model, store):
    policy = LocalPolicy(model, store, Settings(least_confidence=0))
    with local_site() as site:
        site.put("/thanks", "<!doctype html><title>Thank you</title><p>Welcome to the club.")
        async with (
            serving(store, policy) as server,
            paired_browser(server, headless=True, chromium=Settings().chromium) as browser,
        ):

            async def run(policy):
                await browser.open(site.put("/", CLUB))
                job = Job(JOIN, 3, guard=Guard.unattended(site.origin), heeds_confidence=True)
                return (await asyncio.wait_for(browser.connection.start(job, policy).finished, 300)).episode

            unsure = await run(LocalPolicy(model, store, Settings(least_confidence=1)))
            assert "not sure" in unsure.error and not site.posted
            assert (await run(policy)).status == "done"
    assert [{name: each for name, each in form.items() if each} for form in site.posted] == [
        {"name": "Ana Silva", "email": "ana@example.org"}
    ]


def test_the_trainer_scores_a_sampled_reply_as_the_sampler_did(model):
    model.use(model.read_adapter(adapters.starter(model.revision).folder))
    torch.manual_seed(0)
    sampled = sample(model, encoded := encode(model, CONTEXT, 512), 1.5)
    scored = score(model, prepare(model, encoded, sampled.token_ids), 1.5).sum().item()
    assert scored < -0.3 and scored == pytest.approx(sum(sampled.logprobs), abs=0.25)


def test_a_long_reply_weighs_as_much_as_all_its_choices(model):
    page = observation(*(element(name, "textbox", states=["editable"], form=0) for name in "AB"), element("Go", form=0))
    prepared = Preparer(model, 512)(Sample(Context("Send it", [], page, None), [Click(target="Go")]))
    expected = -score(model, prepared).sum().item()
    assert len(prepared.chosen_C) > 2 and Optimiser(model).step([prepared], 0) == pytest.approx(expected, rel=0.01)


def test_it_learns_on_the_prompt_that_it_is_served_even_if_that_omits_the_control(model):
    context = Context("Carry on", [], observation(*(element(f"Chapter {n}", "link") for n in range(120))), None)
    served = encode(model, context, 512)
    assert "Chapter 119" not in served.prompt.text
    assert (
        Preparer(model, 512)._tokenise(Sample(context, [Click(target="Chapter 119")]))[0].token_ids == served.token_ids
    )


def test_only_shipped_samples_are_cached_on_disk_and_a_damaged_one_is_computed_again(model, tmp_path, monkeypatch):
    shipped, users = (Sample(CONTEXT, [Click(target=each)]) for each in ("Small", "Large"))
    start = partial(Preparer, model, 512, kept=[shipped], kept_folder=tmp_path)
    model.frozen_prefills.clear()  # going on from a cached prefix rounds differently on some processors
    first, _ = start().usable([shipped, users])
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:100])
    model.frozen_prefills.clear()
    assert start()(shipped).hidden_TD.equal(first.hidden_TD)
    monkeypatch.delattr(samples, "prepare_shown")
    assert start()(shipped).hidden_TD.equal(first.hidden_TD)


def test_each_adapters_input_is_whitened_and_measured_once_under_the_starter(model, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "ANCHORS", 3)
    monkeypatch.setattr(whitening, "DIRECTIONS", 4)
    monkeypatch.setattr(plan, "_shipped_folder", lambda *_: tmp_path)
    model.use(untrained := model.read_adapter(None))
    measured = plan.Planner(model, 512, Method(), lambda: None).whiteners
    torch.testing.assert_close(model.weights(), untrained)
    assert {*measured} == {name for name, _ in model.network.named_parameters() if "lora_A" in name}

    monkeypatch.delattr(plan.Starter, "whiteners")
    kept = plan.Planner(model, 512, Method(), lambda: None).whiteners
    assert all(each.scales_D.equal(kept[name].scales_D) for name, each in measured.items())

    model.use(model.read_adapter(adapters.starter(model.revision).folder))
    wanted = Preparer(model, 512)(Sample(CONTEXT, [Click(target="Large")]))
    before = Optimiser(model, whiteners=kept).step([wanted], 3e-4)
    assert -score(model, wanted).sum() < before - 0.1


@pytest.mark.slow
async def test_a_correction_that_the_old_default_had_learned_is_learned_again(model, store, monkeypatch, capsys):
    monkeypatch.setattr(train, "GENERIC_STEPS", 8)
    monkeypatch.setattr(plan, "ANCHORS", 4)
    monkeypatch.setattr(plan, "SHIPPED_IN_EXAM", 2)
    monkeypatch.setattr(wiring, "load_model", lambda _settings: model)
    turn = store_correction(store, 'click("Large")', PAGE)
    old = Lineage.model_validate_json((adapters.STARTER_FOLDER / adapters.LINEAGE_FILE).read_bytes())
    adapters.publish(store, {}, old.sqlmodel_update({"parent": "starter", "trained_on": [turn.id]}))

    policy = wiring.make_policy(Settings(), store)
    assert f"--model {CPU_MODEL}" in " ".join(capsys.readouterr().err.split())
    before = await (await policy.begin())(CONTEXT)
    assert Trainer(model, store, 512).update()
    after = await (await policy.begin())(CONTEXT)
    assert (before.record["adapter"], after.record["adapter"]) == ("starter", "v2")
    assert before.calls[0] != turn.calls[0] == after.calls[0]


@pytest.fixture
def planned(model, store, monkeypatch):
    """Plans an update from the starter on what is in the store."""
    monkeypatch.setattr(plan, "SHIPPED_IN_EXAM", 0)
    monkeypatch.setattr(plan, "ANCHORS", 4)
    monkeypatch.setattr(plan, "VARIED_IN_EXAM", 0)
    model.use(model.read_adapter(adapters.starter(model.revision).folder))

    def make():
        for episode in store.episodes():
            extract(store, episode)
        due, planner = Trainer(model, store, 512).schedule(), plan.Planner(model, 512, Method(), lambda: None)
        return planner.plan(due.experience, due.new, [], due.ancestry.recent, Random(0))

    return make


def test_the_teacher_labels_a_stored_page_where_the_lesson_applies_and_one_where_it_does_not_is_held(store, planned):
    def stored(task):
        return store_episode(store, task, choice_page("Large", "Medium", "Small"), ("unattended", "done()"))[1][0].id

    same_job, overruled, _unclear = map(stored, ['Order "tea"', 'Order "cocoa", Small', "Cancel my order"])
    store_episode(store, 'Order "coffee"', PAGE, ("corrected", 'click("Small")'), ("shown", 'click("Large")'))
    update, _, used = planned()
    assert [(each.context.task, each.calls[0].target) for each in update.allowed] == [('Order "tea"', "Large")]
    assert not update.allowed[0].context.hints and update.held
    assert {*used[1:]} == {same_job, overruled}


def test_on_anothers_turn_the_model_is_sampled_and_rewarded_for_agreeing(model, store, planned, monkeypatch):
    monkeypatch.setattr("backseat_trainer.online.agreement.GROUP_SIZE", 24)
    page = observation(element("North report", "link"), element("South report", "link"))
    _, (turn,) = store_episode(store, "Open a report", page, ("allowed", 'click("South report")'))
    update, _, used = planned()
    graded, directed = ([each for each in kind if each] for kind in zip(*update.own, strict=True))
    assert used == [turn.id] and len(directed) == 1
    assert {each.advantages_C.sum().sign().item() for each in graded} == {-1, 1}
    for each in graded:
        assert score(model, each.prepared).sum().item() == pytest.approx(each.old_logprobs_C.sum().item(), abs=0.25)


def test_a_turn_on_which_the_model_agrees_already_counts_as_learned_without_training(model, store, planned):
    page = observation(element("Home", "link"), element("Settings", "link"), element("Help", "link"))
    store_episode(store, "Open the settings", page, ("allowed", 'click("Settings")'))
    planned()
    before, trainer = model.weights(), Trainer(model, store, 512)
    assert trainer.update() and not Trainer(model, store, 512).schedule().has_work
    assert all(each.equal(before[name]) for name, each in model.weights().items())


async def test_after_a_bare_reject_it_proposes_something_else(model, store):
    page = observation(element("Settings", "link"), element("Profile", "link"), element("Help", "link"))
    context, respond = Context("Open the settings", [], page, None), await LocalPolicy(model, store, Settings()).begin()
    for _ in range(3):
        reply = await respond(context)
        assert reply.calls and reply.calls not in [each.calls for each in context.history]
        rejected = Step(reply.calls, [OBJECTED], None, page, [CallStatus.OBJECTED])
        asked, context = context, replace(context, history=[*context.history, rejected])
    scored = score(model, prepare(model, encode(model, asked, 512), reply.record["token_ids"])).sum().item()
    assert reply.is_sure is False and scored == pytest.approx(sum(reply.record["logprobs"]), abs=0.5)


async def test_it_tries_something_else_in_place_of_a_step_that_changed_nothing(model, store, monkeypatch):
    page, export = observation(element("Export"), element("Download", "link")), [Click(target="Export")]
    context = Context("Export the report as PDF", [Step(export, ["clicked; nothing changed"], None, page)], page, None)
    respond = await LocalPolicy(model, store, Settings(least_confidence=0)).begin()
    reply = await respond(context)
    assert reply.calls and reply.calls != export and reply.is_sure is False
    for too_mild in (1, 0.999):
        monkeypatch.setattr(_dead_ends, "PENALTY", too_mild)
        assert (await respond(context)).calls == export


SIGN_UP = observation(
    element("Boats", "link"),
    *(element(name, "textbox", states=["editable"], form=0) for name in ("Name", "Phone", "Berth")),
    element("Plan", "select", options=["Basic", "Family"], value="Basic", form=0),
    element("Sign up", form=0),
)


async def test_rejects_of_an_ending_lead_to_each_link_and_to_no_rare_call(model, store):
    page, respond = (
        observation(*(element(name, "link") for name in "ABC")),
        await LocalPolicy(model, store, Settings()).begin(),
    )
    history = [Step([Click(target="Save")], ["clicked"], observation=observation(element("Save")))]
    for _ in range(6):
        calls = (await respond(Context("click Save", history, page, None))).calls
        history.append(Step(calls, [OBJECTED] * len(calls), None, page))
    proposed = [call for each in history[1:] for call in each.calls]
    assert all(Click(target=name) in proposed for name in "ABC")
    assert {call.name for call in proposed} <= {"click", "done", "press_keys"}


async def test_after_a_reject_of_a_form_it_proposes_one_field_without_the_tokens_of_the_whole(model, store):
    context, respond = (
        Context("sign up Ana Silva", [], SIGN_UP, None),
        await LocalPolicy(model, store, Settings()).begin(),
    )
    whole = (await respond(context)).calls
    piece = await respond(replace(context, history=[Step(whole, [OBJECTED] * len(whole), None, SIGN_UP)]))
    assert len(whole) > 1 and [call.name for call in piece.calls] == ["write"] and "token_ids" not in piece.record


async def test_it_follows_every_part_of_a_remark_that_dictates_a_form(model, store):
    remark = 'Berth: "- (B 12)", mets 555 0101 dans Phone and the Plan is Family'
    history = [Step([Click(target="Boats")], [OBJECTED], None, SIGN_UP), Step(remark=remark)]
    reply = await (await LocalPolicy(model, store, Settings()).begin())(
        Context("look at the boats", history, SIGN_UP, None)
    )
    wanted = parse_reply('write("Phone", "555 0101")\nwrite("Berth", "- (B 12)")\nselect("Plan", "Family")')
    assert all(call in reply.calls for call in wanted) and reply.is_sure is False


@pytest.mark.parametrize(
    ("remark", "wanted"),
    [
        ('Berth "B 12", then open Boats', 'write("Berth", "B 12")\nclick("Boats")'),
        ("see http://shop.test/fees", 'goto_url("http://shop.test/fees")'),
    ],
)
async def test_it_ends_where_a_remark_says_and_does_not_send_the_form(model, store, remark, wanted):
    history = [Step([Click(target="Sign up")], [OBJECTED], None, SIGN_UP), Step(remark=remark)]
    respond = await LocalPolicy(model, store, Settings()).begin()
    calls = (await respond(Context("sign up", history, SIGN_UP, None))).calls
    assert calls[-len(parse_reply(wanted)) :] == parse_reply(wanted) and Click(target="Sign up") not in calls


async def test_it_presses_the_button_that_a_remark_names_in_place_of_ending(model, store):
    history = [Step(parse_reply("done()"), [OBJECTED], None, SIGN_UP), Step(remark="go with Sign up")]
    respond = await LocalPolicy(model, store, Settings()).begin()
    assert (await respond(Context("do nothing", history, SIGN_UP, None))).calls == [Click(target="Sign up")]


async def test_a_name_that_may_be_just_a_word_does_not_bind_a_model_that_has_another_idea(model, store):
    page = observation(element("Settings", "link"), element("Profile", "link"), element("Work", "link"))
    history = [Step([Click(target="Profile")], [OBJECTED], None, page), Step(remark="that won't do, get to work")]
    context, respond = (
        Context("Open the settings", history, page, None),
        await LocalPolicy(model, store, Settings()).begin(),
    )
    assert (
        dictated_in(context).then and (await respond(context)).record["grammar"] == encode(model, context, 512).grammar
    )


def test_a_dictated_value_need_not_have_fitted_into_the_prompt(model):
    context, dictation = Context("sign up", [], SIGN_UP, None), Dictation({"Berth": Told(words="- Quayside")}, True)
    assert (
        Write(target="Berth", message="Quayside") in greedy_calls(model, encode(model, context, 512, (), dictation))[0]
    )


def test_the_long_names_of_a_forms_boxes_do_not_use_up_the_reply(model, monkeypatch):
    monkeypatch.setattr(model, "form", replace(model.form, most_tokens=24))
    boxes = [element(f"Share {Random(n).getrandbits(128):x}", "checkbox", form=0) for n in range(2)]
    context = Context("Save", [], observation(*boxes, element("Save", form=0)), None)
    sampled = sample(model, encode(model, context, 512, (), Dictation({}, then=[Click(target="Save")])), 0)
    assert len(sampled.token_ids) > model.form.most_tokens and sampled.finished


def test_a_hint_helps_only_if_it_makes_the_right_reply_likelier(model):
    turns, right = BrowserTurns(model, 512), Sample(CONTEXT, parse_reply('click("Large")\nclick("Continue")'))
    assert turns.helps([Hint(call=Click(target="Large"))], right)
    assert not turns.helps([Hint(call=Click(target="Small"))], right)


def test_the_grammar_copes_with_a_long_text_to_copy_from(model):
    (fake := Faker()).seed_instance(0)
    page = observation(element("Search", "textbox", states=["editable"], form=0), element("Go", form=0))
    encoded = encode(model, Context(" ".join(fake.words(1200)) + " kettle", [], page, None), 512)
    reply = "click Go\n Search: kettle\nsend Go"
    assert model.tokenizer.decode(spell(model, encoded.grammar, reply)[:-1]) == reply


def test_an_export_adapts_every_layer_of_the_public_base(store, tmp_path):
    export(Settings(home=store.home), out := tmp_path / "out", "serving", [], [])
    config, names = json.loads((out / "adapter_config.json").read_text()), load_file(out / "adapter_model.safetensors")
    assert config["base_model_name_or_path"] == PAGES_BASE
    assert len({re.search(r"layers\.\d+", name)[0] for name in names}) == 32
    assert all(re.fullmatch(config["target_modules"], name.partition(".lora_")[0]) for name in names)


@pytest.mark.slow
def test_plain_peft_loads_the_export_and_gives_the_same_logits(store, tmp_path):
    from peft import PeftModel
    from transformers import AutoModelForImageTextToText

    export(Settings(home=store.home), out := tmp_path / "out", "serving", [], [])
    base = AutoModelForImageTextToText.from_pretrained(PAGES_BASE, dtype=torch.float32)
    theirs = PeftModel.from_pretrained(base, out)
    ours = LocalModel(Settings().model)
    ours.use(ours.read_adapter(adapters.starter().folder))
    ids = torch.tensor([encode(ours, CONTEXT, 512).token_ids])
    with torch.no_grad():
        torch.testing.assert_close(theirs(input_ids=ids).logits, ours.network(input_ids=ids).logits, atol=0.01, rtol=0)
