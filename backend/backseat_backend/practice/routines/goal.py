"""The writes that the routine made behind the fence, and how a try's requests compare with them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from backseat_backend.rollout.fence.requests import Request
from backseat_backend.rollout.fence.templates import covers, template_of, widened
from backseat_backend.rollout.fence.traffic import Exchange, is_own
from backseat_shared.routines.approval import Approval
from backseat_shared.routines.grounding import is_filling
from backseat_shared.routines.routine import Routine, Values
from backseat_shared.store.routines import sites_of
from backseat_shared.tables import Turn

Fault = Literal["wrong write", "repeated write", "strayed"]


def saves_by_itself(routine: Routine) -> bool:
    """Tells a routine whose last step fills in a field, with no button after it."""
    return routine.answer is None and bool(routine.steps) and is_filling(routine.steps[-1])


def _mattering(traffic: Sequence[Exchange]) -> list[Exchange]:
    return [
        each for each in traffic if each.request.may_matter and not (each.request.is_code or each.request.is_static)
    ]


def _last_of_each_shape(traffic: Sequence[Exchange]) -> list[Exchange]:
    return [*{each.request.shape: each for each in traffic}.values()]


def _without_drafts(writes: Sequence[Exchange]) -> list[Exchange]:
    """Keeps what each writing step sent. A form outranks a script, and what was sent before any is a draft."""
    earlier, kept = {each.request.shape for each in writes if not each.phase.begun}, list[Exchange]()
    for begun, group in groupby(writes, key=lambda each: each.phase.begun):
        own = [*group] if begun else []
        forms, new = [e for e in own if e.request.is_page], [e for e in own if e.request.shape not in earlier]
        kept += forms or new or own
    return kept


@dataclass(frozen=True)
class Tally:
    made: int
    """How many of the goal's writes have been made."""
    fault: Fault | None = None


@dataclass(frozen=True)
class Goal:
    writes: Sequence[Exchange]
    noise: Collection[object]
    """The shapes of the routine's other stopped requests, which a try may make as well."""
    sites: Sequence[str]
    volatile: Collection[str] = ()
    is_autosaved: bool = False

    @classmethod
    def of(cls, traffic: Sequence[Exchange], routine: Routine, values: Values, approval: Approval) -> "Goal":
        sites, seen = sorted(sites_of(routine)), _mattering(traffic)
        is_sealed = approval.seals_the_end(routine)

        def is_write(each: Exchange) -> bool:
            if each.request.looks_like_a_read:
                return False
            template = template_of(each.request, values)
            return (each.phase.is_last and is_sealed) or not any(covers(read, template) for read in approval.reads)

        def has_a_value(each: Exchange) -> bool:
            return template_of(each.request, values) != template_of(each.request, {})

        writes = [each for each in seen if is_write(each) and is_own(each.request, sites)]
        # A site may keep its data at another domain, where only the values tell a write from a visitor count.
        writes = writes or [each for each in seen if is_write(each) and each.phase.begun and has_a_value(each)]
        if is_autosaved := saves_by_itself(routine):
            writes = _last_of_each_shape([each for each in writes if each.phase.is_last or has_a_value(each)])
        else:
            writes = _without_drafts(writes)
        if is_sealed and not any(each.phase.is_last for each in writes):  # a link can write too
            writes += [each for each in seen if each.phase.is_last and is_own(each.request, sites)][:1]
        noise = {each.request.shape for each in seen if each.fate == "stopped" and not each.request.is_tabs_page}
        return cls(writes, noise - {each.request.shape for each in writes}, sites, approval.volatile, is_autosaved)

    def made_before(self, turn: Turn) -> int:
        """Counts the writes that the routine had made before this turn of its run. An autosave belongs to no turn."""
        return 0 if self.is_autosaved else sum(each.turn <= turn.position for each in self.writes)

    def _is_like_a_write(self, request: Request) -> bool:
        """Tells a request that is built like one of the goal's, and differs in one part, as for another record."""
        own = template_of(request, {})
        others = (template_of(each.request, {}) for each in self.writes if each.request.looks_like_a_read)
        return any(widened(own, each) and len({*own.path} - {*each.path}) <= 1 for each in others)

    def _fault_of(self, each: Exchange, pressing_turns: Collection[int], is_over: bool) -> Fault | None:
        request = each.request
        if each.fate != "stopped" or request.shape in self.noise:
            return None
        if request.looks_like_a_read:
            return "wrong write" if self._is_like_a_write(request) else "strayed" if request.is_tabs_page else None
        is_of_the_goal = any(request.address == own.request.address for own in self.writes)
        if self.is_autosaved and is_of_the_goal and not request.is_page:
            return "wrong write" if is_over else None  # it may yet be typed over
        is_pressed = each.turn in pressing_turns and (is_of_the_goal or is_own(request, self.sites))
        return "wrong write" if request.is_page or is_pressed else None

    def tally(self, traffic: Sequence[Exchange], pressing_turns: Collection[int], is_over: bool = False) -> Tally:
        """Compares a try's requests. A script's write is wrong only in a turn, from 1, that pressed something."""
        wanted = [each.request.key(self.volatile) for each in self.writes]
        left, seen = [*wanted], _mattering(traffic)
        for each in _last_of_each_shape(seen) if self.is_autosaved else seen:
            if (key := each.request.key(self.volatile)) in left:
                left.remove(key)
            elif fault := "repeated write" if key in wanted else self._fault_of(each, pressing_turns, is_over):
                return Tally(len(wanted) - len(left), fault)
        return Tally(len(wanted) - len(left))
