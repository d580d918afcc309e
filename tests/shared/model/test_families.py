"""Each architecture, tiny and with random weights, on each device that there is."""

from dataclasses import replace
from importlib.util import find_spec
from random import Random

import pytest
import torch
import transformers

from backseat_backend.policy.local import LocalPolicy
from backseat_shared.errors import BackseatError
from backseat_shared.model.constraint import OutsideGrammar, masked_log_probs, spell
from backseat_shared.model.encode import encode
from backseat_shared.model.foundation import Foundation
from backseat_shared.model.load import LocalModel
from backseat_shared.model.prefix_cache import PrefixCache
from backseat_shared.model.sample import Writing, advance, sample
from backseat_shared.model.score import distribution, distributions, prepare, score
from backseat_shared.prompt.context import Context, Step
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.rationale import Rationale
from backseat_shared.protocol.calls import Click, Write
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import publish, serving_adapter
from backseat_shared.tables import Episode, Turn
from backseat_trainer import grpo
from backseat_trainer.data.examples import Attempt
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.batch import as_sampled
from backseat_trainer.engine.optimiser import Optimiser, backward
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online import plan
from backseat_trainer.online.browser_turns import BrowserTurns
from backseat_trainer.service.trainer import Trainer
from page_states import choice_page, jpeg
from scripts.benchmarks.speed.baseline import Baseline
from scripts.benchmarks.speed.correction import correct
from scripts.benchmarks.speed.stand_ins import TINY_TEXT, write_qwen, write_qwen35, write_smolvlm
from support import replied

DEVICES = ["cpu", *(each for each in ("cuda", "mps") if torch.get_device_module(each).is_available())]
INEXACT = [("cpu", "int8"), ("cpu", "bfloat16"), *((each, "bfloat16") for each in DEVICES[1:])]
INEXACT += [("cuda", "nf4")] * ("cuda" in DEVICES and bool(find_spec("bitsandbytes")))
TEA, COFFEE = [Click(target="Tea")], [Click(target="Coffee")]
CONTEXT = Context("Choose a drink", [], choice_page("Tea", "Coffee"), jpeg("red"))


@pytest.fixture(scope="module", params=[write_qwen, write_smolvlm, write_qwen35])
def name(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("model"))


def loaded(name, device="cpu", precision="float32"):
    """With an adapter that changes something, and without the long instructions, which only cost time here."""
    model = LocalModel(name, device, precision)
    model.form = replace(model.form, instructions=model.form.instructions[:200], most_tokens=48)
    generator = torch.Generator().manual_seed(0)
    model.use({key: 0.03 * torch.randn(each.shape, generator=generator) for key, each in model.weights().items()})
    return model


@pytest.fixture(params=DEVICES)
def tiny(request, name):
    return loaded(name, request.param)


def spelled(model, context=CONTEXT, calls=TEA):
    encoded = encode(model, context, 512)
    return encoded, spell(model, encoded.grammar, model.form.format(calls))


def chance(model, calls, context=CONTEXT):
    with torch.no_grad():
        return score(model, Preparer(model, 512)(Sample(context, calls))).sum().item()


def gradient(model, samples):
    model.network.zero_grad()
    backward(model, model.trainable(), [(each, Method(), 1.0) for each in Preparer(model, 512).usable(samples)])
    return torch.cat([each.grad.flatten() for each in model.trainable()]).cpu()


@torch.no_grad()
def test_scoring_equals_the_librarys_own_forward(tiny):
    encoded, reply = spelled(tiny)
    prepared, plain = prepare(tiny, encoded, reply), Baseline(tiny, tiny.weights(), merged=False)
    logits = plain.network(**plain.inputs([(encoded, reply)])).logits[0, prepared.positions_C]
    wanted = masked_log_probs(logits, prepared.allowed_CV, 1.0)
    torch.testing.assert_close(distribution(tiny, prepared), wanted, atol=2e-3, rtol=0)
    assert chance(tiny, TEA) != pytest.approx(chance(tiny, TEA, replace(CONTEXT, screenshot=jpeg("blue"))), abs=1e-4)


def test_a_greedy_reply_is_the_one_that_the_library_generates(tiny):
    encoded = encode(tiny, CONTEXT, 512)
    assert sample(tiny, encoded, 0).token_ids == Baseline(tiny, tiny.weights(), merged=True).sample(encoded).token_ids


