"""The local model as a judge, without its adapter. A grammar holds it to the form of an answer."""

import asyncio
import json
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from backseat_shared.model.encode import encode_plain
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import sample
from backseat_shared.prompt.budget import cut

TEMPERATURE = 0.7
MAX_RECORD = 2000


class LocalVoice:
    """A judge's `Voice` on a model of its own: the policy's holds an adapter, and must never wait for a judge."""

    def __init__(self, model: LocalModel) -> None:
        self.model, self.url = model.name, ""
        self._local, self._thread = model, ThreadPoolExecutor(1, thread_name_prefix="judge")
        model.use(model.read_adapter(None))

    async def say(self, prompt: str, code: str, record: str, images: Sequence[bytes], words: Sequence[str]) -> str:
        grammar = "start: " + (" | ".join(map(json.dumps, words)) or r"/[^\n]{1,120}/")
        text = f"{prompt.format(code='ANSWER')}\n{cut(record, MAX_RECORD)}\nANSWER:"
        encoded = encode_plain(self._local, text, images[-1] if images else None, grammar)
        abandoned = threading.Event()
        try:
            loop = asyncio.get_running_loop()
            sampled = await loop.run_in_executor(
                self._thread, sample, self._local, encoded, TEMPERATURE, abandoned.is_set
            )
        finally:
            abandoned.set()
        return f"{code}: {sampled.text}"
