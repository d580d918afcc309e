"""What makes the model quick, and must change nothing else."""

import os
import subprocess
import sys
from dataclasses import replace
from string import ascii_letters

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from backseat_shared.errors import BackseatError
from backseat_shared.model import precision
from backseat_shared.model.attention import BLOCK, attend_in_blocks
from backseat_shared.model.cache import BoundedCache
from backseat_shared.model.constraint import Constraint
from backseat_shared.model.encode import encode, encode_text
from backseat_shared.model.fused_llama import FusedLayer
from backseat_shared.model.int8 import MOST_FOR_FBGEMM, Int8Linear
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import sample
from backseat_shared.model.score import distribution, score
from backseat_shared.model.speculative import guess
from backseat_shared.settings import CPU_MODEL
from backseat_shared.store.adapters import STARTER_FOLDER
from backseat_trainer.data.replay import HELD_OUT_FILE, shipped_rehearsal
from backseat_trainer.data.samples import Preparer
from backseat_trainer.engine.preempt import make_preemptible

SAMPLES = [each for each in shipped_rehearsal(HELD_OUT_FILE) if len(each.calls) > 1][:3]
CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif("int8" not in precision.cpu_seconds(), reason="this torch has no int8 kernel")


def with_starter(model):
    model.use(model.read_adapter(STARTER_FOLDER))
    return model


def gradient(model, prepared):
    return torch.cat([each.flatten() for each in torch.autograd.grad(score(model, prepared).sum(), model.trainable())])


def test_the_lean_layer_gives_the_librarys_log_probabilities_and_gradient(model):
    lean = with_starter(LocalModel(CPU_MODEL))
    lean.lean_layers = [FusedLayer(each, lambda w: lambda rows: rows @ w.T) for each in lean.language.layers]
    pairs = [(each, Preparer(each, 512)(SAMPLES[0])) for each in (lean, with_starter(model))]
    torch.testing.assert_close(*(distribution(*pair) for pair in pairs), atol=2e-3, rtol=0)
    assert torch.cosine_similarity(*(gradient(*pair) for pair in pairs), 0) > 0.9999


@needs_int8
@pytest.mark.slow
def test_in_int8_the_starter_replies_and_learns_as_in_float32_and_the_trainer_agrees(model):
    quick = with_starter(LocalModel(CPU_MODEL, precision="int8"))
    for each in SAMPLES:
        ours, exact = (sample(one, encode(one, each.context, 512), 0) for one in (quick, with_starter(model)))
        assert ours.token_ids == exact.token_ids
        assert sum(ours.logprobs) == pytest.approx(sum(exact.logprobs), abs=0.15)
        assert sum(ours.logprobs) == pytest.approx(score(quick, Preparer(quick, 512)(each)).sum().item(), abs=0.15)
    unlikely = replace(SAMPLES[0], calls=SAMPLES[0].calls[::-1])
    assert torch.cosine_similarity(*(gradient(one, Preparer(one, 512)(unlikely)) for one in (quick, model)), 0) > 0.95

    stops = []
    make_preemptible(quick, lambda: stops.append(1))
    gradient(quick, Preparer(quick, 512)(shipped_rehearsal()[0]))
    assert len(stops) == 12 + 30 + 10  # the vision tower, the language layers, and back through the adapted ones


def test_guesses_and_forced_tokens_save_most_passes(model, monkeypatch):
    layers = []
    monkeypatch.setattr(with_starter(model), "between_layers", layers.append)
    tokens = sum(len(sample(model, encode(model, each.context, 512), 0).token_ids) for each in SAMPLES)
    assert len(layers) / 30 < tokens / 2


def test_a_draft_skips_a_forms_fields_though_the_prompt_has_their_values(model):
    grammar = 'start: "Town:" ANSWER "\\nLid:" ANSWER "\\nsend"\nANSWER: " -" | " on"'
    prompt, opening, stock = (encode_text(model, each) for each in ("Town: on\nLid: on\n", "Town:", ": -\n"))
    constraint = Constraint(model, grammar)
    for token in opening:
        constraint.take(token)
    drafts = (guess(constraint, prompt + opening, model.grammar_tokenizer.eos_token, each) for each in (stock, ()))
    assert [*map(model.tokenizer.decode, drafts)] == [" -\nLid: -\nsend", " on\nLid: on\nsend"]


