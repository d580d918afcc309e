"""Samples practice rollouts from a vLLM server.

It is sent the prompt as embeddings. Its own processor would cut the screenshot into other tiles, and the trainer
would then score the reply under a prompt that it was not sampled with.
"""

import asyncio
import base64
import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import httpx2
import torch

from backseat_backend.policy.base import Reply, Respond
from backseat_backend.policy.credentials import read_credentials
from backseat_backend.policy.local import reply_of
from backseat_backend.policy.proxies import transport_for
from backseat_shared.errors import BackseatError
from backseat_shared.model.constraint import OutsideGrammar, temperatures
from backseat_shared.model.encode import Encoded, embed, encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import MAX_REPLY_TOKENS, Sampled
from backseat_shared.model.score import prepare, score
from backseat_shared.prompt.context import Context
from backseat_shared.settings import CPU_MODEL, Settings
from backseat_shared.store.adapters import Published

KEY_VARIABLE = "VLLM_API_KEY"
KEPT_ADAPTERS = 4
"""How many adapters stay loaded: the newest, and those that groups in flight may still be using."""
AGREEMENT = 0.25
"""The largest gap per token, in nats. Half precision stays inside it; a wrong mask, temperature or adapter does not."""
HOW_TO_SERVE = "docs/commands.md has the command that starts it with the right flags."


class VllmSampler:
    def __init__(self, model: LocalModel, settings: Settings, url: str) -> None:
        if model.form.is_conversation:
            raise BackseatError(f"{model.name} cannot be sampled by vLLM: embeddings alone do not hold its pictures.")
        if model.foundation:
            raise BackseatError(f"vLLM cannot load {model.name}. Leave out --vllm, or use --model {CPU_MODEL}.")
        self._model, self._settings = model, settings
        self._credentials = read_credentials(url, KEY_VARIABLE)
        self._root = self._credentials.url.removesuffix("/v1")
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._loaded: list[str] = []
        self._checked: set[str] = set()
        self._loading = asyncio.Lock()

    async def _post(self, path: str, body: dict[str, Any]) -> httpx2.Response:
        credentials, transport = self._credentials, transport_for(self._root)
        try:
            async with httpx2.AsyncClient(timeout=self._settings.endpoint_timeout, transport=transport) as client:
                headers = {"Authorization": credentials.authorization}
                answer = await client.post(f"{self._root}/v1/{path}", json=body, headers=headers)
        except httpx2.HTTPError as error:
            raise BackseatError(f"Cannot reach vLLM at {self._root}: {error or type(error).__name__}") from error
        if not answer.is_success:
            said = credentials.hide_in_error(answer.text)[:300]
            raise BackseatError(f"vLLM answered {path} with HTTP {answer.status_code}: {said} {HOW_TO_SERVE}")
        return answer

    async def begin_with(self, adapter: Published | None) -> Respond:
        """Starts an episode with the adapter, which the server loads from the same path as we do."""
        if adapter is None:
            return partial(self._respond, self._model.name, None)
        name = f"backseat-{adapter.version}-{adapter.folder.name}"
        async with self._loading:
            if name not in self._loaded:
                load = {"lora_name": name, "lora_path": str(adapter.folder), "load_inplace": True}
                await self._post("load_lora_adapter", load)
                self._loaded.append(name)
            if len(self._loaded) > KEPT_ADAPTERS:
                await self._post("unload_lora_adapter", {"lora_name": self._loaded.pop(0)})
        return partial(self._respond, name, adapter)

    def _encode(self, context: Context) -> tuple[Encoded, str]:
        encoded, buffer = encode(self._model, context, self._settings.prompt_tokens), io.BytesIO()
        prompt = encoded.prompt
        embeddings = embed(self._model, encoded.token_ids, prompt.screenshot, prompt.earlier_screenshots)
        torch.save(embeddings.float().cpu(), buffer)
        return encoded, base64.b64encode(buffer.getvalue()).decode()

    async def _respond(self, name: str, adapter: Published | None, context: Context) -> Reply:
        on_thread = partial(asyncio.get_running_loop().run_in_executor, self._thread)
        encoded, embeddings = await on_thread(self._encode, context)
        end, temperature = self._model.grammar_tokenizer.eos_token, self._settings.temperature
        request = {
            "model": name,
            "prompt_embeds": embeddings,
            "structured_outputs": {"grammar": encoded.grammar},
            "max_tokens": MAX_REPLY_TOKENS,
            "stop_token_ids": [end],
            "temperature": temperature,
            # The model's own generation settings would otherwise change the distribution.
            **{"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0},
            "logprobs": 0,
            "return_token_ids": True,
        }
        try:
            (choice,) = (await self._post("completions", request)).json()["choices"]
            pairs = [*zip(choice["token_ids"], choice["logprobs"]["token_logprobs"], strict=True)]
            token_ids, logprobs = [int(token) for token, _ in pairs], [float(logprob) for _, logprob in pairs]
        except (KeyError, TypeError, ValueError) as error:
            raise BackseatError(f"vLLM gave no token ids with log-probabilities. {HOW_TO_SERVE}") from error
        text = self._model.grammar_tokenizer.decode_str([token for token in token_ids if token != end])
        sampled = Sampled(text, token_ids, logprobs, end in token_ids)
        if name not in self._checked:
            await on_thread(self._check, adapter, encoded, sampled)
            self._checked.add(name)
        return reply_of(encoded, sampled, adapter.version if adapter else None, temperature)

    @torch.no_grad()
    def _check(self, adapter: Published | None, encoded: Encoded, sampled: Sampled) -> None:
        """Checks vLLM's log-probabilities against ours. With wrong flags it answers, and would spoil training."""
        self._model.use(self._model.read_adapter(adapter.folder if adapter else None))
        try:
            prepared = prepare(self._model, encoded, sampled.token_ids)
        except (OutsideGrammar, ValueError) as error:
            raise BackseatError(f"vLLM's reply does not keep to the grammar. {HOW_TO_SERVE}") from error
        temperature = self._settings.temperature or 1.0  # a greedy turn is scored at 1
        ours_C = score(self._model, prepared, temperature).cpu()
        theirs_C = torch.tensor(sampled.logprobs)[prepared.positions_C - (len(encoded.token_ids) - 1)]
        # vLLM heats free text too. The ratio in the loss makes up for that.
        alike_C = temperatures(prepared.allowed_CV, temperature).cpu() == temperature
        if not (gap := float((ours_C - theirs_C).where(alike_C, 0).abs().max())) <= AGREEMENT:
            raise BackseatError(f"vLLM's log-probabilities differ from the trainer's by {gap:.2f}. {HOW_TO_SERVE}")
