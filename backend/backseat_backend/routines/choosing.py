"""Decides which routine a task asks for. A known wording needs no model, and a new one is put to the user."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from backseat_backend.episode.transcript import Transcript
from backseat_backend.matching.base import Candidate, Matcher
from backseat_backend.routines.making import catch_up
from backseat_backend.routines.requests import blank_of, checked_values, sentence_of
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import Blank, Chosen, Offer
from backseat_shared.routines.match import fixed_length, read_as, wording_of
from backseat_shared.routines.routine import Values
from backseat_shared.routines.templates import parts_of
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store
from backseat_shared.tables import new_id

log = logging.getLogger(__name__)

MAX_OFFERS = 3
MAX_COMPARED = 60
"""On a site with more routines, the model reads only those that share the most words with the task."""
Ask = Callable[[Offer, str], Awaitable[Chosen | None]]
"""Shows an offer with a note, and returns the user's answer, or None if they went on without answering."""


@dataclass(frozen=True)
class Choice:
    routine: Current
    values: Values
    is_certain: bool = False
    """It may run without asking the user to confirm it."""
    is_requoted: bool = False
    """It is a known wording only on the face of it, so the model's guesses are offered first."""
    is_sure: bool = False
    """It may run with nobody there, if it only reads."""


@dataclass(frozen=True)
class NoChoice:
    reason: str = ""
    """Why none of the site's routines runs. Empty if it has none."""


def routines_in(store: Store) -> list[Current]:
    """Returns the routines that may run. A newer one with the same sentence and site stands in for an older."""
    catch_up(store)
    oldest_first = reversed(store.routines.usable())
    return [*reversed({(each.row.site, each.body.sentence): each for each in oldest_first}.values())]


def _match_known_wordings(task: str, site: str | None, routines: Sequence[Current]) -> list[Choice]:
    """Returns the routines that have this wording, best first. One from another site is never certain."""
    found = []
    for routine in routines:
        for template in routine.templates:
            if reading := read_as(template, routine.body, task):
                is_here = routine.row.site == site
                choice = Choice(routine, reading.values, is_here and not reading.is_doubtful, reading.is_requoted)
                found.append(((is_here, fixed_length(template), choice.is_certain), choice))
    return [choice for _, choice in sorted(found, key=lambda pair: pair[0], reverse=True)]


def _guess_choices(task: str, routines: Sequence[Current], matcher: Matcher) -> list[Choice]:
    if len(routines) > MAX_COMPARED:

        def likeness(routine: Current) -> float:
            return max(fuzz.token_set_ratio(task, each, processor=str.casefold) for each in routine.templates)

        routines = sorted(routines, key=likeness, reverse=True)[:MAX_COMPARED]
    candidates = [Candidate(e.templates, e.body.parameters, e.body.answer is not None) for e in routines]
    try:
        guesses = matcher.guesses(task, candidates) if candidates else []
    except BackseatError as error:
        log.warning("Routines run only on their known wordings: %s", error)
        return []
    return [Choice(routines[each.candidate], each.values, is_sure=each.is_sure) for each in guesses]


async def _candidates(
    task: str, known: Choice | None, routines: Sequence[Current], matcher: Matcher
) -> AsyncIterator[Choice]:
    """Yields what to offer, best first. `routines` are this site's, and come before another's known wording."""
    if known and not known.is_requoted and known.routine in routines:
        yield known
    guesses = await asyncio.to_thread(_guess_choices, task, routines, matcher)
    for choice in guesses:
        yield choice
    if known:
        yield known


def _offer_of(choice: Choice) -> Offer:
    body, parts = choice.routine.body, list[str | Blank]()
    parameters = {each.name: each for each in body.parameters}
    for text, name, _ in parts_of(body.sentence):
        if text:
            parts.append(text)
        if name:
            parts.append(blank_of(parameters[name], choice.values.get(name, "")))
    return Offer(id=new_id(), sentence=sentence_of(body, choice.values), parts=parts)


async def _confirm_choice(choice: Choice, site: str | None, ask: Ask) -> Choice | bool:
    """Offers the choice. Returns it with the user's edits, True if they declined, or False if they did not answer."""
    own = choice.routine.row.site
    note = "" if own == site else f"This routine is for another site, and will go to {own}."
    while (answer := await ask(_offer_of(choice), note)) and answer.yes:
        choice = Choice(choice.routine, {**choice.values, **answer.values})
        try:
            return Choice(choice.routine, checked_values(choice.routine.body, choice.values))
        except BackseatError as error:
            note = str(error)
    return answer is not None


def _remember_wording(transcript: Transcript, choice: Choice) -> None:
    template = wording_of(transcript.episode.task, choice.routine.body, choice.values)
    if template and not transcript.is_private:
        with transcript.stored() as is_stored:
            if is_stored and transcript.store.routines.all(routine_id=choice.routine.id):
                transcript.store.routines.add_wording(choice.routine, template, transcript.episode.id)


async def choose(
    transcript: Transcript, routines: Sequence[Current], site: str | None, matcher: Matcher, ask: Ask | None
) -> Choice | NoChoice:
    """Picks the routine for the task, and its values. `ask` is None if nobody is there to confirm a guess."""
    task, here = transcript.episode.task, [each for each in routines if each.row.site == site]
    known = await asyncio.to_thread(_match_known_wordings, task, site, routines)
    if known and known[0].is_certain:
        return Choice(known[0].routine, checked_values(known[0].routine.body, known[0].values))
    if ask is None:
        readers = [] if known or all(each.body.writes for each in here) else here
        for guess in (await asyncio.to_thread(_guess_choices, task, readers, matcher))[:1]:
            if guess.is_sure and not guess.routine.body.writes and {*guess.values} == {*guess.routine.body.examples}:
                return guess
        if known and known[0].routine in here:
            return NoChoice("This may be a known wording, but a value in it is in doubt. Put the values in quotes.")
        return NoChoice("No routine knows this wording, and nobody is there to confirm one." if here else "")

    offered: list[tuple[str, Values]] = []
    async for choice in _candidates(task, next(iter(known), None), here, matcher):
        if (choice.routine.id, choice.values) in offered:
            continue
        offered.append((choice.routine.id, choice.values))
        answer = await _confirm_choice(choice, site, ask)
        if isinstance(answer, Choice):
            _remember_wording(transcript, answer)
            return answer
        if not answer or len(offered) == MAX_OFFERS:
            break
    return NoChoice("No routine fits this task." if here else "")
