"""Draws other values for a routine: rows and options that are on the site now, and made-up text."""

import re
from collections.abc import Iterable, Sequence
from random import Random

from backseat_shared.protocol.observation import Observation
from backseat_shared.routines.dates import FORMATS
from backseat_shared.routines.made_up import made_up
from backseat_shared.routines.offered import is_passage, is_usable, offered_for
from backseat_shared.routines.page import Page
from backseat_shared.routines.routine import Parameter, Routine, Values
from backseat_shared.routines.templates import slot

MOST_ITEMS, MOST_KNOWN, LONGEST_ROW = 4, 500, 200
TRIED_AT_ONCE = 10
"""Of the rows that a run has passed, so many are checked, and may be drawn from then on."""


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
