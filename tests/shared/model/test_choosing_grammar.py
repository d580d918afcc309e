"""The grammar of the choosing reply, on a real tokenizer and real weights."""

import copy
from random import Random

import pytest
import torch

from backseat_shared.model.constraint import Constraint, OutsideGrammar, spell, spell_calls
from backseat_shared.model.encode import encode
from backseat_shared.model.sample import sample
from backseat_shared.model.score import prepare, score
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.forms import CHOOSING
from backseat_shared.protocol.observation import Dialog
from page_states import element, jpeg, observation

PAGE = observation(
    element("Name", "textbox", states=["editable"], value="Bo"),
    element("Size", "select", options=["Small", "Large"], value="Small"),
    element("Gift", "checkbox", states=["checked"]),
    element("<image> 語", "link"),
    element("Send"),
)
TASK = "Order a large one for Zoë O'Neil, 東京都港区"
SHEET = "click Name\n Name: {}\n Size: {}\n Gift: {}"


@pytest.fixture
def chooser(model):
    chooser = copy.copy(model)
    chooser.form = CHOOSING
    return chooser


@pytest.fixture
def encoded(chooser):
    return encode(chooser, Context(TASK, [], PAGE, jpeg(), files=["a.pdf"]), 512)


@pytest.mark.parametrize(
    "reply",
    ['write("Name", "Zoë O\'Neil")\nselect("Size", "Large")\nclick("Gift")\nclick("Send")', 'write("Name", "港区")',
     'click("<image> 語")', 'done("Zoë")'],
)  # fmt: skip
def test_calls_are_spelled_in_tokens_that_read_back(chooser, encoded, reply):
    tokens = spell_calls(chooser, encoded, calls := parse_reply(reply), PAGE)
    text = chooser.grammar_tokenizer.decode_str(tokens[:-1])
    assert encoded.form.parse(text) == calls and "(write)" not in text


@pytest.mark.parametrize(
    "reply",
    [
        SHEET.format("Zoe", "-", "-"),
        SHEET.format("O'Ne", "-", "-"),
        SHEET.format("-", "Huge", "-"),
        SHEET.format("-", "-", "on"),
        "click Size\n Size: Large\nclick Send",
        "click Pay",
        "click Send\ndone",
        "answer ",
    ],
)
def test_a_value_must_be_a_span_or_an_option_and_no_field_can_be_left_out(chooser, encoded, reply):
    with pytest.raises(OutsideGrammar):
        spell(chooser, encoded.grammar, reply)


def test_a_text_that_the_prompt_has_shortened_cannot_be_typed_back(chooser):
    page = observation(element("Query", "textbox", states=["editable"], value="select all of " * 20))
    encoded = encode(chooser, Context("Save it", [], page, None), 512)
    stump = encoded.prompt.text.partition("Query: ")[2].partition("\n")[0]
    assert stump.endswith("…") and spell(chooser, encoded.grammar, "click Query\n Query: select all")
    with pytest.raises(OutsideGrammar):
        spell(chooser, encoded.grammar, f"click Query\n Query: {stump}")


def test_a_click_on_a_bare_point_is_outside_the_grammar(chooser, encoded):
    with pytest.raises(OutsideGrammar):
        spell_calls(chooser, encoded, parse_reply("click(point_2d=[1, 1])"), PAGE)


def test_whatever_the_grammar_allows_can_be_read(chooser, encoded):
    rng, vocabulary, kinds = Random(0), chooser.grammar_tokenizer, set()
    for _ in range(150):
        constraint, tokens = Constraint(chooser, encoded.grammar), []
        while vocabulary.eos_token not in tokens:
            allowed = constraint.allowed()
            may_end = allowed[vocabulary.eos_token] and rng.random() < 0.5
            breaks = [each for each in chooser.tokenizer.encode("\n") if allowed[each] and rng.random() < 0.3]
            tokens.append(
                vocabulary.eos_token if may_end else rng.choice(breaks or allowed.nonzero().flatten().tolist())
            )
            constraint.take(tokens[-1])
        kinds |= {call.name for call in encoded.form.parse(vocabulary.decode_str(tokens[:-1]))}
    assert {"click", "write", "select", "hover", "drag", "upload", "read", "wait", "ask_user", "give_up"} <= kinds


def test_an_open_dialog_can_only_be_answered(chooser):
    page = PAGE.model_copy(update={"dialog": Dialog(kind="confirm", message="Sure?")})
    encoded = encode(chooser, Context(TASK, [], page, None), 512)
    assert encoded.form.parse(sample(chooser, encoded, 0).text)[0].name == "dialog"


def test_the_trainer_scores_a_sampled_reply_as_the_sampler_did(chooser, encoded):
    torch.manual_seed(0)
    beginning = spell(chooser, encoded.grammar, SHEET.format("-", "-", "-"))[:2]
    sampled = sample(chooser, encoded, 1.0, beginning=beginning)
    prepared = prepare(chooser, encoded, sampled.token_ids, given=2)
    assert len(prepared.chosen_C) >= 3
    assert score(chooser, prepared).sum().item() == pytest.approx(sum(sampled.logprobs), abs=0.01)