def test_a_draft_goes_on_for_longer_the_more_of_the_prompt_has_been_copied(model):
    prompt = encode_text(model, " ".join(ascii_letters))
    free, end = Constraint(model, "start: /[^\\n]+/"), model.grammar_tokenizer.eos_token
    none, short, long = (guess(free, [*prompt, *prompt[:copied]], end) for copied in (0, 1, 8))
    assert not none and 0 < len(short) < len(long) and long == prompt[8 : 8 + len(long)]


def test_the_frozen_layers_read_only_what_is_new_in_a_sample(model, monkeypatch):
    first, read = SAMPLES[1], []
    model.frozen_prefills.clear()
    monkeypatch.setattr(model, "between_layers", lambda hidden: read.append(len(hidden)))
    whole = len(Preparer(model, 512)(first).hidden_TD)
    Preparer(model, 512)(first)
    Preparer(model, 512)(replace(first, calls=first.calls[::-1]))
    assert read[0] == whole and len(read) == 2 * model.frozen_layers and read[-1] < 30


@needs_int8
@given(st.integers(0, 2**31), st.integers(1, 9), st.sampled_from([7, 64, 192]), st.floats(-20, 20), st.booleans())
def test_an_int8_product_is_close_for_each_token_whatever_the_scale_of_the_others(seed, tokens, width, power, mixes):
    generator = torch.Generator().manual_seed(seed)
    weight, rows = torch.randn(40, width, generator=generator), torch.randn(tokens, width, generator=generator)
    rows[0] *= 2**power
    layer, right = Int8Linear(weight, None, mixes), rows @ weight.T
    assert ((layer(rows) - right).norm(dim=1) < 0.05 * right.norm(dim=1)).all()
    assert not layer(torch.cat([rows, torch.zeros(1, width)]))[-1].any()


@needs_int8
def test_a_tokens_int8_product_is_the_same_in_a_short_pass_and_a_long_one(monkeypatch):
    monkeypatch.setattr(Int8Linear, "keeps_second_copy", True)
    torch.manual_seed(0)
    layer, rows = Int8Linear(torch.randn(40, 128), torch.randn(40), True), torch.randn(MOST_FOR_FBGEMM + 1, 128)
    assert (layer(rows[:3]) - layer(rows)[:3]).norm() < 0.002 * layer(rows[:3]).norm()


@settings(max_examples=25)
@given(st.integers(1, 2 * BLOCK + 9), st.integers(0, 70), st.integers(1, 3), st.booleans(), st.booleans())
def test_attention_by_blocks_has_the_librarys_output_and_gradient(tokens, cached, sharing, is_causal, is_rough):
    dtype, error = (torch.bfloat16, 0.05) if is_rough else (torch.float32, 1e-5)
    torch.manual_seed(tokens)
    shapes = [(2 * sharing, tokens), (2, cached + tokens), (2, cached + tokens)]
    queries, keys, values = inputs = [torch.randn(1, *each, 16, requires_grad=True) for each in shapes]
    mask = torch.ones(tokens, cached + tokens, dtype=torch.bool).tril(cached) if is_causal else None
    exact = torch.nn.functional.scaled_dot_product_attention(*inputs, mask, enable_gqa=True).transpose(1, 2)
    ours, along = (
        attend_in_blocks(queries, keys.to(dtype), values.to(dtype), 0.25, is_causal),
        torch.randn_like(exact),
    )
    torch.testing.assert_close(ours, exact, atol=error, rtol=0)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, inputs, along) for each in (ours, exact)), atol=2 * error, rtol=error / 2.5
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 12)), min_size=1))
def test_a_cache_keeps_the_newest_that_fit(entries):
    kept = BoundedCache(10)
    for key, size in entries:
        kept.put(key, size, size)
    newest = [*dict.fromkeys(key for key, _ in reversed(entries))]
    held = [*kept.keys()][::-1]
    assert held and held == newest[: len(held)] and kept.bytes == sum(map(kept.get, held))
    assert kept.bytes <= 10 or len(held) == 1


