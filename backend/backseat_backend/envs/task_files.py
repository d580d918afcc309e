"""Loads tasks for evaluation and practice: from a file, as published benchmarks spell them, or from MiniWoB++."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from backseat_backend.envs import miniwob
from backseat_backend.envs.demonstrations import HELD_OUT_SEEDS
from backseat_backend.table_reader import read_rows
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import MAX_SENTENCE
from backseat_shared.sites import site_of, with_scheme

MINIWOB = "miniwob"
SEEDS_APART = 100_000
PROBLEMS_SHOWN = 10

# Ours, then Online-Mind2Web's, WebVoyager's and DeepShop's, and OpenWebRL's.
ID = ("id", "task_id")
SENTENCE = ("task", "confirmed_task", "ques", "task_name")
URL = ("url", "website", "web", "start_url")
ANSWER = ("answer", "definite_answer")
GROUP = ("group", "level", "difficulty", "web_name")


@dataclass(frozen=True)
class Task:
    """A task and how to score it. Only the sentence is ever shown to the policy."""

    id: str
    sentence: str
    url: str
    answers: tuple[str, ...] = ()
    """The expected answers, of which any one is right."""
    checker: str = ""
    """JavaScript that tells success on the page where the task ends."""
    group: str = ""
    line: int | None = None
    miniwob: tuple[str, int] | None = None
    """A page and its seed. The page then gives the sentence and the reward."""
    repeat: int = 0
    """How many rows before it ask for just the same."""

    @property
    def sites(self) -> list[str]:
        return [*filter(None, [site_of(self.url)])]


def _read_text(name: str, value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError(f"`{name}` must be text")
    if value is None:
        return ""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text.strip().encode(errors="replace").decode()


def _read_field(row: Mapping[str, object], names: Sequence[str]) -> str:
    return next(filter(None, (_read_text(name, row.get(name)) for name in names)), "")


def _read_answers(row: Mapping[str, object]) -> tuple[str, ...]:
    for name in ANSWER:
        given = row.get(name)
        texts = [_read_text(name, each) for each in (given if isinstance(given, list) else [given])]
        if any(texts):
            return tuple(filter(None, texts))
    return ()


def _read_url(typed: str) -> str:
    if not typed:
        raise ValueError(f"it has no URL (in one of: {', '.join(URL)})")
    url = with_scheme(typed)
    site = site_of(url) or ""
    # Without a scheme any word would pass for a host, such as `n/a`, or a sentence in the wrong column.
    plausible = url == typed or "." in site or ":" in site or site == "localhost"
    if not site or not plausible or re.search(r"[\s,;]", urlsplit(url).hostname or ""):
        raise ValueError(f"{typed[:80]!r} is not an http or https address")
    return url


def _read_task(row: Mapping[str, object], line: int, position: int, checker: str) -> Task:
    sentence = _read_field(row, SENTENCE)
    if not sentence:
        raise ValueError(f"it has no task sentence (in one of: {', '.join(SENTENCE)})")
    if len(sentence) > MAX_SENTENCE:
        raise ValueError(f"its task has {len(sentence)} characters, and the limit is {MAX_SENTENCE}")
    url, checker = _read_url(_read_field(row, URL)), _read_field(row, ["checker"]) or checker
    group = _read_field({name: value for name, value in row.items() if isinstance(value, str)}, GROUP)
    return Task(_read_field(row, ID) or str(position), sentence, url, _read_answers(row), checker, group, line)


def _make_ids_unique(tasks: Sequence[Task]) -> list[Task]:
    """Makes the ids unique and numbers the repeats, since every row is run. A second `a` is called `a#2`."""
    ids: Counter[str] = Counter()
    contents: Counter[Task] = Counter()
    distinct = []
    for task in tasks:
        content, name = replace(task, id="", group="", line=None), task.id
        while ids[name]:
            ids[name] += 1
            name = f"{name}#{ids[name]}"
        distinct.append(replace(task, id=name, repeat=contents[content]))
        ids[name] += 1
        contents[content] += 1
    return distinct


def _is_header(names: Collection[str]) -> bool:
    return any(name in SENTENCE for name in names) and any(name in URL for name in names)


def read_tasks(path: Path, checker: str = "") -> list[Task]:
    """Reads a task file. `checker` is for the rows that have none of their own. One bad row refuses the file."""
    tasks, problems = [], []
    for position, (line, row) in enumerate(read_rows(path, _is_header), start=1):
        try:
            tasks.append(_read_task(row, line, position, checker))
        except ValueError as error:
            problems.append(f"{path}, line {line}: {error}.")
    if problems:
        more = [f"And {len(problems) - PROBLEMS_SHOWN} more."] if len(problems) > PROBLEMS_SHOWN else []
        raise BackseatError("\n".join([*problems[:PROBLEMS_SHOWN], *more]))
    if not tasks:
        raise BackseatError(f"{path} holds no tasks.")
    return _make_ids_unique(tasks)


def miniwob_tasks(names: Sequence[str], episodes: int, seed: int) -> list[Task]:
    """Lists MiniWoB++ tasks on held-out seeds, so ordered that the first few are of different pages."""
    pages = sorted(path.stem for path in (miniwob.pages_folder() / MINIWOB).glob("*.html"))
    names = pages if names == ["all"] else [*dict.fromkeys(names or miniwob.SCRIPTS)]
    for name in names:
        if name not in pages:
            near = ", ".join(difflib.get_close_matches(name, pages) or ["all"])
            raise BackseatError(f"MiniWoB++ has no page {name!r}. Did you mean: {near}?")
    first = HELD_OUT_SEEDS + SEEDS_APART * seed
    return [
        Task(f"{name}/{each}", "", "", group=name, miniwob=(name, each))
        for each in range(first, first + episodes)
        for name in names
    ]


def load_tasks(source: str, checker: str, episodes: int, seed: int) -> list[Task]:
    """Loads the tasks of `source`, which is a file, `miniwob`, or `miniwob:` and the names of its pages."""
    kind, _, names = source.partition(":")
    if kind.lower() != MINIWOB:
        return read_tasks(Path(source), checker)
    if checker:
        raise BackseatError("MiniWoB++ pages have their own checker. Leave --checker out.")
    return miniwob_tasks([name.strip().lower() for name in names.split(",") if name.strip()], episodes, seed)
