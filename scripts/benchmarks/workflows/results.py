"""The trials' results, kept as JSON Lines so that an interrupted run resumes."""

import contextlib
import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from backseat_backend.server.access import EXTENSION_FOLDER
from scripts.benchmarks.workflows.checker import Verdict

_ROOT = Path(__file__).parents[3]

Kind = Literal["showing", "shown", "paraphrase", "near-miss", "renamed", "moved", "banner", "no-routines"]


class Result(BaseModel):
    key: str
    application: str
    workflow: str
    kind: Kind
    sentence: str
    verdict: Verdict
    is_attended: bool = True
    error: str = ""
    seconds: float = 0
    offers: Sequence[str] = ()
    model_turns: int = 0
    is_cut_off: bool = False
    change: str = ""
    applied: Sequence[str] = ()
    """The parts of the page's change that came up."""
    counts: bool = True
    """False if the page was to be changed, and the change never came up."""
    is_broken: bool = False
    """The benchmark itself failed. It counts as not right, and is tried again when the run resumes."""
    episode_id: str = ""
    steps: Sequence[str] = ()

    def __str__(self) -> str:
        verdict = self.verdict
        details = [
            self.error.partition("\n")[0],
            self.change + ("" if self.counts else " (never came up)"),
            f"offered {[*self.offers]}" if self.offers else "",
            f"unwanted {', '.join(verdict.unwanted)[:300]}" if verdict.unwanted else "",
            f"missing {', '.join(verdict.missing)[:200]}" if verdict.is_false_done and verdict.missing else "",
        ]
        kind = f"{self.kind}, {'attended' if self.is_attended else 'unattended'}"
        outcome = "BROKEN" if self.is_broken else str(verdict)
        cells = [self.application, self.workflow, kind, repr(self.sentence), outcome]
        return " | ".join([*cells, "; ".join(filter(None, details)), f"{self.seconds:.1f} s"])


def hash_product() -> str:
    digest = hashlib.sha256()
    for folder in (_ROOT / "backend", _ROOT / "shared", _ROOT / "trainer", EXTENSION_FOLDER):
        for path in sorted(folder.rglob("*")):
            if path.suffix in (".py", ".js", ".json", ".safetensors", ".gz"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class Results:
    """Stores the results of one seed and one state of the product's source."""

    def __init__(self, seed: int, has_model: bool = True) -> None:
        name = f"workflows-{hash_product()}-{seed}{'' if has_model else '-no-model'}"
        self.folder = user_cache_path("backseat", appauthor=False) / name
        self.folder.mkdir(parents=True, exist_ok=True)
        self._path, self._by_key = self.folder / "trials.jsonl", dict[str, Result]()
        for line in self._path.read_text().split("\n") if self._path.exists() else []:
            with contextlib.suppress(ValidationError):  # the last line may have been cut short
                result = Result.model_validate_json(line)
                self._by_key[result.key] = result

    def get(self, key: str) -> Result | None:
        return self._by_key.get(key)

    def is_finished(self, key: str) -> bool:
        return key in self._by_key and not self._by_key[key].is_broken

    def add(self, result: Result) -> None:
        self._by_key[result.key] = result
        with self._path.open("a") as file:
            file.write(f"{result.model_dump_json()}\n")
        print(result, file=sys.stderr, flush=True)
