"""Answers a request: finds its agent's model and adapter, writes the reply, and keeps a main turn."""

import asyncio
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from backseat_backend.chat.errors import Refusal
from backseat_backend.chat.prompt import ChatPrompt, prompt_of
from backseat_backend.chat.request import ChatRequest
from backseat_backend.chat.response import ChatResponse, Piece
from backseat_backend.chat.sessions import Session, close_idle
from backseat_backend.policy.footprint import require_torch
from backseat_backend.policy.switchable import in_background
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.conversation import pictures_in
from backseat_shared.settings import Settings
from backseat_shared.store.agents import models_of_agents
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Exchange, Outcome, Turn

if TYPE_CHECKING:
    from backseat_backend.chat.models import ChatModel

MOST_WAITING = 256
SWEEP_SECONDS = 30

Show = Callable[[ChatResponse, Piece], None]
"""Receives each piece of a streamed reply. It may be called from any thread."""


def _load(name: str, store: Store, settings: Settings) -> "ChatModel":
    require_torch()
    from backseat_backend.chat.models import ChatModel

    return ChatModel(name, store, settings)


def _replay_answer(model: "ChatModel", request: ChatRequest, stored: Turn) -> ChatResponse:
    answer = ChatResponse(model.model, request, stored)
    alternatives = iter(stored.exchange.alternatives if stored.exchange else [])
    for token, logprob in zip(stored.token_ids, stored.logprobs, strict=True):
        answer.take(token, logprob, next(alternatives, []))
    return answer


class ChatService:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._idle = store, settings, timedelta(seconds=settings.session_idle_seconds)
        self._loading: dict[str, asyncio.Task[ChatModel]] = {}
        self._in_use = WeakValueDictionary[tuple[str, str | None], asyncio.Lock]()
        self._waiting = 0

    def models(self) -> dict[str, str]:
        return models_of_agents(self._store, self._settings)

    def agent_of(self, model: str) -> tuple[str, str]:
        """Returns the agent that a request's `model` names, and the model that it runs on."""
        agent, models = model.strip().lower(), self.models()
        if agent not in models:
            known = f"The agents are: {', '.join(models)}. `backseat agents add` makes another."
            raise Refusal(f"There is no agent {model!r}. {known}", 404, "model_not_found", "model")
        return agent, models[agent]

    async def _get_model(self, name: str) -> "ChatModel":
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(in_background(partial(_load, name, self._store, self._settings)))
        try:
            return await asyncio.shield(self._loading[name])
        except BackseatError as error:
            self._loading.pop(name, None)  # the next request tries again
            raise Refusal(str(error), 503, "model_not_loaded") from error

    async def keep_closing_idle_sessions(self) -> None:
        while True:
            await asyncio.to_thread(close_idle, self._store, self._idle, self._in_use)
            await asyncio.sleep(min(SWEEP_SECONDS, self._idle.total_seconds()))

    async def answer(self, request: ChatRequest, show: Show = lambda answer, piece: None) -> ChatResponse:
        """Answers a request, and passes each piece to `show`. A main turn has been stored by the time this returns."""
        if self._waiting >= MOST_WAITING:
            problem = f"{MOST_WAITING} requests are waiting already. Try again shortly."
            raise Refusal(problem, 429, "rate_limit_exceeded")
        self._waiting += 1
        try:
            answer = await self._answer(request, show)
        finally:
            self._waiting -= 1
        if piece := answer.piece(is_over=True):
            show(answer, piece)
        return answer

    async def _answer(self, request: ChatRequest, show: Show) -> ChatResponse:
        agent, name = await asyncio.to_thread(self.agent_of, request.model)
        prompt = await asyncio.to_thread(prompt_of, request, self._settings.chat_tokens)
        model = await self._get_model(name)
        session = Session(self._store, agent, request.session_id or "", name)
        session_lock = self._in_use.setdefault((agent, request.session_id), asyncio.Lock())
        async with session_lock if request.is_main or request.session_done else asyncio.Lock():
            if not request.is_main:
                answer = await self._generate(model, agent, prompt, show)
            elif stored := await asyncio.to_thread(session.answered, prompt, self._idle):
                answer = await asyncio.to_thread(_replay_answer, model, request, stored)
            else:
                await _write_uncancelled(session.note_next_state, prompt)
                answer = await self._generate(model, agent, prompt, show)
                await _write_uncancelled(session.add, prompt, answer.turn)
            if request.session_done:
                await _write_uncancelled(session.end)
        return answer

    async def _generate(self, model: "ChatModel", agent: str, prompt: ChatPrompt, show: Show) -> ChatResponse:
        (version, weights), began = await asyncio.to_thread(model.adapter_of, agent), time.monotonic()
        request, pictures = prompt.request, pictures_in(prompt.messages)
        turn = Turn(episode_id="", position=0, actor=Actor.POLICY, outcome=Outcome.UNATTENDED, adapter=version)
        answer = ChatResponse(model.model, request, turn)

        def stops_at(token: int, logprob: float, alternatives: list[tuple[int, float]]) -> bool:
            is_stopped = answer.take(token, logprob, alternatives)
            if piece := answer.piece():
                show(answer, piece)
            return is_stopped

        self._store.activity.mark(turn.id, True)
        try:
            encoded, sampled = await model.reply(prompt, weights, stops_at)
        finally:
            self._store.activity.mark(turn.id, False)
        turn.messages, turn.grammar, turn.temperature = prompt.messages, prompt.grammar, request.temperature
        turn.prompt_token_ids, turn.token_ids, turn.logprobs = encoded.token_ids, sampled.token_ids, sampled.logprobs
        turn.reply, turn.screenshot = sampled.text, pictures[-1] if pictures else None
        turn.exchange = Exchange(digest=prompt.digest, pictures=pictures, alternatives=answer.alternatives)
        turn.seconds = time.monotonic() - began
        return answer


async def _write_uncancelled(write: Callable[..., None], *arguments: object) -> None:
    """Runs a write in a thread to its end even if the request is cancelled, or a retry could be stored beside it."""
    writing = asyncio.create_task(asyncio.to_thread(write, *arguments))
    try:
        await asyncio.shield(writing)
    finally:
        await asyncio.wait([writing])
