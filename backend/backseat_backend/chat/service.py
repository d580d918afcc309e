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
"""May be called from any thread."""


def _load(name: str, store: Store, settings: Settings) -> "ChatModel":
    from backseat_backend.chat.models import ChatModel

    return ChatModel(name, store, settings)


def _answer_again(speaker: "ChatModel", request: ChatRequest, stored: Turn) -> ChatResponse:
    answer = ChatResponse(speaker.model, request, stored)
    alternatives = iter(stored.exchange.alternatives if stored.exchange else [])
    for token, logprob in zip(stored.token_ids, stored.logprobs, strict=True):
        answer.take(token, logprob, next(alternatives, []))
    return answer


class ChatService:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._idle = store, settings, timedelta(seconds=settings.session_idle_seconds)
        self._speakers: dict[str, asyncio.Task[ChatModel]] = {}
        self._in_use = WeakValueDictionary[tuple[str, str | None], asyncio.Lock]()
        self._waiting = 0

    def models(self) -> dict[str, str]:
        return models_of_agents(self._store, self._settings)

    def agent_of(self, model: str) -> tuple[str, str]:
        """The agent that a request's `model` names, and the model that it runs on."""
        agent, models = model.strip().lower(), self.models()
        if agent not in models:
            known = f"The agents are: {', '.join(models)}. `backseat agents add` makes another."
            raise Refusal(f"There is no agent {model!r}. {known}", 404, "model_not_found", "model")
        return agent, models[agent]

    async def _speaker(self, name: str) -> "ChatModel":
        if name not in self._speakers:
            self._speakers[name] = asyncio.create_task(in_background(partial(_load, name, self._store, self._settings)))
        try:
            return await asyncio.shield(self._speakers[name])
        except BackseatError as error:
            self._speakers.pop(name, None)  # the next request tries again
            raise Refusal(str(error), 503, "model_not_loaded") from error

    async def keep_closing_idle_sessions(self) -> None:
        while True:
            await asyncio.to_thread(close_idle, self._store, self._idle, self._in_use)
            await asyncio.sleep(min(SWEEP_SECONDS, self._idle.total_seconds()))

    async def answer(self, request: ChatRequest, show: Show = lambda answer, piece: None) -> ChatResponse:
        """A main turn has been stored by the time that this returns."""
        if self._waiting >= MOST_WAITING:
            raise Refusal(
                f"{MOST_WAITING} requests are waiting already. Try again shortly.", 429, "rate_limit_exceeded"
            )
        self._waiting += 1
        try:
            answer = await self._answer(request, show)
        finally:
            self._waiting -= 1
        if piece := answer.piece(is_over=True):
            show(answer, piece)
        return answer

    async def _answer(self, request: ChatRequest, show: Show) -> ChatResponse:
        agent, model = await asyncio.to_thread(self.agent_of, request.model)
        question = await asyncio.to_thread(prompt_of, request, self._settings.chat_tokens)
        speaker = await self._speaker(model)
        session = Session(self._store, agent, request.session_id or "", model)
        its_turn = self._in_use.setdefault((agent, request.session_id), asyncio.Lock())
        async with its_turn if request.is_main or request.session_done else asyncio.Lock():
            if not request.is_main:
                answer = await self._write(speaker, agent, question, show)
            elif stored := await asyncio.to_thread(session.answered, question, self._idle):
                answer = await asyncio.to_thread(_answer_again, speaker, request, stored)
            else:
                await _to_the_end(session.note_next_state, question)
                answer = await self._write(speaker, agent, question, show)
                await _to_the_end(session.add, question, answer.turn)
            if request.session_done:
                await _to_the_end(session.end)
        return answer

    async def _write(self, speaker: "ChatModel", agent: str, question: ChatPrompt, show: Show) -> ChatResponse:
        (version, weights), began = await asyncio.to_thread(speaker.adapter_of, agent), time.monotonic()
        request, pictures = question.request, pictures_in(question.messages)
        turn = Turn(episode_id="", position=0, actor=Actor.POLICY, outcome=Outcome.UNATTENDED, adapter=version)
        answer = ChatResponse(speaker.model, request, turn)

        def stops_at(token: int, logprob: float, alternatives: list[tuple[int, float]]) -> bool:
            is_stopped = answer.take(token, logprob, alternatives)
            if piece := answer.piece():
                show(answer, piece)
            return is_stopped

        self._store.activity.mark(turn.id, True)
        try:
            encoded, sampled = await speaker.reply(question, weights, stops_at)
        finally:
            self._store.activity.mark(turn.id, False)
        turn.messages, turn.grammar, turn.temperature = question.messages, question.grammar, request.temperature
        turn.prompt_token_ids, turn.token_ids, turn.logprobs = encoded.token_ids, sampled.token_ids, sampled.logprobs
        turn.reply, turn.screenshot = sampled.text, pictures[-1] if pictures else None
        turn.exchange = Exchange(digest=question.digest, pictures=pictures, alternatives=answer.alternatives)
        turn.seconds = time.monotonic() - began
        return answer


async def _to_the_end(write: Callable[..., None], *arguments: object) -> None:
    """Even if the request is abandoned, or its retry could overtake this and be stored too."""
    writing = asyncio.create_task(asyncio.to_thread(write, *arguments))
    try:
        await asyncio.shield(writing)
    finally:
        await asyncio.wait([writing])
