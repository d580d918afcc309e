"""A reply in OpenAI's shapes, whole or in chunks. A stored turn gives the same as when it was first written."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from backseat_backend.chat.grammar import callable_tools
from backseat_backend.chat.request import ChatRequest
from backseat_backend.chat.stream_parser import StreamParser
from backseat_shared.store.adapters import BASE
from backseat_shared.tables import Turn

if TYPE_CHECKING:
    from backseat_shared.model.load import LocalModel

ID_PREFIX = "chatcmpl-"

Json = dict[str, Any]


@dataclass(frozen=True)
class Piece:
    words: str
    logprobs: list[Json]


class ChatResponse:
    def __init__(self, model: "LocalModel", request: ChatRequest, turn: Turn) -> None:
        """`turn` may be empty at first. It must have its tokens before `whole` or `last_chunks` is called."""
        self._vocabulary, self._request, self.turn = model.grammar_tokenizer, request, turn
        self._parser = StreamParser(request.stop, bool(callable_tools(request)), model.family.text_lead)
        self._unsent: list[Json] = []
        self._pieces: list[Piece] = []
        self.alternatives: list[list[tuple[int, float]]] = []

    def _token(self, token: int, logprob: float) -> Json:
        spelling = self._vocabulary.decode_bytes([token]).removeprefix(b"\xff")  # which marks a special token
        return {"token": spelling.decode(errors="replace"), "bytes": [*spelling], "logprob": logprob}

    def take(self, token: int, logprob: float, alternatives: list[tuple[int, float]]) -> bool:
        """Adds a sampled token to the reply. Returns True at a stop sequence."""
        if self._request.top_logprobs:
            self.alternatives.append(alternatives)
        if token != self._vocabulary.eos_token:
            self._parser.take(self._vocabulary.decode_bytes([token]))
            self._unsent.append(self._token(token, logprob) | {"top_logprobs": [self._token(*e) for e in alternatives]})
        return self._parser.is_stopped

    def piece(self, is_over: bool = False) -> Piece | None:
        """Returns the text and logprobs that are new since the last piece, if any of them may be shown yet."""
        if not (words := self._parser.news(is_over)) and not (is_over and self._unsent):
            return None
        self._pieces.append(Piece(words, self._unsent))
        self._unsent = []
        return self._pieces[-1]

    def _calls(self) -> list[Json]:
        functions = [{"name": name, "arguments": text} for name, text in self._parser.calls()]
        return [
            {"id": f"call_{self.turn.id[:20]}{number}", "type": "function", "function": function}
            for number, function in enumerate(functions)
        ]

    def _finish_reason(self) -> str:
        if self.turn.token_ids[-1] != self._vocabulary.eos_token and not self._parser.is_stopped:
            return "length"
        return "tool_calls" if self._parser.calls() else "stop"

    def _usage(self) -> Json:
        read, written = len(self.turn.prompt_token_ids), len(self.turn.token_ids)
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        about = {"id": ID_PREFIX + self.turn.id, "object": kind, "created": int(self.turn.created_at.timestamp())}
        about |= {"model": self._request.model, "system_fingerprint": self.turn.adapter or BASE}
        return about | {"choices": choices}

    def _choice(self, logprobs: list[Json] | None = None, finish_reason: str | None = None, **told: Json) -> Json:
        is_wanted = logprobs is not None and (self._request.logprobs or self._request.top_logprobs)
        listed = {"content": logprobs, "refusal": None} if is_wanted else None
        return {"index": 0, "logprobs": listed, "finish_reason": finish_reason, **told}

    def whole(self) -> Json:
        words, calls = "".join(each.words for each in self._pieces), self._calls()
        message: Json = {"role": "assistant", "content": words, "refusal": None}
        if calls:
            message |= {"content": words or None, "tool_calls": calls}
        logprobs = [token for each in self._pieces for token in each.logprobs]
        choice = self._choice(logprobs, self._finish_reason(), message=message)
        return self._envelope("chat.completion", [choice]) | {"usage": self._usage()}

    def chunk(self, delta: Json, logprobs: list[Json] | None = None, finish_reason: str | None = None) -> Json:
        return self._envelope("chat.completion.chunk", [self._choice(logprobs, finish_reason, delta=delta)])

    def last_chunks(self) -> list[Json]:
        chunks = [self.chunk({"tool_calls": [call | {"index": index}]}) for index, call in enumerate(self._calls())]
        chunks.append(self.chunk({}, finish_reason=self._finish_reason()))
        if self._request.stream_options.include_usage:
            chunks.append(self._envelope("chat.completion.chunk", []) | {"usage": self._usage()})
        return chunks
