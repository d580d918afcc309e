"""The local model as the policy."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from backseat_backend.policy.base import Reply, Respond, stored_message
from backseat_shared.model.encode import Encoded, encode
from backseat_shared.model.load import LocalModel, Weights
from backseat_shared.model.sample import Prefills, Sampled, sample
from backseat_shared.prompt.compact import MalformedReply, parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import Published, serving_adapter
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Actor


class LocalPolicy:
    actor = Actor.POLICY

    def __init__(self, model: LocalModel, store: Store, settings: Settings) -> None:
        self.name = model.name
        self._model, self._store, self._settings = model, store, settings
        # One thread owns the model. Episodes take turns on it, each with its own adapter.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._in_use: Weights | None = None
        self._prefills = Prefills()

    async def begin(self) -> Respond:
        return await self.begin_with(serving_adapter(self._store, self._model.revision))

    async def begin_with(self, adapter: Published | None, heat: float = 0.0) -> Respond:
        """Episodes that share what this returns also share the reading of a prompt that they have in common.

        `heat` is added to the temperature.
        """
        weights = self._model.read_adapter(adapter.folder if adapter else None)
        return partial(self._respond, adapter.version if adapter else None, weights, self._settings.temperature + heat)

    async def _respond(self, version: str | None, weights: Weights, temperature: float, context: Context) -> Reply:
        abandoned = threading.Event()
        think = partial(self._think, version, weights, temperature, context, abandoned)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, think)
        finally:
            abandoned.set()

    def _think(
        self, version: str | None, weights: Weights, temperature: float, context: Context, abandoned: threading.Event
    ) -> Reply:
        if weights is not self._in_use:
            self._model.use(weights)
            self._in_use, self._prefills = weights, Prefills()
        encoded = encode(self._model, context, self._settings.prompt_tokens)
        sampled = sample(self._model, encoded, temperature, abandoned.is_set, prefills=self._prefills)
        return reply_of(encoded, sampled, version, temperature)


def reply_of(encoded: Encoded, sampled: Sampled, adapter: str | None, temperature: float) -> Reply:
    record = {
        "messages": [stored_message(encoded.prompt)],
        "reply": sampled.text,
        "adapter": adapter,
        "grammar": encoded.grammar,
        "temperature": temperature,
        "prompt_token_ids": encoded.token_ids,
        "token_ids": sampled.token_ids,
        "logprobs": sampled.logprobs,
    }
    if not sampled.finished:
        return Reply([], "the reply was too long", record)
    try:
        return Reply(parse_reply(sampled.text), None, record)
    except MalformedReply as error:
        return Reply([], str(error), record)
