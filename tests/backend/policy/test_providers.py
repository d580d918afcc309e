"""Other people's models and servers. Each answer has the shape that its provider documents or its users report."""

import base64
import io
import json
from dataclasses import replace

import keyring
import pytest
from keyring.backends import fail
from PIL import Image

from backseat_backend.policy.endpoint import EndpointPolicy
from backseat_backend.policy.keys import credentials_for, place_of_key
from backseat_backend.policy.refusals import error_text
from backseat_backend.policy.switchable import SwitchablePolicy, try_out
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context, Step
from backseat_shared.protocol.api import ModelChoice
from backseat_shared.protocol.calls import Click, Done
from backseat_shared.protocol.messages import Usage
from backseat_shared.providers import PROVIDERS
from backseat_shared.settings import Settings, load_settings, with_choices
from scripted_endpoint import (
    DONE,
    KEY,
    Answer,
    calls,
    delta,
    done,
    error,
    event,
    images_of,
    native,
    plain,
    scripted_endpoint,
    text_of,
)
from support import element, files_holding, jpeg, memory_keyring, observation

CONTEXT = Context("Find tea", [], observation(element("Go")), jpeg())
LONG = replace(
    CONTEXT, observation=observation(element("Go"), text="\n".join(f"Tea number {n} is sold out." for n in range(700)))
)
GO = native("click", target="Go")


@pytest.fixture
def endpoint():
    with scripted_endpoint() as server:
        server.waits = []
        yield server


def policy_at(endpoint, model="big", **settings):
    async def sleep(seconds):
        endpoint.waits.append(seconds)

    return EndpointPolicy(load_settings(endpoint=endpoint.url, model=model, **settings), sleep)


async def play(endpoint, turns, context=CONTEXT, **settings):
    """Returns the replies of so many turns, each of which is in the next one's history."""
    respond, replies = await policy_at(endpoint, **settings).begin(), []
    for _ in range(turns):
        replies.append(reply := await respond(context))
        step = Step(reply.calls, ["clicked"] * len(reply.calls), None, context.observation, rationale=reply.rationale)
        context = replace(context, history=[*context.history, step])
    return replies


def counted(read, **usage):
    return plain({"choices": [{"message": {"tool_calls": [GO]}}], "usage": {"prompt_tokens": read, **usage}})


def picture_in(request):
    return Image.open(io.BytesIO(base64.b64decode(images_of(request)[-1].partition(",")[2])))


async def test_an_episode_is_a_conversation_that_keeps_the_reasoning(endpoint):
    endpoint.answers = [
        plain({"choices": [{"message": {"reasoning_content": f"Plan {n}", "tool_calls": [GO]}}]}) for n in range(3)
    ]
    await play(endpoint, 3)
    second, third = (request["messages"] for request in endpoint.requests[1:])
    assert [each["role"] for each in third] == ["system", "user", *["assistant", "tool", "user"] * 2]
    assert [each["content"] for each in third[2::3]] == ["Plan 0", "Plan 1"]
    assert third[3] == {"role": "tool", "content": "clicked", "tool_call_id": third[2]["tool_calls"][0]["id"]}
    assert third[:4] == second[:4] and json.dumps(third).count("image/jpeg") == 1


async def test_a_server_that_wants_alternating_roles_gets_the_results_as_text(endpoint):
    refusal = error(400, "Conversation roles must alternate user/assistant/user/assistant")
    endpoint.answer = lambda request: (
        refusal if any(each["role"] == "tool" for each in request["messages"]) else calls(GO)
    )
    await play(endpoint, 2)
    *_, said, told = endpoint.requests[-1]["messages"]
    assert "<tool_call>" in said["content"] and told["content"][0]["text"].startswith("<tool_response>\nclicked")


async def test_signed_reasoning_goes_back_untouched(endpoint):
    pieces = [
        {"type": "reasoning.text", "index": 0, **each} for each in ({"text": "Go "}, {"text": "on"}, {"signature": "s"})
    ]
    signed = GO | {"index": 0, "id": "toolu_1", "extra_content": {"google": {"thought_signature": "abc"}}}
    endpoint.answers = [
        Answer([*(delta(reasoning_details=[each]) for each in pieces), delta(tool_calls=[signed]), DONE]),
        done(),
    ]
    await play(endpoint, 2, provider="OpenRouter", model="anthropic/claude-x")
    _, _, said, result, _ = endpoint.requests[1]["messages"]
    assert said["reasoning_details"] == [{"type": "reasoning.text", "index": 0, "text": "Go on", "signature": "s"}]
    assert (said["tool_calls"][0]["id"], said["tool_calls"][0]["extra_content"]) == ("toolu_1", signed["extra_content"])
    assert result["content"][0]["cache_control"] == {"type": "ephemeral"}


