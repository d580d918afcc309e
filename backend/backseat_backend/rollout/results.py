"""Why an episode failed, and the file of results from which an evaluation resumes."""

import codecs
import os
from enum import StrEnum
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from backseat_shared.errors import BackseatError


class Cause(StrEnum):
    WRONG = "wrong_result"
    TURNS = "out_of_turns"
    TIME = "out_of_time"
    LOOP = "loop"
    MALFORMED = "malformed_replies"
    SITE = "site_unreachable"
    OBSTACLE = "obstacle"
    BROWSER = "browser"
    ENDPOINT = "endpoint"
    JUDGE = "judge_silent"
    CHECKER = "checker_broken"
    SITE_RULE = "site_rule"
    UNSCORABLE = "unscorable"


POLICYS_OWN = (Cause.WRONG, Cause.TURNS, Cause.TIME, Cause.LOOP, Cause.MALFORMED)
"""The causes that count against the policy. The others are left out of the rate, and tried again by the next run."""

IN_WORDS = {
    Cause.WRONG: "wrong result",
    Cause.TURNS: "out of turns",
    Cause.TIME: "out of time",
    Cause.LOOP: "stuck in a loop",
    Cause.MALFORMED: "malformed replies",
    Cause.SITE: "site unreachable",
    Cause.OBSTACLE: "block page, CAPTCHA, login or PDF",
    Cause.BROWSER: "browser failed",
    Cause.ENDPOINT: "endpoint or model failed",
    Cause.JUDGE: "judge silent",
    Cause.CHECKER: "checker broken",
    Cause.SITE_RULE: "forbidden by your site rules",
    Cause.UNSCORABLE: "no way to score it",
}


class Result(BaseModel):
    key: str
    """A hash of the task and of all that its result depends on."""
    id: str
    task: str
    url: str
    group: str = ""
    model: str
    adapter: str | None = None
    success: bool | None
    """None if it is left out of the rate."""
    cause: Cause | None = None
    detail: str = ""
    scored_by: str | None = None
    answer: str | None = None
    turns: int = 0
    seconds: float = 0
    episode: str | None = None


LINE_START = b'{"key":"'


class ResultsFile:
    """An append-only JSON Lines file of results. Of several lines with one key, the last holds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.latest: dict[str, Result] = {}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            if not path.is_file():
                raise BackseatError(f"{path} is not a plain file. Give --output a file's name.")
            self._read()
        except OSError as error:
            raise BackseatError(f"Cannot keep results in {path}: {error.strerror}.") from error

    def _read(self) -> None:
        lines = self.path.read_bytes().split(b"\n")
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            try:
                result = Result.model_validate_json(line.removeprefix(codecs.BOM_UTF8))
            except ValidationError as error:
                if number < len(lines) or not LINE_START.startswith(line[: len(LINE_START)]):
                    problem = f"{self.path}, line {number}, is not a result of `backseat eval`"
                    raise BackseatError(f"{problem}, so the file was left alone. Choose another --output.") from error
                os.truncate(self.path, self.path.stat().st_size - len(line))  # a kill tore it in the writing
                return
            self.latest[result.key] = result
        if lines[-1]:
            self._write(b"\n")

    def _write(self, data: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def append(self, result: Result) -> None:
        try:
            self._write(result.model_dump_json().encode() + b"\n")
        except OSError as error:
            raise BackseatError(f"Cannot write to {self.path}: {error.strerror}. Run it again to go on.") from error
        self.latest[result.key] = result

    def set_aside(self) -> Path:
        """Starts afresh, and returns where the earlier results now are."""
        names = (self.path.with_name(f"{self.path.name}.{number}.old") for number in count(1))
        kept = self.path.rename(next(name for name in names if not name.exists()))
        self.path.touch(mode=0o600)
        self.latest = {}
        return kept
