"""The local model as the policy."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from backseat_backend.policy.base import Reply, Respond, stored_message
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel, Weights
from backseat_shared.model.sample import sample
from backseat_shared.prompt.compact import MalformedReply, parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import serving_adapter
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

    async def begin(self) -> Respond:
        adapter = serving_adapter(self._store, self._model.revision)
        weights = self._model.read_adapter(adapter.folder if adapter else None)
        return partial(self._respond, adapter.version if adapter else None, weights)

    async def _respond(self, version: str | None, weights: Weights, context: Context) -> Reply:
        abandoned = threading.Event()
        think = partial(self._think, version, weights, context, abandoned)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, think)
        finally:
            abandoned.set()

    def _think(self, version: str | None, weights: Weights, context: Context, abandoned: threading.Event) -> Reply:
        if weights is not self._in_use:
            self._model.use(weights)
            self._in_use = weights
        encoded = encode(self._model, context, self._settings.prompt_tokens)
        sampled = sample(self._model, encoded, self._settings.temperature, abandoned.is_set)
        record = {
            "messages": [stored_message(encoded.prompt)],
            "reply": sampled.text,
            "adapter": version,
            "grammar": encoded.grammar,
            "temperature": self._settings.temperature,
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
