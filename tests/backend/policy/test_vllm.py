"""The vLLM sampler, against a stand-in that runs the real weights on what it is sent. No vLLM is run."""

import base64
import io
from pathlib import Path

import pytest
import torch

from backseat_backend.policy.local import LocalPolicy
from backseat_backend.policy.vllm import KEPT_ADAPTERS, VllmSampler
from backseat_shared.errors import BackseatError
from backseat_shared.model.constraint import Constraint, masked_log_probs
from backseat_shared.model.encode import embed
from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.context import Context
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import Published, starter
from scripted_endpoint import error, plain, scripted_endpoint
from support import choice_page, jpeg, replied

CONTEXT = Context("Order a large coffee", [], choice_page("Small", "Large"), jpeg())


@torch.no_grad()
def complete(model: LocalModel, request, adapters):
    model.use(model.read_adapter(adapters.get(request["model"])))
    unread, cache = torch.load(io.BytesIO(base64.b64decode(request["prompt_embeds"])), weights_only=True), None
    constraint, tokens, logprobs = Constraint(model, request["structured_outputs"]["grammar"]), [], []
    while len(tokens) < 40 and not {*tokens} & {*request["stop_token_ids"]}:
        output = model.language(inputs_embeds=unread[None], cache=cache, use_cache=True)
        logits_V = model.network.lm_head(output.last_hidden_state[0, -1])
        logprobs_V = masked_log_probs(logits_V, constraint.allowed(), request["temperature"])
        constraint.take(token := int(logprobs_V.argmax()))
        tokens, logprobs = [*tokens, token], [*logprobs, float(logprobs_V[token])]
        unread, cache = embed(model, [token]), output.cache
    return plain({"choices": [{"token_ids": tokens, "logprobs": {"token_logprobs": logprobs}}]})


@pytest.fixture
def server(model):
    def answer(request):
        if request["path"] == "/v1/load_lora_adapter":
            server.adapters[request["lora_name"]] = Path(request["lora_path"])
        elif request["path"] == "/v1/unload_lora_adapter":
            del server.adapters[request["lora_name"]]
        else:
            assert request["path"] == "/v1/completions"
            return complete(model, request, server.adapters)
        return plain("Success")

    with scripted_endpoint() as server:
        server.answer, server.adapters = answer, {}
        yield server


async def test_a_turn_from_vllm_is_recorded_as_the_local_sampler_would_record_it(server, model, store, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-servers-key")
    theirs = await (await VllmSampler(model, Settings(), server.url).begin_with(starter(model.revision)))(CONTEXT)
    ours = await replied(LocalPolicy(model, store, Settings()), CONTEXT)
    assert theirs.calls == ours.calls and theirs.calls
    assert theirs.record == ours.record | {"logprobs": pytest.approx(ours.record["logprobs"], abs=1e-3)}
    assert {request["key"] for request in server.requests} == {"Bearer none"}


@pytest.mark.parametrize("temperature", [0.0, 1.3])
async def test_a_server_that_samples_from_something_else_is_found_out(server, model, temperature):
    respond = await VllmSampler(model, Settings(temperature=temperature), server.url).begin_with(
        starter(model.revision)
    )
    server.adapters.clear()
    with pytest.raises(BackseatError, match="differ from the trainer's"):
        await respond(CONTEXT)
    server.answer = lambda _request: plain({"choices": [{"text": "done()", "token_ids": None}]})
    with pytest.raises(BackseatError, match="no token ids"):
        await respond(CONTEXT)


async def test_each_adapter_is_loaded_once_and_old_ones_are_unloaded(server, model):
    sampler = VllmSampler(model, Settings(), server.url)
    for number in [0, *range(KEPT_ADAPTERS + 1)]:
        await sampler.begin_with(Published(f"v{number}", Path(f"/adapters/{number}"), model.lineage()))
    assert [path.name for path in server.adapters.values()] == ["1", "2", "3", "4"] and len(server.requests) == 6
    server.answer = lambda _request: error(404, "Not Found")
    with pytest.raises(BackseatError, match="load_lora_adapter with HTTP 404"):
        await sampler.begin_with(starter(model.revision))