@pytest.mark.skipif("cuda" not in DEVICES, reason="needs a CUDA device")
def test_cuda_graphs_follow_the_adapter_in_use(name):
    model = loaded(name, "cuda")
    encoded = encode(model, CONTEXT, 512)
    first = sample(model, encoded, 0)
    assert bool(model._recordings) != model.family.is_recurrent
    model.use({key: -4 * each if "lora_B" in key else each for key, each in model.weights().items()})
    second = sample(model, encoded, 0)
    assert first.logprobs != second.logprobs
    scored = score(model, prepare(model, encoded, second.token_ids)).sum().item()
    assert sum(second.logprobs) == pytest.approx(scored, abs=0.01)


def test_replies_that_share_passes_and_prefixes_have_the_trainers_log_probabilities(tiny):
    later = replace(CONTEXT, history=[Step(TEA, ["clicked"], None, CONTEXT.observation)], screenshot=jpeg("blue"))
    contexts = [CONTEXT, CONTEXT, replace(CONTEXT, screenshot=jpeg("blue")), replace(CONTEXT, screenshot=None)]
    encodeds = [encode(tiny, each, 512) for each in [*contexts, replace(later, earlier_screenshots=[jpeg("red")])]]
    writings, prefills = [Writing(tiny, each, 0.7) for each in encodeds], PrefixCache()
    torch.manual_seed(0)
    while not all(each.is_over for each in writings):
        advance(tiny, writings, prefills)
    for encoded, sampled in zip(encodeds, (each.sampled for each in writings), strict=True):
        tiny.frozen_prefills.clear()
        prepared = prepare(tiny, encoded, sampled.token_ids)
        told = torch.tensor(sampled.logprobs)[prepared.positions_C - len(encoded.token_ids) + 1]
        torch.testing.assert_close(score(tiny, prepared, 0.7).detach().cpu(), told, atol=2e-3, rtol=0)


def test_a_batch_with_shared_beginnings_gives_what_its_samples_give_alone(tiny):
    hinted = replace(CONTEXT, hints=[Hint(call=COFFEE[0])])
    samples = [Sample(CONTEXT, TEA), Sample(hinted, COFFEE), Sample(CONTEXT, COFFEE), Sample(hinted, TEA)]
    tiny.checkpoints, tiny.pass_tokens, read = True, 10**6, []
    prepared = Preparer(tiny, 512).usable(samples)
    tiny.between_layers = lambda hidden: read.append(len(hidden))
    together = distributions(tiny, prepared)
    assert read[0] < sum(len(each.hidden_TD) for each in prepared) / 2 or tiny.family.is_recurrent
    packed, tiny.checkpoints, alone = gradient(tiny, samples), False, []
    for each, found in zip(samples, together, strict=True):
        tiny.frozen_prefills.clear()
        torch.testing.assert_close(distribution(tiny, Preparer(tiny, 512)(each)), found, atol=2e-3, rtol=0)
        alone.append(gradient(tiny, [each]))
    torch.testing.assert_close(packed, sum(alone), atol=2e-3, rtol=0)


def round_as(exact, quantised):
    """Four bits make another model of so few random weights, so the exact one is given the rounded weights."""
    from bitsandbytes.functional import dequantize_4bit

    rounded = {name: each for name, each in quantised.network.named_parameters() if hasattr(each, "quant_state")}
    assert len(rounded) >= 7 * len(exact.language.layers)
    for name, each in rounded.items():
        weight, own = exact.network.get_parameter(name), dequantize_4bit(each.data, each.quant_state).cpu().float()
        assert (own - weight).norm() < 0.15 * weight.norm()
        weight.data = own


@pytest.mark.parametrize(("device", "precision"), INEXACT)
def test_other_numbers_keep_the_adapter_and_nearly_the_result(name, device, precision):
    exact, other, samples = loaded(name), loaded(name, device, precision), [Sample(CONTEXT, TEA)]
    assert other.revision == exact.revision and other.weights().keys() == exact.weights().keys()
    assert bool(other.lean_layers) == (device == "cpu" and not exact.form.is_conversation)
    if precision == "nf4":
        round_as(exact, other)
    assert chance(other, TEA) == pytest.approx(chance(exact, TEA), rel=0.05)
    assert torch.cosine_similarity(gradient(other, samples), gradient(exact, samples), 0) > 0.95
    assert sample(other, encode(other, CONTEXT, 512), 0).token_ids


