"""Gives out the one matcher of the process. Importing this loads neither torch nor any weights."""

import threading
from collections.abc import Sequence

from backseat_backend.matching.base import Candidate, Guess, Matcher
from backseat_shared.errors import BackseatError


class _LazyMatcher:
    """Loads the models at the first call that needs them, and lets one thread at a time use them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: Matcher | None = None

    def guesses(self, sentence: str, candidates: Sequence[Candidate]) -> list[Guess]:
        if not candidates or not sentence.strip():
            return []
        with self._lock:
            return self._load().guesses(sentence, candidates)

    def same_job(self, task: str, others: Sequence[str]) -> list[bool]:
        if all(other == task for other in others):
            return [True] * len(others)
        with self._lock:
            return self._load().same_job(task, others)

    def _load(self) -> Matcher:
        if self._loaded is None:
            try:
                from backseat_backend.matching.encoder import Encoder
                from backseat_backend.matching.matcher import Heads, ModelMatcher
            except ModuleNotFoundError as error:
                raise BackseatError(f"{error.name} is not installed.") from error
            self._loaded = ModelMatcher(Encoder(), Heads.load())
        return self._loaded


_MATCHER = _LazyMatcher()


def load_matcher() -> Matcher:
    return _MATCHER
