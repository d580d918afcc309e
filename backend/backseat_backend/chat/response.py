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
        """The turn need only have its tokens by the time that this is finished."""
        self._vocabulary, self._request, self.turn = model.grammar_tokenizer, request, turn
        self._reading = StreamParser(request.stop, bool(callable_tools(request)), model.family.text_lead)
        self._unsent: list[Json] = []
        self._pieces: list[Piece] = []
        self.alternatives: list[list[tuple[int, float]]] = []

    def _token(self, token: int, logprob: float) -> Json:
        spelling = self._vocabulary.decode_bytes([token]).removeprefix(b"\xff")  # which marks a special token
        return {"token": spelling.decode(errors="replace"), "bytes": [*spelling], "logprob": logprob}

    def take(self, token: int, logprob: float, alternatives: list[tuple[int, float]]) -> bool:
        """True at a stop sequence."""
        self.alternatives += [alternatives] if self._request.top_logprobs else []
        if token != self._vocabulary.eos_token:
            self._reading.take(self._vocabulary.decode_bytes([token]))
            self._unsent.append(self._token(token, logprob) | {"top_logprobs": [self._token(*e) for e in alternatives]})
        return self._reading.is_stopped

    def piece(self, is_over: bool = False) -> Piece | None:
        """What is new since the last, if any of it may be shown."""
        if not (words := self._reading.news(is_over)) and not (is_over and self._unsent):
            return None
        self._pieces.append(Piece(words, self._unsent))
        self._unsent = []
        return self._pieces[-1]

    def _calls(self) -> list[Json]:
        return [
            {
                "id": f"call_{self.turn.id[:20]}{number}",
                "type": "function",
                "function": {"name": name, "arguments": text},
            }
            for number, (name, text) in enumerate(self._reading.calls())
        ]

    def _finish_reason(self) -> str:
        if self.turn.token_ids[-1] != self._vocabulary.eos_token and not self._reading.is_stopped:
            return "length"
        return "tool_calls" if self._reading.calls() else "stop"

    def _usage(self) -> Json:
        read, written = len(self.turn.prompt_token_ids), len(self.turn.token_ids)
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        about = {"id": ID_PREFIX + self.turn.id, "object": kind, "created": int(self.turn.created_at.timestamp())}
        return about | {
            "model": self._request.model,
            "system_fingerprint": self.turn.adapter or BASE,
            "choices": choices,
        }

    def _choice(self, logprobs: list[Json] | None = None, finish_reason: str | None = None, **told: Json) -> Json:
        is_wanted = logprobs is not None and (self._request.logprobs or self._request.top_logprobs)
        listed = {"content": logprobs, "refusal": None} if is_wanted else None
        return {"index": 0, "logprobs": listed, "finish_reason": finish_reason, **told}

    def whole(self) -> Json:
        words, calls = "".join(each.words for each in self._pieces), self._calls()
        message: Json = {"role": "assistant", "content": (words or None) if calls else words, "refusal": None}
        logprobs = [token for each in self._pieces for token in each.logprobs]
        choice = self._choice(
            logprobs, self._finish_reason(), message=message | ({"tool_calls": calls} if calls else {})
        )
        return self._envelope("chat.completion", [choice]) | {"usage": self._usage()}

    def chunk(self, delta: Json, logprobs: list[Json] | None = None, finish_reason: str | None = None) -> Json:
        return self._envelope("chat.completion.chunk", [self._choice(logprobs, finish_reason, delta=delta)])

    def last_chunks(self) -> list[Json]:
        chunks = [self.chunk({"tool_calls": [call | {"index": index}]}) for index, call in enumerate(self._calls())]
        chunks.append(self.chunk({}, finish_reason=self._finish_reason()))
        usage = self._envelope("chat.completion.chunk", []) | {"usage": self._usage()}
        return chunks + [usage] * self._request.stream_options.include_usage
