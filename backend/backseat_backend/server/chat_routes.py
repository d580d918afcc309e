"""The OpenAI-compatible routes, under /v1."""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.exceptions import HTTPException

from backseat_backend.chat.errors import Refusal, check_agent
from backseat_backend.chat.feedback import take_feedback
from backseat_backend.chat.request import Body, ChatRequest, Feedback, read_body
from backseat_backend.chat.response import ChatResponse, Json, Piece
from backseat_backend.chat.service import ChatService
from backseat_backend.server.bodies import BadBody
from backseat_shared.errors import BackseatError
from backseat_shared.faults import find_folder_fault
from backseat_shared.store.store import Store


def _event(content: Json) -> str:
    return f"data: {json.dumps(content)}\n\n"


async def _stream_reply(service: ChatService, request: ChatRequest) -> Response:
    """Streams a reply as server-sent events. Nothing is sent before the first words, so a refusal keeps its status."""
    pieces, loop = asyncio.Queue[tuple[ChatResponse, Piece] | None](), asyncio.get_running_loop()

    def show(answer: ChatResponse, piece: Piece) -> None:
        loop.call_soon_threadsafe(pieces.put_nowait, (answer, piece))

    answering = asyncio.create_task(service.answer(request, show))
    answering.add_done_callback(lambda _: pieces.put_nowait(None))
    first = await pieces.get()
    opening = (first[0] if first else answering.result()).chunk({"role": "assistant"})

    async def events(shown: tuple[ChatResponse, Piece] | None) -> AsyncIterator[str]:
        try:
            yield _event(opening)
            while shown:
                answer, piece = shown
                yield _event(answer.chunk({"content": piece.words} if piece.words else {}, piece.logprobs))
                shown = await pieces.get()
            yield "".join(map(_event, answering.result().last_chunks())) + "data: [DONE]\n\n"
        except BackseatError as error:
            yield _event(Refusal.of(error).body)
        finally:
            answering.cancel()  # if the client has gone, the reply is neither finished nor stored

    return StreamingResponse(events(first), media_type="text/event-stream")


def _model_entry(agent: str, model: str) -> Json:
    return {"id": agent, "object": "model", "created": 0, "owned_by": "backseat", "root": model}


def _key_holder(sent: Request) -> str | None:
    """Returns the one agent that the request's key is for, or None if it came with the token."""
    return sent.scope.get("auth")


async def _read_request(kind: type[Body], sent: Request) -> Body:
    body = bytearray()  # `sent.body()` would hold it twice, and keep it until the reply is written
    async for piece in sent.stream():
        body += piece
    return await asyncio.to_thread(read_body, kind, body, sent.headers)


def chat_app(store: Store, desk: ChatService) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/models")
    def get_models(sent: Request) -> Json:
        models = [(agent, model) for agent, model in desk.models().items() if _key_holder(sent) in (None, agent)]
        return {"object": "list", "data": [_model_entry(*each) for each in models]}

    @app.get("/models/{name:path}")
    def get_model(name: str, sent: Request) -> Json:
        check_agent(name, _key_holder(sent))
        return _model_entry(*desk.agent_of(name))

    @app.post("/chat/completions")
    async def complete(sent: Request) -> Response:
        request = await _read_request(ChatRequest, sent)
        check_agent(request.model, _key_holder(sent))
        if request.stream:
            return await _stream_reply(desk, request)
        answer = await desk.answer(request)
        return await asyncio.to_thread(lambda: JSONResponse(answer.whole()))

    @app.post("/feedback")
    async def give_feedback(sent: Request) -> Json:
        episode = await asyncio.to_thread(take_feedback, store, await _read_request(Feedback, sent), _key_holder(sent))
        return {"object": "feedback", "model": episode.agent, "session_id": episode.session, "episode_id": episode.id}

    @app.exception_handler(BackseatError)
    async def refuse(_request: Request, error: BackseatError) -> Response:
        return Refusal.of(error).response

    @app.exception_handler(BadBody)
    async def refuse_the_body(_request: Request, error: BadBody) -> Response:
        return Refusal(error.detail, error.status_code).response

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        return Refusal(f"{error.detail}: {request.method} {request.url.path}", error.status_code).response

    @app.exception_handler(Exception)
    async def own_fault(_request: Request, error: Exception) -> Response:
        if isinstance(error, OSError) and (fault := find_folder_fault(error, store.home)):
            return Refusal.of(fault).response
        return Refusal(f"Backseat failed with a {type(error).__name__}. Its log says more.", 500).response

    return app
