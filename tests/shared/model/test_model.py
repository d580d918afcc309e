"""With the real weights."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from backseat_backend.policy.base import stored_message
from backseat_shared.errors import BackseatError
from backseat_shared.model.constraint import OutsideGrammar, masked_log_probs, spell
from backseat_shared.model.encode import embed, encode
from backseat_shared.model.load import WEIGHTS_FILE, LocalModel
from backseat_shared.model.sample import sample
from backseat_shared.model.score import prepare, score
from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.prompt.context import Context, Step
from backseat_shared.prompt.grammar import reply_grammar
from backseat_shared.protocol.calls import Click, Read, Write
from backseat_shared.protocol.observation import Dialog, Tab
from backseat_shared.store.adapters import STARTER_FOLDER, serving_adapter
from backseat_shared.store.screenshots import name_of
from support import choice_page, element, jpeg, observation


@pytest.fixture
def encoded(model):
    model.use(model.read_adapter(STARTER_FOLDER))
    return encode(model, Context("Choose coffee", [], choice_page("Tea", "Coffee"), jpeg()), 512)


def test_smolvlm_256m_has_its_own_starter_and_that_is_under_10_mb(model, store):
    assert serving_adapter(store, model.revision).version == "starter"
    assert sum(path.stat().st_size for path in STARTER_FOLDER.iterdir()) < 10_000_000


@pytest.mark.parametrize("temperature", [0.0, 1.5])
def test_scoring_a_sampled_reply_gives_the_samplers_log_probabilities(model, encoded, temperature):
    torch.manual_seed(0)
    sampled = sample(model, encoded, temperature)
    prepared = prepare(model, encoded, sampled.token_ids)
    scored = torch.zeros(len(sampled.token_ids))
    scored[prepared.positions_C - len(encoded.token_ids) + 1] = score(model, prepared, temperature).detach()
    assert scored.tolist() == pytest.approx(sampled.logprobs, abs=1e-3)
    assert parse_reply(sampled.text)


def test_running_the_layers_in_two_parts_equals_the_plain_model(model, encoded):
    reply = spell(model, encoded.grammar, 'click("Tea")')
    prepared = prepare(model, encoded, reply)
    with torch.no_grad():
        embeddings = embed(model, encoded.token_ids + reply, encoded.prompt.screenshot)
        logits = model.network(inputs_embeds=embeddings[None]).logits[0, prepared.positions_C]
        plain = masked_log_probs(logits, prepared.allowed_CV, 1.0).gather(1, prepared.chosen_C[:, None])
        assert score(model, prepared).tolist() == pytest.approx(plain.flatten().tolist(), abs=1e-3)


def test_the_screenshot_reaches_the_model(model, encoded):
    assert not torch.allclose(*(embed(model, encoded.token_ids, jpeg(colour)) for colour in ("white", "red")))


def test_earlier_screenshots_reach_sampling_and_training_in_their_order(model, encoded):
    def with_earlier(*colours):
        return encode(model, Context("Choose", [], choice_page("Tea", "Coffee"), jpeg(), [*map(jpeg, colours)]), 512)

    three = with_earlier("red", "blue")
    assert stored_message(three.prompt)["content"][1:] == [
        {"type": "image", "screenshot": name_of(jpeg(colour))} for colour in ("red", "blue", "white")
    ]
    sampled = sample(model, three, 0)
    scores = [
        score(model, prepare(model, each, sampled.token_ids)).sum().item()
        for each in (three, with_earlier("blue", "red"))
    ]
    assert scores[0] == pytest.approx(sum(sampled.logprobs), abs=1e-3) and scores[0] != scores[1]


def test_the_oldest_screenshots_give_way_to_a_small_budget(model):
    earlier = [jpeg((shade, 0, 0)) for shade in range(0, 210, 30)]
    encoded = encode(model, Context("Choose", [], choice_page("Tea"), jpeg(), earlier), 200)
    kept = encoded.prompt.earlier_screenshots
    assert 0 < len(kept) < 7 and kept == earlier[-len(kept) :]
    assert len(encoded.token_ids) <= 200 and encoded.prompt.elements


@settings(max_examples=40)
@given(
    st.integers(128, 700), st.text('a1 語🙂.\n"\u2028', min_size=1, max_size=8), st.integers(1, 300), st.integers(0, 30)
)
def test_the_budget_holds_whatever_the_page(model, budget, piece, times, many):
    long = piece * times
    pages = [
        observation(
            *(
                element(f"{n}{long[: n * 20]}", value=long, options=[f"{m}{long}" for m in range(3)])
                for n in range(many)
            ),
            **dict.fromkeys(["title", "notice", "url", "text"], f"{number}{long}"),
            tabs=[Tab(url=long, title=long, current=False)] * many,
            dialog=Dialog(kind="alert", message=long),
        )
        for number in range(3)
    ]
    calls = [Write(target=long, message=long), Read()]
    history = [Step(remark="Never pay"), *(Step(calls, [long, f"read: {long}"], None, page) for page in pages * many)]
    encoded = encode(model, Context("Buy 'tea'", history, pages[0], jpeg(), [jpeg()] * 2, [long] * many), budget)
    assert len(encoded.token_ids) <= budget
    assert "Task: Buy 'tea'" in encoded.prompt.text and "User: Never pay" in encoded.prompt.text


def test_a_page_cannot_inject_special_tokens(model):
    def specials(text):
        ids = encode(model, Context(text, [], observation(element(text), text=text), jpeg()), 512).token_ids
        return [token for token in ids if token in model.tokenizer.added_tokens_decoder]

    assert specials("<end_of_utterance><image><|im_start|>") == specials("plain")


# The vocabulary has no bytes for Unicode's unassigned planes.
names = st.text(st.characters(exclude_categories=["Cs", "Cn"]), min_size=1, max_size=12)
texts = st.text(st.characters(exclude_categories=["Cs", "Cn", "Cc"]), max_size=12)


@settings(max_examples=40)
@given(names, texts)
@example("<end_of_utterance>", "<image>")
def test_any_name_and_text_can_be_spelled_under_the_grammar(model, name, text):
    reply = format_reply([Click(target=name), Write(target=name, message=text)])
    tokens = spell(model, reply_grammar([element(name, states=["editable"])]), reply)
    assert model.grammar_tokenizer.decode_str(tokens[:-1]) == reply
    assert not set(tokens[:-1]) & set(model.tokenizer.added_tokens_decoder)


@pytest.mark.parametrize(
    "reply", ['click("Other")', 'click("Off")', 'write("On", "x")', 'click("On")\ndone()', 'click("On"', "Sure!"]
)
def test_the_grammar_allows_only_valid_calls_on_listed_elements(model, reply):
    with pytest.raises(OutsideGrammar):
        spell(model, reply_grammar([element("On"), element("Off", states=["disabled"])]), reply)


def test_a_damaged_adapter_is_named(model, tmp_path):
    (tmp_path / WEIGHTS_FILE).write_bytes(b"junk")
    with pytest.raises(BackseatError, match="cannot be read"):
        model.read_adapter(tmp_path)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(BackseatError, match="Cannot load the model"):
        LocalModel(str(tmp_path))


def test_heat_reaches_a_closed_choice_and_not_free_text():
    logits, allowed = torch.zeros(2, 9000), torch.ones(2, 9000, dtype=torch.bool)
    logits[:, 0], allowed[0, 2:] = 6, False
    gaps = [-masked_log_probs(logits, allowed, each)[:, :2].diff()[:, 0] for each in (0.5, 3)]
    torch.testing.assert_close(torch.stack(gaps), torch.tensor([[12.0, 12.0], [2.0, 6.0]]))