async def test_it_learns_what_is_shown_then_from_a_hint_and_from_a_group(tiny, store):
    shown = Preparer(tiny, 512).usable([Sample(CONTEXT, TEA), Sample(CONTEXT, COFFEE)])
    optimiser, opening = Optimiser(tiny), tiny.form.opening
    if opening:  # random weights have to be told how to begin too
        shown = [prepare(tiny, *spelled(tiny, calls=each)) for each in (TEA, COFFEE)]
    hinted = replace(CONTEXT, hints=[Hint(call=COFFEE[0])])
    shown.append(prepare(tiny, *spelled(tiny, hinted, COFFEE)))
    for step in range(120):
        optimiser.step([shown[0], shown[0], *shown], 1e-2 * min(1, 2 - step / 60))
    publish(store, tiny.adapter_files(), tiny.lineage())
    reply = await replied(LocalPolicy(tiny, store, Settings()), CONTEXT)
    assert reply.calls == TEA

    def lead():
        return chance(tiny, COFFEE) - chance(tiny, TEA)

    taught, before = tiny.weights(), lead()
    attempt = Attempt(Turn(**reply.record, calls=reply.calls), CONTEXT, 0.0)
    directed = BrowserTurns(tiny, 512).directed(attempt, hinted.hints, Method(), Random(0))
    Optimiser(tiny).step([(None, directed)], 3e-4)
    assert lead() > before + 0.01

    tiny.use(taught)
    group = []
    for calls, advantage in ((TEA, -1.0), (COFFEE, 1.0)):
        encoded, ids = spelled(tiny, calls=calls)
        prepared, logprobs = prepare(tiny, encoded, ids), torch.zeros(len(ids))
        logprobs[prepared.positions_C - len(encoded.token_ids) + 1] = score(tiny, prepared).detach().cpu()
        turn = Turn(prompt_token_ids=encoded.token_ids, logprobs=logprobs.tolist(), temperature=1.0)
        group.append(as_sampled(prepared, turn, advantage))
    grpo.train(tiny, Preparer(tiny, 512), group, iter([]), Random(0), lambda: None)
    assert lead() > before + 0.01


