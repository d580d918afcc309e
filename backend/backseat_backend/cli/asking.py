"""Puts practice's questions to the user: in the terminal, or as JSON lines to the dashboard that started it."""

import asyncio
import os
import queue
import signal
import threading

from backseat_backend.cli.console import say
from backseat_backend.cli.stdin import take_stdin
from backseat_backend.practice.routines.questions import Unanswered
from backseat_shared.protocol.api import PracticeQuestion

_POLL_SECONDS = 0.1


class Asker:
    def __init__(self, takes_suggestions: bool = False, in_json: bool = False) -> None:
        """With `in_json`, the end of the input ends this process, which so cannot outlive the server."""
        self._takes_suggestions, self._in_json = takes_suggestions, in_json
        self._lines = queue.SimpleQueue[str | None]()
        self._reader = threading.Thread(target=self._read, daemon=True)
        if in_json:
            self._reader.start()

    def _read(self) -> None:
        for line in take_stdin():
            self._lines.put(line.decode(errors="replace").strip())
        self._lines.put(None)
        if self._in_json:
            os.kill(os.getpid(), signal.SIGTERM)

    async def _next_line(self, question: PracticeQuestion) -> str:
        if self._reader.ident is None:
            self._reader.start()
        while self._lines.empty():
            await asyncio.sleep(_POLL_SECONDS)
        if (line := self._lines.get()) is None:
            self._lines.put(None)
            raise Unanswered(question.text)
        return line

    async def __call__(self, question: PracticeQuestion) -> str:
        if self._in_json:
            print(question.model_dump_json(), flush=True)
            if (answer := await self._next_line(question)) not in question.choices:
                raise Unanswered(question.text)
            return answer
        say(question.text, "bold")
        for line in question.lines:
            say(f"  {line}")
        if self._takes_suggestions and question.suggested:
            say(f"{question.choices[question.suggested]}, by --yes.")
            return question.suggested
        keys = {str(number): key for number, key in enumerate(question.choices, start=1)}
        for number, key in keys.items():
            say(f"  {number}. {question.choices[key]}")
        while True:
            say(f"Type a number from 1 to {len(keys)}, and press Enter.")
            if (typed := (await self._next_line(question)).rstrip(".")) in keys:
                return keys[typed]
