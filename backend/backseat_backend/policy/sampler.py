"""Batches sampling requests from any number of browsers, on the one thread that owns the local model."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from backseat_shared.model.encode import Encoded
from backseat_shared.model.load import LocalModel, Weights
from backseat_shared.model.oom import is_out_of_memory, out_of_memory_error
from backseat_shared.model.prefix_cache import PrefixCache
from backseat_shared.model.sample import Manner, Sampled, Writing, advance, read_ahead

MOST_AT_ONCE = 16


@dataclass(eq=False)
class _Request:
    weights: Weights
    encode: Callable[[], Encoded]
    temperature: float
    manner: Manner | None
    beginning: Sequence[int] = ()
    answer: Future[tuple[Encoded, Sampled]] = field(default_factory=Future)
    begun: tuple[Encoded, Writing] | None = None

    def settle(self, error: Exception | None = None) -> None:
        with contextlib.suppress(InvalidStateError):  # abandoned meanwhile
            if error:
                self.answer.set_exception(error)
            elif self.begun and self.begun[1].is_over:
                self.answer.set_result((self.begun[0], self.begun[1].sampled))


class Sampler:
    def __init__(self, model: LocalModel) -> None:
        self._model, self._at_once = model, MOST_AT_ONCE
        self._thread, self._lock = ThreadPoolExecutor(1, thread_name_prefix="model"), threading.Lock()
        self._requests: list[_Request] = []
        self._in_use: Weights | None = None
        self._prefills = PrefixCache(model.device.type)

    async def sample(
        self,
        weights: Weights,
        encode: Callable[[], Encoded],
        heat: float,
        manner: Manner | None = None,
        beginning: Sequence[int] = (),
    ) -> tuple[Encoded, Sampled]:
        """Samples one reply. Requests with the very same `weights` object share a batch and the prefix cache."""
        request = _Request(weights, encode, heat, manner, beginning)
        with self._lock:
            self._requests.append(request)
        self._thread.submit(self._serve)
        return await asyncio.wrap_future(request.answer)

    def look_ahead(self, weights: Weights, beginning: Callable[[], Sequence[int]]) -> None:
        """Prefills the start of a coming prompt, unless a turn is waiting. If that fails, the turn will say why."""

        def read() -> None:
            if not self._waiting() and weights is self._in_use:
                self._use(weights)
                read_ahead(self._model, beginning(), self._prefills)

        self._thread.submit(read)

    async def idle(self) -> None:
        """Returns when all that has been asked for is done."""
        await asyncio.wrap_future(self._thread.submit(lambda: None))

    def _waiting(self) -> list[_Request]:
        with self._lock:
            self._requests = [each for each in self._requests if not each.answer.done()]
            return [*self._requests]

    def _use(self, weights: Weights) -> None:
        if weights is not self._in_use:
            self._prefills.clear()
        if weights is not self._model.in_use:
            self._model.use(weights)
        self._in_use = weights

    def _serve(self) -> None:
        while waiting := self._waiting():
            batch = [each for each in waiting if each.weights is waiting[0].weights][: self._at_once]
            if unbegun := next((each for each in batch if each.begun is None), None):
                self._attempt(partial(self._begin, unbegun), [unbegun], len(batch))
            else:
                self._attempt(partial(self._advance, batch), batch, len(batch))

    def _attempt(self, work: Callable[[], None], requests: Sequence[_Request], at_once: int) -> None:
        try:
            work()
        except Exception as error:  # noqa: BLE001 - raised again by whoever waits
            if is_out_of_memory(error) and self._make_room(at_once):
                return
            if len(requests) == 1:
                requests[0].settle(out_of_memory_error(self._model, "thinking") if is_out_of_memory(error) else error)
                return
            for each in requests:  # so that only the one to blame fails
                self._attempt(partial(self._advance, [each]), [each], 1)

    def _begin(self, request: _Request) -> None:
        encoded = request.encode()
        request.begun = encoded, Writing(self._model, encoded, request.temperature, request.beginning, request.manner)

    def _advance(self, batch: Sequence[_Request]) -> None:
        self._use(batch[0].weights)
        advance(self._model, [each.begun[1] for each in batch if each.begun], self._prefills)
        for each in batch:
            each.settle()

    def _make_room(self, at_once: int) -> bool:
        """Frees memory by clearing the prefix cache and halving the batch. Returns False if neither was possible."""
        had_read = self._prefills.clear()
        if at_once > 1:
            self._at_once = at_once // 2
        return had_read or at_once > 1
