"""Reads the model-written wordings, and fills them with values.

In `wordings/*.txt`, `#` opens a site and `=` a routine: its shown sentence, then the sort and label of each slot. A
sort is a key of `values.STYLES` (after `@` for a row, after `*` for a list) or options between slashes. `+` gives a
paraphrase and `-` a near miss, doubled if it is not in English.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Literal

from backseat_shared.routines.routine import Parameter
from backseat_shared.routines.templates import literal, names_in, parts_of, slot
from scripts.benchmarks.matching.values import AWKWARD_STYLES, STYLES, draw_value

HELD_OUT = ("handbook", "reading-list", "newsroom", "shop", "staff")
"""The sites that nothing is trained on."""

_QUOTES = ['""'] * 8 + ["''", "''", "“”", "„“", "«»", ("« ", " »")]
_FREE_TEXT = ("title", "text", "name", "phrase")
_LEAD_INS = ["Please ", "Can you ", "Could you please ", "I want you to ", "Now ", "Go ahead and ", "I'd like to "]
_TAILS = [", please", " please", " for me", ", thanks", " now"]
_JOINERS = [" and ", " and ", ", and ", ", "]
_FOREIGN_JOINERS = [" und ", " et ", " y ", " and ", ", "]


@dataclass(frozen=True)
class Wording:
    template: str
    is_near_miss: bool = False
    is_foreign: bool = False


@dataclass
class Job:
    site: str
    slots: dict[str, tuple[str, str]]
    """Each slot's sort and label, by its name."""
    wordings: list[Wording] = field(default_factory=list)
    """The job's wordings, of which the first is the one that it was shown with."""

    @property
    def is_question(self) -> bool:
        return self.wordings[0].template.endswith("?")


@dataclass(frozen=True)
class Sentence:
    wording: Wording
    text: str
    template: str
    """The wording's template, with this sentence's quotes and other changes."""
    items: Mapping[str, list[tuple[int, int]]]
    """Where each value stands in the text. A list has several places."""

    @property
    def values(self) -> dict[str, str]:
        return {name: "\n".join(self.text[start:end] for start, end in places) for name, places in self.items.items()}


def read_jobs() -> list[Job]:
    jobs: list[Job] = []
    for path in sorted((Path(__file__).parent / "wordings").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            mark, text = line.split(" ", 1)
            if mark == "#":
                site = text
            elif mark == "=":
                text, *slots = text.split(" | ")
                described = [[word.replace("_", " ") for word in each.split()] for each in slots]
                jobs.append(Job(site, {name: (a, b) for name, (a, b) in zip("abcdef", described, strict=False)}))
            if mark != "#":
                jobs[-1].wordings.append(Wording(text, mark[0] == "-", len(mark) == 2))
    return jobs


def _kind_of(sort: str) -> Literal["option", "row", "text"]:
    if "/" in sort:
        return "option"
    return "row" if sort[0] == "@" else "text"


def parameters_of(job: Job, examples: Mapping[str, str]) -> list[Parameter]:
    return [
        Parameter(
            name=name,
            kind=_kind_of(sort),
            example=examples[name],
            label=label,
            choices=sort.split("/") if "/" in sort else [],
            is_list=sort[0] == "*",
        )
        for name, (sort, label) in job.slots.items()
    ]


def draw_values(job: Job, looks: float, random: Random, is_awkward: bool = False) -> dict[str, list[str]]:
    """Draws the items of each slot. Values drawn with the same `looks` resemble each other."""
    values = {}
    for name, (sort, _) in job.slots.items():
        if "/" in sort:
            values[name] = [random.choice(sort.split("/"))]
            continue
        style = Random(f"{looks}{name}").choice((AWKWARD_STYLES if is_awkward else STYLES)[sort.lstrip("@*")])
        count = random.choice([1, 2, 2, 3, 4]) if sort[0] == "*" else 1
        values[name] = [draw_value(style, random) for _ in range(count)]
    return values


def vary(job: Job, wording: Wording, random: Random) -> str:
    """Changes politeness, case and the final mark, as people do."""
    text = wording.template
    is_command = not (wording.is_foreign or job.is_question) and re.fullmatch(r"(?!I|We|The|New)[A-Z][^,;:?]+", text)
    if is_command and random.random() < 0.15:
        lead_in = random.choice(_LEAD_INS)
        text = lead_in + text[0].lower() + text[1:] + ("?" if lead_in[0] == "C" else "")
    elif is_command and random.random() < 0.1:
        text += random.choice(_TAILS)
    if random.random() < 0.08:
        return text.lower().rstrip("? ")
    return text + "." if text[-1] != "?" and random.random() < 0.15 else text


def write(job: Job, wording: Wording, values: Mapping[str, list[str]], quoting: float, random: Random) -> Sentence:
    """Fills a wording in. `quoting` is the chance that it has quotes."""
    has_quotes, quotes = random.random() < quoting, random.choice(_QUOTES)
    varied = vary(job, wording, random)
    text, template, items = "", "", {name: list[tuple[int, int]]() for name in names_in(varied)}
    for plain, name, _ in parts_of(varied):
        text, template = text + plain, template + literal(plain)
        if name is None:
            break
        is_quoted = has_quotes and random.random() < (0.92 if job.slots[name][0].lstrip("@*") in _FREE_TEXT else 0.4)
        opening, closing = (quotes[0], quotes[1]) if is_quoted else ("", "")
        joiner = random.choice(_FOREIGN_JOINERS if wording.is_foreign else _JOINERS)
        between = (closing, opening) if len(values[name]) == 1 or random.random() < 0.5 else ("", "")
        text += opening
        for index, item in enumerate(values[name]):
            text += (joiner if index == len(values[name]) - 1 else ", ").join(between) if index else ""
            items[name].append((len(text), len(text + item)))
            text += item
        text += closing
        template += opening + slot(name) + closing
    return Sentence(wording, text, template, items)
