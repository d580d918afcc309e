"""Draws other values for a routine: rows and options that are on the site now, and made-up text."""

import re
import string
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from random import Random

from faker import Faker

from backseat_shared.protocol.observation import Observation
from backseat_shared.routines.dates import FORMATS
from backseat_shared.routines.offered import is_passage, is_usable, offered_for
from backseat_shared.routines.page import Page
from backseat_shared.routines.routine import Parameter, Routine, Values
from backseat_shared.routines.templates import slot

MOST_ITEMS, MOST_KNOWN, LONGEST_ROW = 4, 500, 200
TRIED_AT_ONCE = 10
"""Of the rows that a run has passed, so many are checked, and may be drawn from then on."""
_CANDIDATES = 6


def _like_characters(example: str, rng: Random) -> str:
    """Returns a code or a number of the same build. After a colon a digit stays under 6, as in a time."""

    def redraw(found: re.Match[str]) -> str:
        own, at = found[0], found.start()
        if own.isdigit():
            if ":" in example:
                return str(rng.randint(0, 1 if example[at + 2 : at + 3] == ":" else 5))
            return str(rng.randint(own != "0" and not example[:at][-1:].isdigit(), 9))
        return rng.choice(string.ascii_uppercase)

    return re.sub(r"[0-9]|(?<![a-z])[A-Z](?![a-z])", redraw, example)


def _words_like(example: str, fake: Faker, rng: Random) -> str:
    count = len(example.split())
    makers: list[Callable[[], str]] = [fake.word, fake.user_name, fake.last_name, fake.color_name, fake.domain_word]
    if count > 1:
        makers = [fake.catch_phrase, fake.bs, fake.name, fake.job, fake.company, fake.street_name]
        makers += [lambda: fake.sentence(min(count, 30)).rstrip(".")] * 3
    wanted = count * rng.uniform(0.5, 1.5)
    text = min((rng.choice(makers)() for _ in range(_CANDIDATES)), key=lambda each: abs(len(each.split()) - wanted))
    first = text[0].upper() if example[:1].isupper() else text[0].lower()
    return first + text[1:] + (example[-1] if example[-1] in ".!?" else "")


def made_up(example: str, is_date: bool, rng: Random) -> str:
    """Returns another text of the example's build: an address, a date, a code or some words."""
    fake, day = Faker(), date.today() + timedelta(days=rng.randint(1, 300))
    fake.seed_instance(rng.random())
    if re.fullmatch(r"\d{4}-\d\d-\d\d", example):
        return day.isoformat()
    if is_date:
        return rng.choice([f"{day:%B} {day.day}, {day.year}", f"{day.day} {day:%B %Y}", day.isoformat()])
    if re.fullmatch(r"\S+@\S+\.\w+", example):
        return f"{fake.user_name()}@{fake.domain_word()}.example"
    if re.match(r"https?://\S+$", example):
        return f"https://{fake.domain_word()}.example/{fake.uri_path()}"
    if re.search(r"\d", example) and not re.search(r"[^\W\d_A-Z]{3}", example):
        return _like_characters(example, rng)
    return _words_like(example, fake, rng)


class ValuePool:
    """Knows the rows and options that the routine's runs have passed, and draws from them."""

    def __init__(self, routine: Routine) -> None:
        self._routine, self._rng = routine, Random(0)
        self._known: dict[str, list[str]] = {each.name: [] for each in routine.parameters}
        self._missed: dict[str, list[str]] = {}
        """For a value that the last run did not come across, those that it could have used instead."""
        texts = (each.name for each in routine.parameters if each.kind == "text")
        self._free = {name for name in texts if not any(is_passage(name, step) for step in routine.steps)}
        self._worked: list[Values] = [routine.examples]
        steps = routine.model_dump_json(include={"steps"})
        self._dates = {name for name in self._known if any(slot(name, each) in steps for each in FORMATS)}
        self._unread = {name: "\ufffd" for step in routine.steps for name in step.reads}

    def _note_offers(self, name: str, pages: Sequence[Page], values: Values) -> None:
        firsts = self._unread | {own: each.split("\n")[0] for own, each in values.items()}
        places = [(step, page) for step in self._routine.steps for page in pages]
        offers = [(each, *place) for place in places for each in offered_for(name, place[0], firsts, place[1])]
        offers = [each for each in offers if re.search(r"\w", each[0]) and len(each[0]) <= LONGEST_ROW]
        tried = self._rng.sample(offers, min(len(offers), TRIED_AT_ONCE))
        usable = [each for each, step, page in tried if each[-1] != "…" and is_usable(name, each, step, firsts, page)]
        gone = {*values[name].split("\n")} - {each for each, _, _ in offers} if usable else set()
        self._known[name] = [each for each in dict.fromkeys([*usable, *self._known[name]]) if each not in gone][
            :MOST_KNOWN
        ]
        if gone:
            self._missed[name] = [*dict.fromkeys(usable)]

    def note(self, observations: Iterable[Observation], values: Values, has_worked: bool) -> None:
        """Takes in what the pages of one run offer."""
        if has_worked:
            self._worked.append(values)
        pages, self._missed = [*{(each.url, len(each.outline)): Page(each) for each in observations}.values()], {}
        for parameter in self._routine.parameters:
            if parameter.name not in self._free:
                self._note_offers(parameter.name, pages, values)

    def _draw_one(self, parameter: Parameter, rng: Random, among: Sequence[str] = ()) -> str:
        count = rng.randint(1, MOST_ITEMS) if parameter.is_list else 1
        if parameter.name in self._free:
            example = parameter.example.split("\n")[0].strip() or "text"
            return "\n".join(dict.fromkeys(made_up(example, parameter.name in self._dates, rng) for _ in range(count)))
        known = among or self._known[parameter.name]
        return "\n".join(rng.sample(known, min(count, len(known)))) or parameter.example

    def draw(self, rng: Random) -> dict[str, str]:
        """Until a page has offered others, a row or an option is the one that the routine was shown with."""
        return {each.name: self._draw_one(each, rng) for each in self._routine.parameters}

    def draw_again(self, failed: Values, rng: Random) -> dict[str, str]:
        """Draws after a run that failed, and has been noted. A row that it missed is replaced by one that it passed.

        Otherwise each value may go back to one that has worked. A text may have to name something, such as a page.
        """
        parameters = self._routine.parameters
        if missed := [each for each in parameters if each.name in self._missed]:
            return {**failed, **{each.name: self._draw_one(each, rng, self._missed[each.name]) for each in missed}}
        return self.draw(rng) | {name: each for name, each in rng.choice(self._worked).items() if rng.random() < 0.6}
