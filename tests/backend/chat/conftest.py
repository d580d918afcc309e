"""A real server and real weights, behind the official client."""

from dataclasses import dataclass

import openai
import pytest

from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.server.app import serving
from backseat_backend.signals.extractor import extracting
from backseat_shared.store.agents import add_agent
from backseat_shared.store.store import Store
from support import TEXT_MODEL, ScriptedPolicy


@dataclass
class Door:
    store: Store
    client: openai.AsyncOpenAI

    async def ask(self, messages, session=None, done=False, **options):
        messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        body = {"session_id": session, "turn_type": "main", "session_done": done} if session else None
        options = {"model": "helper", "temperature": 0, "max_tokens": 12, "extra_body": body, **options}
        return await self.client.chat.completions.create(messages=messages, **options)

    async def tell(self, **body):
        return await self.client.post("/feedback", body=body, cast_to=object)

    def turns(self):
        return [turn for episode in self.store.episodes() for turn in self.store.turns(episode.id)]


@pytest.fixture(scope="module")
async def open_door(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("home"))
    for name in ("helper", "other"):
        add_agent(store, name, TEXT_MODEL)
    async with extracting(store), serving(store, ScriptedPolicy()) as server:
        address = f"http://127.0.0.1:{server.port}/v1"
        async with openai.AsyncOpenAI(base_url=address, api_key=server.token, max_retries=0) as client:
            yield Door(store, client)


@pytest.fixture
def door(open_door):
    forget(open_door.store, Scope(everything=True))
    return open_door