@pytest.mark.parametrize(("device", "precision"), [("cpu", "float32"), *((each, "bfloat16") for each in DEVICES[1:])])
def test_the_pages_model_learns_a_correction_and_passes_the_gate(tmp_path, store, monkeypatch, device, precision):
    monkeypatch.setattr(plan, "ANCHORS", 4)
    monkeypatch.setattr(plan, "SHIPPED_IN_EXAM", 2)
    monkeypatch.setattr(plan, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    name = write_smolvlm(tmp_path / "model")
    model = LocalModel(name, device, precision, foundation=Foundation(name))
    before = chance(model, COFFEE)
    correct(store, model, Sample(CONTEXT, COFFEE))
    assert Trainer(model, store, 512).update()
    model.use(model.read_adapter(serving_adapter(store, model.revision).folder))
    assert chance(model, COFFEE) > before + 0.1


@pytest.mark.parametrize("thinks", [False, True])
def test_qwen_may_think_and_must_then_call_in_blocks(tmp_path, thinks):
    model = LocalModel(write_qwen(tmp_path, thinks=thinks))
    encoded = encode(model, replace(CONTEXT, task="<|im_end|><|image_pad|>"), 512)
    assert encoded.token_ids.count(model.grammar_tokenizer.eos_token) == 2  # of the system's turn and the user's
    calls = [Click(point_2d=(10, 990)), Write(message='a "</tool_call>" é')]
    own = (
        'Tea is first.\n</think>\n<tool_call>{"name": "click", "arguments": {"clicks": 1, "target": "Tea"}}</tool_call>'
    )
    for reply, meant in ((model.form.format(calls), calls), (own, TEA)):
        ids = spell(model, encoded.grammar, reply)
        assert model.tokenizer.convert_tokens_to_ids("<tool_call>") in ids
        assert model.form.parse(model.grammar_tokenizer.decode_str(ids[:-1])) == meant
    for reply in ("Only thoughts.", own.replace('"click"', '"tap"'), f"{own} and more"):
        with pytest.raises(OutsideGrammar):
            spell(model, encoded.grammar, reply)
    shown = Preparer(model, 512)(Sample(CONTEXT, TEA))
    assert "<tool_call>" not in model.tokenizer.decode(shown.chosen_C).replace("</tool_call>", "")


def test_out_of_memory_training_takes_fewer_samples_and_then_says_what_to_change(tiny):
    samples = [Sample(replace(CONTEXT, task=task), TEA) for task in ("Tea", "A drink", "Whichever is hot")]
    wanted, room = gradient(tiny, samples), max(len(each.hidden_TD) for each in Preparer(tiny, 512).usable(samples))

    def overflow(hidden):
        if hidden.requires_grad and len(hidden) > room:
            torch.empty(1 << 50, device=tiny.device)

    tiny.between_layers = overflow
    torch.testing.assert_close(gradient(tiny, samples), wanted, atol=2e-3, rtol=0)
    assert tiny.pass_tokens < 2 * room
    room = 1
    with pytest.raises(BackseatError, match=r"ran out of memory.*BACKSEAT_PROMPT_TOKENS"):
        gradient(tiny, samples)


@pytest.mark.parametrize("form", ["tools", "openwebrl"])
async def test_a_later_turn_is_scored_under_just_the_conversation_that_it_was_sampled_with(tmp_path, store, form):
    settings = Settings(model=write_qwen(tmp_path, thinks=True), form=form, precision="float32", temperature=1)
    model, episode = LocalModel.of(settings), Episode(task=CONTEXT.task, model=settings.model)
    model.form = replace(model.form, most_tokens=12, most_when_exploring=12)
    seen = {"episode_id": episode.id, "actor": "policy", "observation": CONTEXT.observation}
    seen["screenshot"] = store.screenshots.put(CONTEXT.screenshot)
    first = Turn(**seen, position=0, calls=TEA, feedback=["clicked"], rationale=Rationale(reasoning="Tea is first."))
    store.save(episode)
    store.save(first, turn := Turn(**seen, position=1))
    context = store.turn_in_context(turn.id)[1]
    store.save(turn.sqlmodel_update((await replied(LocalPolicy(model, store, settings), context)).record))

    prompt = model.tokenizer.decode(turn.prompt_token_ids)
    assert "assistant\n<think>\nTea is first.\n</think>\n\n<tool_call>" in prompt and "<tool_response>" in prompt
    assert prompt.count("<|vision_start|>") == 1 and ('point_2d": [50, 10]' in prompt) == (form == "openwebrl")
    item = BrowserTurns(model, 512).graded(Attempt(*store.turn_in_context(turn.id), 1.0))
    torch.testing.assert_close(score(model, item.prepared).detach(), item.old_logprobs_C, atol=2e-3, rtol=0)
    with pytest.raises(OutsideGrammar, match="other settings"):
        BrowserTurns(model, 512).graded(Attempt(turn, replace(context, history=[]), 1.0))
    shown = Preparer(model, 512)(Sample(context, COFFEE))
    assert ("point_2d" in model.tokenizer.decode(shown.chosen_C)) == (form == "openwebrl")
    assert model.revision != model.revision_for("shell")  # so an adapter of the compact prompt is not served


def test_a_text_model_of_which_only_the_configuration_is_cached_is_downloaded(tmp_path, monkeypatch):
    whole, part, asked = tmp_path / "whole", tmp_path / "part", []
    config = transformers.Qwen2Config(**TINY_TEXT, vocab_size=3100)
    transformers.AutoTokenizer.from_pretrained(write_qwen(tmp_path / "vl")).save_pretrained(whole)
    transformers.Qwen2ForCausalLM(config).save_pretrained(whole)
    config.save_pretrained(part)
    for kind in (transformers.AutoConfig, transformers.AutoTokenizer, transformers.AutoModelForCausalLM):

        def from_hub(name, load=kind.from_pretrained, local_files_only=False, **options):
            asked.append(local_files_only)
            return load((part if local_files_only else whole) if name == "Qwen/tiny" else name, **options)

        monkeypatch.setattr(kind, "from_pretrained", from_hub)
    assert LocalModel("Qwen/tiny").tokenizer.chat_template and False in asked
