"""An application in which workflows have been shown, and whose simulated user has signed in for practice."""

import contextlib
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Generic, TypeVar

from platformdirs import user_cache_path
from pydantic import BaseModel
from pydantic_settings import BaseSettings, SettingsConfigDict
from rapidfuzz import fuzz

from backseat_backend.practice.routines.signing_in import sign_in_of, sign_in_window
from backseat_backend.routines.making import catch_up
from backseat_shared.protocol.api import PracticeQuestion
from backseat_shared.settings import Settings
from backseat_shared.store import consent
from backseat_shared.store.routines import Current, sites_of
from scripts.benchmarks.workflows import development, held_out
from scripts.benchmarks.workflows.results import hash_product
from scripts.benchmarks.workflows.session import Showing, open_session
from scripts.benchmarks.workflows.workflow import Application, Case, Fact, Workflow

WORKFLOWS = {
    "development": (
        ("django_admin", "change_email"),
        ("fossil", "report_bug"),
        ("gitea", "file_issue"),
        ("mailpit", "tag_mail"),
    ),
    "test": (
        ("mediawiki", "add a line to a page"),
        ("mediawiki", "block a user"),
        ("otterwiki", "rename a page"),
        ("shaarli", "post a note"),
        ("shaarli", "find and delete a bookmark"),
        ("wagtail", "unpublish a page"),
    ),
    "confirmation": (
        ("otterwiki", "change the site's description"),
        ("shaarli", "make several bookmarks private"),
        ("wagtail", "publish a news page"),
    ),
    "questions": (("mediawiki", "look up a page's contact"), ("wagtail", "look up a redirect")),
}
SEEDED_CASES = 4
"""So many cases of each workflow put their records into the application, so that practice has rows to draw from."""
_READS_BY_POST = {
    "django_admin": r"action=delete_selected, csrf\w+=\[id\], index=",
    "dokuwiki": r"fn\[search\]",
    "fossil": r"preview=",
}
"""What the simulated user knows to change nothing: a page that asks to confirm, a search, a preview."""

Row = TypeVar("Row", bound=BaseModel)


class Choices(BaseSettings):
    """Variables that narrow a run, such as BENCH_WORKFLOWS=change_email."""

    model_config = SettingsConfigDict(env_prefix="BENCH_", env_ignore_empty=True)

    application: str = ""
    workflows: str = ""
    methods: str = ""
    minutes: float = 20
    episodes: int = 40
    keep: Path | None = None
    """A folder in which the data folders stay."""

    def among(self, known: Sequence[str]) -> list[str]:
        """Returns the chosen methods, in the order of the known ones."""
        named = self.methods.split(",") if self.methods else known
        if unknown := {*named} - {*known}:
            raise SystemExit(f"There is no method {min(unknown)} here. Choose from: {', '.join(known)}.")
        return [each for each in known if each in named]

    def wants(self, application: str, workflow: str | None = None) -> bool:
        is_named = workflow is None or not self.workflows or workflow in self.workflows.split(",")
        return is_named and (not self.application or application in self.application.split(","))


class Kept(Generic[Row]):
    """The results of one seed and one state of the product, by which an interrupted run resumes."""

    def __init__(self, name: str, kind: type[Row]) -> None:
        self._path = user_cache_path("backseat", appauthor=False, ensure_exists=True) / f"{name}-{hash_product()}.jsonl"
        self.folder = self._path.with_suffix("")
        """For whatever else the run must keep."""
        lines = self._path.read_text().split("\n")[:-1] if self._path.exists() else []
        self.rows = [*map(kind.model_validate_json, lines)]

    def add(self, row: Row) -> None:
        self.rows.append(row)
        with self._path.open("a") as file:
            file.write(f"{row.model_dump_json()}\n")
        print(row, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Witness:
    """The application's data, and the length of its server's log, at one moment."""

    facts: Counter[Fact]
    logged: int


@dataclass
class Setting:
    name: str
    application: Application
    folder: Path
    home: Path
    questions: int = 0
    showings: dict[str, Showing] = field(default_factory=dict)

    def workflow(self, name: str) -> Workflow:
        return next(each for each in self.application.workflows if each.name == name)

    def values_for(self, name: str, routine: Current, case: Case) -> dict[str, str]:
        """Returns a case's values under the names of the routine's parameters."""
        shown = {value: own for own, value in self.showings[name].case.values.items()}
        return {
            parameter: case.values[shown[max(shown, key=partial(fuzz.ratio, example))]]
            for parameter, example in routine.body.examples.items()
        }

    async def show(self, workflows: Sequence[Workflow], seed: int) -> dict[str, Current]:
        """Shows each workflow once, and returns the routines by the workflows' names."""
        shown = {}
        async with open_session(self.application, self.home, has_model=False) as session:
            for workflow in workflows:
                rng = Random(f"{seed}/{workflow.name}")
                self.showings[workflow.name] = showing = await session.show(workflow, workflow.case(rng))
                shown[showing.episode_id] = workflow.name
                for _ in range(SEEDED_CASES):
                    workflow.case(rng)
            catch_up(store := session.store)
        routines = {name: own for episode_id, name in shown.items() if (own := store.routines.made_of(episode_id))}
        async with sign_in_window("about:blank", Settings().chromium, headless=True) as page:
            await self.application.sign_in(page)
            sign_in = await sign_in_of(page)
        for site in {site for each in routines.values() for site in sites_of(each.body)}:
            consent.opt_in(store, site, sign_in)
        return routines

    async def answer(self, question: PracticeQuestion) -> str:
        """Approves what is suggested and what it knows to be a read. It never lets a write be sent once."""
        self.questions += 1
        is_read = re.search(_READS_BY_POST.get(self.name, "(?!)"), " ".join(question.lines))
        answer = question.suggested or ("no" if "no" in question.choices else "read" if is_read else "stop")
        print(*question.lines, f"  -> {answer}", sep="\n", file=sys.stderr)
        return answer

    def _log(self) -> str:
        return "".join(each.read_text(errors="replace") for each in sorted(self.folder.rglob("server.log")))

    def witness(self) -> Witness:
        return Witness(Counter(self.application.facts()), len(self._log()))

    def changes_since(self, before: Witness) -> int:
        now = Counter(self.application.facts())
        return ((now - before.facts) + (before.facts - now)).total()

    def methods_since(self, before: Witness) -> Counter[str]:
        """Counts the requests in the server's own log by their method. Some servers log none."""
        return Counter(re.findall(r"\b(GET|POST|PUT|PATCH|DELETE) /", self._log()[before.logged :]))


@contextlib.contextmanager
def start(name: str, keep: Path | None) -> Iterator[Setting]:
    package = held_out if name in held_out.NAMES else development
    with tempfile.TemporaryDirectory(prefix="online-", ignore_cleanup_errors=True) as temporary:
        (folder := Path(temporary, "application")).mkdir()
        homes = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=keep) if keep else temporary)
        with import_module(f"{package.__name__}.{name}").running(folder) as application:
            yield Setting(name, application, folder, homes / "shown")
