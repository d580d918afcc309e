"""A generated application: its data, its design, and what a request does to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random

from scripts.starter.wording import Control, Subject, Value, controls, lines_of, say, subjects, value_of_sort

PAGE_ROWS = 9
Record = dict[str, Value]


@dataclass
class Section:
    """One subject as this site shows it, at `path`."""

    subject: Subject
    path: str
    labels: dict[str, str]
    """Of its fields."""
    words: dict[str, str]
    """The labels of its links and buttons."""
    columns: list[str]
    records: dict[int, Record] = field(default_factory=dict)

    @property
    def has_list(self) -> bool:
        return self.subject.kind == "records"

    def name_of(self, number: int) -> str:
        return str(self.records[number][self.subject.key])

    def matching(self, query: str) -> list[int]:
        return [each for each in self.records if query.lower() in self.name_of(each).lower()]


def _draw_record(subject: Subject, rng: Random) -> Record:
    record = {key: each.draw(rng) for key, each in subject.fields.items()}
    for key in (key for key, each in subject.fields.items() if each.long):
        record[key] = "\n".join(dict.fromkeys(str(subject.fields[key].draw(rng)) for _ in range(rng.randint(1, 3))))
    return record


def _draw_section(subject: Subject, path: str, rng: Random) -> Section:
    keys, own = [*subject.fields], subject.words
    order = keys if rng.random() < 0.5 else [keys[0], *rng.sample(keys[1:], len(keys) - 1)]
    words = {name: say(f"generic.labels.{name}", rng) for name in ("save", "edit", "delete", "confirm", "next")}
    words["menu"] = rng.choice(own["menu"])
    words["new"] = rng.choice(own["new"]) if "new" in own and rng.random() < 0.8 else say("generic.labels.new", rng)
    words["send"] = rng.choice(own["send"]) if rng.random() < 0.5 else say("generic.labels.create", rng)
    short = [key for key in keys[1:] if not subject.fields[key].long and not subject.fields[key].box]
    labels = {key: rng.choice(subject.fields[key].labels) for key in order}
    section = Section(subject, path, labels, words, rng.sample(short, min(rng.randint(0, 3), len(short))))
    for number in range(rng.choice([3, 5, 8, 14, 20]) if section.has_list else subject.kind == "settings"):
        record = _draw_record(subject, rng)
        if record[subject.key] in [each[subject.key] for each in section.records.values()]:
            record[subject.key] = f"{record[subject.key]} {rng.choice([number, '(old)', 'II', 2020 + number])}"
        section.records[number] = record
    return section


@dataclass(frozen=True)
class Design:
    seed: int
    listing: str
    row_actions: bool
    creating: str
    """`form`; `name first`, which asks for the name on a page of its own; or `by search`, as in many wikis."""
    confirming: str
    after_saving: str
    labelling: str
    search_in_header: bool
    search_button: bool
    actions_in_menu: bool
    radios: bool
    flashes: bool
    trouble: str
    """`missing` insists on one field, and `refused` turns every write down."""


def _draw_design(seed: int, rng: Random) -> Design:
    return Design(
        seed,
        listing=rng.choice(["table", "table", "cards", "list"]),
        row_actions=rng.random() < 0.45,
        creating=rng.choices(["form", "name first", "by search"], [7, 2, 1])[0],
        confirming=rng.choice(["page", "page", "dialog", "none"]),
        after_saving=rng.choice(["list", "record", "record", "form"]),
        labelling=rng.choice(["label", "label", "colon", "placeholder", "table"]),
        search_in_header=rng.random() < 0.65,
        search_button=rng.random() < 0.5,
        actions_in_menu=rng.random() < 0.2,
        radios=rng.random() < 0.3,
        flashes=rng.random() < 0.6,
        trouble=rng.choices(["", "missing", "refused"], [16, 2, 2])[0],
    )


class Site:
    def __init__(self, seed: int, held_out: bool = False) -> None:
        rng, pool = Random(seed), subjects(held_out)
        self.name, self.design = value_of_sort("company", rng), _draw_design(seed, rng)
        main = rng.choices(pool, [2 if each.kind == "records" else 1 for each in pool])[0]
        others = rng.sample([each for each in subjects() if each is not main], rng.randint(0, 4))
        self.sections = [_draw_section(each, f"/s{number}", rng) for number, each in enumerate([main, *others])]
        self.main = self.sections[0]
        taken = {word for each in self.sections for word in each.words.values()}
        taken |= {
            each for name in ("edit", "delete", "new", "home", "go") for each in lines_of(f"generic.labels.{name}")
        }
        free = [each for each in controls("common") if taken.isdisjoint(each.labels)]
        self.links: list[tuple[str, Control]] = [
            (rng.choice(each.labels), each) for each in rng.sample(free, rng.choice([6, 12, 20, 30]))
        ]
        """The links that every page has. The nth leads to `/c{n}`."""
        self.required = rng.choice([key for key, each in main.fields.items() if not each.box and not each.options])
        self.writes: list[tuple[str, Record]] = []
        self.message, self.fault = "", ""
        """What the next page is to say, and the trouble that the last write met."""

    def locate(self, path: str) -> tuple[Section | None, int | None, str]:
        """Returns the section, the record's number and the last word of a path such as `/s0/3/edit`."""
        if not (found := re.fullmatch(r"/s(\d+)(?:/(\d+))?(?:/(\w+))?", path)):
            return None, None, ""
        return self.sections[int(found[1])], int(found[2]) if found[2] else None, found[3] or ""

    def post(self, path: str, form: Mapping[str, str]) -> str:
        """Takes a form, and returns the path to go on to."""
        section, number, verb = self.locate(path)
        assert section
        rng, subject, design = Random(self.design.seed), section.subject, self.design
        record: Record = {
            key: key in form if each.box else form.get(key, "").replace("\r\n", "\n")
            for key, each in subject.fields.items()
        }
        name = section.name_of(number) if verb == "delete" and number is not None else record[subject.key]
        slots = {"record": name, "noun": subject.words["nouns"][0], "label": self.main.labels[self.required]}
        is_missing = section is self.main and verb != "delete" and not record[self.required]
        self.fault = design.trouble if design.trouble == "refused" or is_missing else ""
        if self.fault:
            self.message = say(f"generic.messages.{self.fault}", rng, **slots)
            return section.path if verb == "delete" else ""
        self.writes.append((path, record))
        kind = "deleted" if verb == "delete" else "thanks" if subject.kind == "request" else "saved"
        self.message = say(f"generic.messages.{kind}", rng, **slots) if design.flashes or kind == "thanks" else ""
        if verb == "delete" and number is not None:
            del section.records[number]
            return section.path
        if not section.has_list:
            section.records |= {0: record} if subject.kind == "settings" else {}
            return section.path if subject.kind == "settings" else f"{section.path}/thanks"
        if number is None:
            number = max(section.records, default=0) + 1
            section.records = {number: record} | section.records
        section.records[number] = record
        own = f"{section.path}/{number}"
        return {"list": section.path, "record": own, "form": f"{own}/edit"}[design.after_saving]