async def test_the_trial_shows_its_buttons_and_takes_a_point(endpoint):
    endpoint.answers = [calls(native("click", point_2d=[470, 120])), calls(native("click", point_2d=[150, 120]))]
    await try_out(policy_at(endpoint))
    assert picture_in(endpoint.requests[0]).crop((230, 30, 370, 70)).convert("L").getextrema()[0] < 80
    with pytest.raises(BackseatError, match="did not click the button"):
        await try_out(policy_at(endpoint))


async def test_usage_is_read_from_a_stream_or_else_estimated(endpoint):
    usage = {"prompt_tokens": 900, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 512}}
    endpoint.answers = [Answer([delta(tool_calls=[GO]), event({"choices": [], "usage": usage}), DONE]), done()]
    told, guessed = (reply.usage for reply in await play(endpoint, 2))
    assert told == Usage(read=900, cached=512, written=20) and guessed.estimated and guessed.read > 900
    assert endpoint.requests[0]["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize(
    "overflow",
    [
        error(400, "This model's maximum context length is 6,000 tokens. However, you requested 9000 tokens"),
        plain({"error": {"message": "the request exceeds the available context size", "n_ctx": 6000}}, 500),
        error(400, "prompt is too long: 9000 tokens > 6000 maximum"),
        plain(
            [
                {
                    "error": {
                        "message": "The input token count (9000) exceeds the maximum number of tokens allowed (6000)"
                    }
                }
            ],
            400,
        ),
        plain({"error": "Context size has been exceeded"}, 400),
    ],
)
async def test_an_overflow_shrinks_the_prompt_for_the_rest_of_the_task(endpoint, overflow):
    endpoint.answer = lambda request: overflow if len(text_of(request)) > 10_000 else calls(GO)
    assert [reply.calls for reply in await play(endpoint, 2, LONG)] == [[Click(target="Go")]] * 2
    sizes = [len(text_of(request)) for request in endpoint.requests]
    assert sizes[0] > 10_000 > max(sizes[-2:]) and len(sizes) <= 5 and endpoint.waits == []
    assert '[button "Go"]' in text_of(endpoint.requests[-1])


@pytest.mark.parametrize("read", [4096, 2050])
async def test_a_reply_to_a_prompt_that_was_cut_in_silence_is_not_used(endpoint, read):
    endpoint.answers = [counted(read), done()]
    assert (await play(endpoint, 1, LONG))[0].calls == [Done()]
    assert len(text_of(endpoint.requests[1])) < len(text_of(endpoint.requests[0])) / 4


async def test_a_count_that_fits_the_prompt_is_trusted(endpoint):
    endpoint.answers = [counted(6500), counted(4096)]
    assert len(await play(endpoint, 2, LONG)) == len(endpoint.requests)


async def test_ollama_is_asked_for_the_context_that_it_has_loaded(endpoint, caplog):
    def answer(request):
        endpoint.pages["/api/ps"] = {"models": [{"name": "big:latest", "context_length": 4096}]}
        return calls(GO)

    endpoint.answer = answer
    await play(endpoint, 2, LONG, provider="ollama")
    first, *later = (len(json.dumps([each["tools"], text_of(each), each["messages"][0]])) for each in endpoint.requests)
    assert len(later) == 2 and first > 4 * 4096 > max(later) and "OLLAMA_CONTEXT_LENGTH" in caplog.text


def gemini_limit(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"@type": "google.rpc.RetryInfo", "retryDelay": "39s"}]
    return plain([{"error": {"code": 429, "message": "You exceeded your quota", "details": details}}], 429)


async def test_geminis_wait_is_read_from_the_body_and_a_daily_quota_is_not_waited_for(endpoint):
    endpoint.answers = [gemini_limit("RequestsPerMinute"), done(), gemini_limit("RequestsPerDayPerProject")]
    with pytest.raises(BackseatError, match="PerDay"):
        await play(endpoint, 2, provider="gemini")
    assert endpoint.waits == [39] and "strict" not in json.dumps(endpoint.requests[0]["tools"])
    assert "skip_thought_signature" in json.dumps(endpoint.requests[-1]["messages"])


async def test_tools_are_not_strict_and_no_temperature_is_sent_unasked(endpoint):
    endpoint.answers = [done()]
    await play(endpoint, 1)
    assert {tool["function"]["strict"] for tool in endpoint.requests[0]["tools"]} == {False}
    assert "temperature" not in endpoint.requests[0]


@pytest.mark.parametrize(
    ("part", "refusal"),
    [
        ("temperature", "`temperature` is deprecated for this model."),
        ("strict", 'Unknown name "strict" at tools[0].function'),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
    ],
)
async def test_an_option_that_is_refused_is_left_out(endpoint, part, refusal):
    endpoint.answer = lambda request: error(400, refusal) if f'"{part}"' in json.dumps(request) else calls(GO)
    await play(endpoint, 2, temperature=0.4)
    assert endpoint.requests[0]["temperature"] == 0.4 and len(endpoint.requests) == 3
    assert endpoint.requests[-1]["stream"] and endpoint.requests[-1]["tools"]


