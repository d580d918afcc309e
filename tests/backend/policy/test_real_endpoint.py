"""The chat client and the policy against `transformers serve`, with real weights."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from backseat_backend.policy.credentials import read_credentials
from backseat_backend.policy.endpoint import EndpointPolicy
from backseat_backend.policy.openai_client import Chat, Request
from backseat_backend.policy.refusals import Abilities
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import Context
from backseat_shared.settings import CPU_MODEL, load_settings
from support import element, jpeg, observation

STREAMING = Abilities(images=1, tools=False, stream=True)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for path in Path(snapshot_download(CPU_MODEL, allow_patterns=["*.json", "*.safetensors"])).iterdir():
        if path.name != "preprocessor_config.json":
            (folder / path.name).symlink_to(path)
        else:  # one small tile: the default 17 take minutes on a CPU
            small = {"do_image_splitting": False, "size": {"longest_edge": 512}}
            (folder / path.name).write_text(json.dumps(json.loads(path.read_text()) | small))
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", folder, "--host", "127.0.0.1", "--port", "0", "--device", "cpu", "--dtype", "float32"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            said = ""
            while not (address := re.search(r"running on (http://\S+)", said)):
                line = server.stderr.readline()
                assert line, said
                said += line.decode()
            url = f"{address[1]}/v1"
            yield load_settings(endpoint=url, model=str(folder), endpoint_reply_tokens=8, endpoint_timeout=600)
        finally:
            server.kill()


async def complete(settings, request, abilities=STREAMING):
    chat = Chat(read_credentials(settings.endpoint), settings.model, settings, abilities)
    return (await chat.complete(lambda abilities: request))[1]


@pytest.mark.slow
async def test_a_stream_adds_up_to_the_plain_reply(settings):
    request = Request("Answer in a sentence.", "What is the capital of France?")
    streamed = await complete(settings, request)
    whole = await complete(settings, request, replace(STREAMING, stream=False))
    assert "Paris" in streamed.content and streamed.content.strip() == whole.content.strip()


@pytest.mark.slow
async def test_the_model_sees_the_image(settings):
    reply = await complete(settings, Request("Answer briefly.", "What colour is this?", [jpeg("blue")]))
    assert "blue" in reply.content.lower()


@pytest.mark.slow
async def test_the_server_takes_the_policys_request_and_a_reply_without_a_call_becomes_feedback(settings):
    respond = await EndpointPolicy(settings).begin()
    reply = await respond(Context("Press Go", [], observation(element("Go")), None))
    assert json.loads(reply.record["reply"])["content"]
    assert reply.calls == [] and re.search("cut off|no tool call", reply.malformed)


@pytest.mark.slow
async def test_the_servers_own_error_is_passed_on(settings):
    with pytest.raises(BackseatError, match=r"failed: HTTP 400 .*'absent'"):
        await complete(settings.model_copy(update={"model": "absent"}), Request("", "Hello"))