@pytest.mark.parametrize(
    ("times", "bears_int8", "chosen"),
    [
        ({"float32": 3, "bfloat16": 12, "int8": 1}, True, "int8"),
        ({"float32": 3, "bfloat16": 12, "int8": 1}, False, "float32"),
        ({"float32": 3, "bfloat16": 1.1, "int8": 1}, True, "int8"),
        ({"float32": 3, "bfloat16": 1.1, "int8": 1}, False, "bfloat16"),
        ({"float32": 3, "bfloat16": 2.8}, True, "float32"),
    ],
)
def test_a_less_exact_precision_must_be_clearly_faster(monkeypatch, times, bears_int8, chosen):
    monkeypatch.setattr(precision, "cpu_seconds", lambda: times)
    assert precision.precision_of("auto", CPU, bears_int8) == chosen


@pytest.mark.parametrize(("seconds", "is_widened"), [(18, True), (1, False)])
def test_a_bfloat16_network_multiplies_in_float32_where_that_is_faster(monkeypatch, seconds, is_widened):
    torch.manual_seed(0)
    network, rows = torch.nn.Sequential(torch.nn.Linear(2048, 600)).bfloat16(), torch.randn(2, 3, 2048).bfloat16()
    expected, layer = network(rows), network[0]
    monkeypatch.setattr(precision, "cpu_seconds", lambda: {"float32": 3, "bfloat16": seconds})
    precision._widen_if_faster(network)
    assert (network[0] is not layer) == is_widened
    torch.testing.assert_close(network(rows), expected, atol=0.02, rtol=0.02)


def test_the_processor_is_measured_once_and_again_only_if_that_record_is_damaged(monkeypatch, tmp_path):
    answers, start = iter([{"float32": 3.0, "int8": 1.0}, {"float32": 5.0}]), precision.cpu_seconds.__wrapped__
    monkeypatch.setattr(precision, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(precision, "_measure_cpu", lambda: next(answers))
    assert start() == start() == {"float32": 3, "int8": 1}
    next((tmp_path / "cache").glob("*.json")).write_text('{"float32"')
    assert start() == start() == {"float32": 5}


@pytest.mark.parametrize("setting", ["int8", "nf4"])
def test_a_precision_that_the_machine_lacks_is_named(monkeypatch, setting):
    monkeypatch.setattr(precision, "cpu_seconds", lambda: {"float32": 1})
    with pytest.raises(BackseatError, match=f"{setting} needs"):
        precision.precision_of(setting, CPU, True)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere torch has another OpenMP")
def test_torchs_threads_do_not_spin_for_long_in_the_backend():
    variables = {name: each for name, each in os.environ.items() if "OMP_" not in name} | {"OMP_DISPLAY_ENV": "verbose"}
    command = [sys.executable, "-c", "import backseat_backend, torch"]
    assert "GOMP_SPINCOUNT = '1000'" in subprocess.run(command, env=variables, capture_output=True, text=True).stderr


@needs_int8
def test_the_backend_keeps_kernels_only_for_recent_shapes():
    script = """if True:
        import backseat_backend, torch
        from backseat_shared.model.int8 import Int8Linear
        layer = Int8Linear(torch.ones(64, 64), None)
        for tokens in [*range(100, 300), 290, 100]:
            layer(torch.ones(tokens, 64))
    """
    variables = {name: each for name, each in os.environ.items() if "CACHE_CAPACITY" not in name}
    variables["ONEDNN_VERBOSE"] = "profile_create"
    said = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    recent, old = [each for each in said.splitlines() if ",matmul," in each][-2:]
    assert "cache_hit" in recent and "cache_miss" in old