async def test_a_model_that_takes_tools_only_without_reasoning_is_asked_so(endpoint):
    refusal = error(400, "Function tools with reasoning_effort are not supported for this model")
    endpoint.answer = lambda request: calls(GO) if request.get("reasoning_effort") == "none" else refusal
    await play(endpoint, 1)
    assert endpoint.requests[-1]["tools"]


async def test_claude_aims_in_the_pixels_of_a_screenshot_that_its_provider_will_not_scale(endpoint):
    Image.new("RGB", (1280, 1000)).save(file := io.BytesIO(), "JPEG")
    page = observation(viewport={"x": 0, "y": 0, "width": 1280, "height": 1000})
    endpoint.answers = [calls(native("click", point_2d=point)) for point in ([1092, 237], [1250, 5])]
    hit, miss = await play(endpoint, 2, Context("Go", [], page, file.getvalue()), model="claude-x")
    first, second = endpoint.requests
    assert picture_in(first).size == (1213, 947) and "1213 by 947 pixels" in text_of(first)
    assert hit.calls[0].point_2d == pytest.approx([900, 250], abs=0.5) and "outside the screenshot" in miss.malformed
    assert "[1092, 237]" in second["messages"][2]["tool_calls"][0]["function"]["arguments"]
    assert "1000" not in first["messages"][0]["content"] + json.dumps(first["tools"])


async def test_an_openwebrl_checkpoint_gets_its_own_form_and_decoding(endpoint):
    said = '<tool_call>\n{"name": "click", "arguments": {"point_2d": [50, 10]}}\n</tool_call>'
    endpoint.answer = lambda request: plain({"choices": [{"message": {"reasoning": "It is there.", "content": said}}]})
    assert (await play(endpoint, 2, model="OpenWebRL/OpenWebRL-4B"))[0].calls == [Click(point_2d=[50, 10])]
    request = endpoint.requests[1]
    assert (request["temperature"], request["max_tokens"], len(request["tools"])) == (0, 2048, 13)
    assert request["messages"][2] == {"role": "assistant", "content": f"<think>\nIt is there.\n</think>\n\n{said}"}
    assert [part["type"] for part in request["messages"][3]["content"]] == ["text", "image_url", "text"]


async def test_openwebrl_is_not_asked_to_aim_blind(endpoint):
    with pytest.raises(BackseatError, match="only as a screenshot, but images are off"):
        await play(endpoint, 1, model="OpenWebRL/OpenWebRL-4B", endpoint_images=False)
    assert not endpoint.requests


@pytest.mark.parametrize("preset", PROVIDERS.values(), ids=PROVIDERS)
def test_a_preset_gives_its_address_and_its_own_key(preset, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    monkeypatch.setenv(preset.key_variable or "UNUSED", KEY)
    settings = load_settings(endpoint=preset.title, model="big", home=tmp_path)
    assert (settings.endpoint, settings.preset) == (preset.address, preset)
    assert credentials_for(settings).authorization == f"Bearer {KEY if preset.key_variable else 'none'}"


@pytest.mark.parametrize("has_keyring", [True, False])
async def test_a_key_from_the_panel_is_kept_only_if_it_works_and_never_in_a_file(endpoint, tmp_path, has_keyring):
    endpoint.answer = lambda r: calls(native("click", target="Archive")) if KEY in r["key"] else error(401, "Who?")
    with memory_keyring() as kept:
        if not has_keyring:
            keyring.set_keyring(fail.Keyring())
        policy = SwitchablePolicy(Settings(home=tmp_path), lambda chosen: EndpointPolicy(chosen))
        for key, problem in (("sk-wrong-key", "Check the key that you gave"), (KEY, "")):
            policy.choose(ModelChoice(endpoint=endpoint.url, model="big", key=f" {key}\n"))
            await policy.loading
            assert problem in policy.state.problem and policy.state.usable == (not problem)
        chosen = with_choices(Settings(home=tmp_path))
        assert [*kept.values()] == [KEY] * has_keyring and policy.state.key == ("keyring" if has_keyring else "memory")
        assert KEY in credentials_for(chosen).authorization and files_holding(tmp_path, KEY) == []
        assert KEY not in credentials_for(chosen.model_copy(update={"endpoint": "http://127.0.0.1:9/v1"})).authorization
        await policy.forget_key()
        await policy.loading
        assert (kept, place_of_key(chosen)) == ({}, None)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<!DOCTYPE html>\n<html><head><title>502 Bad &amp; slow</title><style>", "with a web page, “502 Bad & slow”"),
        ({"error": {"message": "<html><body>" + "<p>x" * 9000}}, "with a web page"),
        ("max_tokens must be <= 4096, and <image> is unknown", "max_tokens must be <= 4096, and <image> is unknown"),
    ],
)
def test_a_servers_web_page_is_never_shown_as_its_error(body, text):
    assert error_text(body) == text
