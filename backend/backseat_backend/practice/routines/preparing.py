"""Gets routines ready for practice: the opt-in and the sign-in for their sites, and the approval of their reads."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from backseat_backend.practice.routines.approving import Approver, CannotBePractised
from backseat_backend.practice.routines.collect import Practised
from backseat_backend.practice.routines.ending import Ending
from backseat_backend.practice.routines.questions import Ask, Unanswered
from backseat_backend.practice.routines.reference import Referrer, SignedOut
from backseat_backend.practice.routines.signing_in import ask_for_sign_in
from backseat_backend.practice.routines.values import ValuePool
from backseat_shared.errors import BackseatError
from backseat_shared.routines.templates import fill
from backseat_shared.sites import site_of
from backseat_shared.store import consent
from backseat_shared.store.routines import Current, sites_of
from backseat_shared.store.store import Store


def note_problem(store: Store, routine: Current, problem: str) -> None:
    """Keeps why the routine is not practised, for the dashboard. Nothing is kept once its site is withdrawn."""
    with contextlib.suppress(BackseatError):
        consent.save_approval(store, routine, consent.approval_of(store, routine).model_copy(update={"note": problem}))


def _address_on(site: str, routine: Current) -> str:
    body = routine.body
    addresses = [fill(body.start, body.examples), *(each.address.partition("{")[0] for each in body.steps)]
    return next((each for each in addresses if site_of(each) == site), f"https://{site}/")


@dataclass
class Preparation:
    referrer: Referrer
    ask: Ask
    chromium: Path | None = None
    on_left_out: Callable[[Current, str], None] = lambda routine, problem: None
    _asked: set[str] = field(default_factory=set)
    """The sites about whose sign-in the user has been asked. They are not asked twice."""

    async def _sign_in(self, site: str, routine: Current, is_expired: bool) -> bool:
        if site in self._asked:
            return False
        self._asked.add(site)
        with contextlib.suppress(Unanswered):
            if sign_in := await ask_for_sign_in(site, _address_on(site, routine), self.chromium, self.ask, is_expired):
                consent.opt_in(self.referrer.store, site, sign_in)
                return True
        return False

    async def _approve(self, routine: Current, values: ValuePool, rng: Random) -> Practised:
        store = self.referrer.store
        approver = Approver(self.referrer, routine, consent.approval_of(store, routine), values, self.ask)
        try:
            return Practised(routine, await approver.approve(rng), values, Ending.of(store, routine))
        except CannotBePractised:
            approver.approval.refused = []  # so that the user can answer otherwise next time
            raise
        except Unanswered as error:
            raise BackseatError(f"It needs your answer: {error}") from error
        finally:
            consent.save_approval(store, routine, approver.approval)

    async def _prepare(self, routine: Current, rng: Random) -> Practised:
        for site in sorted(sites_of(routine.body) - consent.opted_in(self.referrer.store)):
            if not await self._sign_in(site, routine, is_expired=False):
                raise BackseatError(f"You have not allowed practice on {site}.")
        values = ValuePool(routine.body)
        try:
            return await self._approve(routine, values, rng)
        except SignedOut:
            if not await self._sign_in(routine.row.site, routine, is_expired=True):
                raise
        return await self._approve(routine, values, rng)

    async def prepare(self, routine: Current, rng: Random) -> Practised | None:
        """Returns the routine as it is to be practised, or reports why it cannot be."""
        try:
            return await self._prepare(routine, rng)
        except BackseatError as error:
            note_problem(self.referrer.store, routine, str(error))
            self.on_left_out(routine, str(error))
            return None
