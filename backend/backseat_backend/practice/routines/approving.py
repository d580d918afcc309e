"""Gets the user's approval for a routine's reads. Nothing is sent before they have seen its template.

The routine is run again and again. Each run gets as far as the next request that has not been approved, and the user is
asked about that, until it has finished with several sets of values.
"""

from collections.abc import Sequence
from random import Random

from backseat_backend.practice.routines.questions import Ask
from backseat_backend.practice.routines.reference import Reference, Referrer
from backseat_backend.practice.routines.values import ValuePool
from backseat_backend.rollout.fence.requests import Request
from backseat_backend.rollout.fence.templates import covers, template_of, widened
from backseat_backend.rollout.fence.traffic import Exchange, is_own
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.api import PracticeQuestion
from backseat_shared.routines.approval import Approval, RequestTemplate, in_words
from backseat_shared.routines.routine import Values
from backseat_shared.routines.templates import fill
from backseat_shared.store.routines import Current, sites_of

MOST_RUNS, MOST_FAILURES, COMPLETE_RUNS = 60, 6, 3
_MOST_REHEARSALS = 3
"""A race in a page's scripts can spoil one recording, so a failed rehearsal is repeated on that of a new run."""

_READS = {"yes": "Yes, they only read", "each": "Ask me about each"}
_ONE = {"read": "It only reads: let it through", "stop": "Keep stopping it"}
_ONCE = {"once": "It writes, but send it once for this task, and replay the site's answer from then on"}


class CannotBePractised(BackseatError):
    pass


class Approver:
    def __init__(self, referrer: Referrer, routine: Current, approval: Approval, pool: ValuePool, ask: Ask) -> None:
        self._referrer, self._routine, self._pool, self._ask = referrer, routine, pool, ask
        self.approval = approval.model_copy(deep=True, update={"note": ""})
        """What has been answered so far."""
        self._sites, self._send_once = sorted(sites_of(routine.body)), list[RequestTemplate]()
        self._has_finished, self._has_asked_about_the_end = approval.is_ready, approval.is_ready

    def _is_settled(self, template: RequestTemplate) -> bool:
        own = self.approval
        return any(covers(each, template) for each in (*own.reads, *own.refused, *(e.request for e in own.answers)))

    def _proposal_for(self, template: RequestTemplate, reference: Reference) -> RequestTemplate:
        """Widens the read in whose place this one has come with other values, as when a record has a slug."""
        if not self._has_finished:
            return template
        used = [template_of(each.request, reference.values) for each in reference.report.traffic]
        unused = (each for each in self.approval.reads if not any(covers(each, own) for own in used))
        return next(filter(None, (widened(each, template) for each in unused)), template)

    def _unsettled(self, stopped: Sequence[Exchange], reference: Reference) -> list[RequestTemplate]:
        templates = dict.fromkeys(template_of(each.request, reference.values) for each in stopped)
        return [*dict.fromkeys(self._proposal_for(each, reference) for each in templates if not self._is_settled(each))]

    async def _ask_about_one(self, template: RequestTemplate, text: str, once_for: str = "") -> bool:
        """Tells whether the user lets it through. `once_for` is the task for which it could be sent once."""
        lines = [in_words(template), *([f"The task is: {once_for}"] if once_for else [])]
        question = PracticeQuestion(text=text, lines=lines, choices={**_ONE, **(_ONCE if once_for else {})})
        answer = await self._ask(question)
        {"read": self.approval.reads, "once": self._send_once}.get(answer, self.approval.refused).append(template)
        return answer != "stop"

    async def _ask_about_reads(self, templates: Sequence[RequestTemplate]) -> bool:
        """Tells whether the user lets any of them through."""
        if not templates:
            return False
        text = f"“{self._routine.name}” wants to send these. May they go through?"
        question = PracticeQuestion(text=text, lines=[*map(in_words, templates)], choices=_READS, suggested="yes")
        if await self._ask(question) == "yes":
            self.approval.reads += templates
            return True
        return any([await self._ask_about_one(each, "May this go through?") for each in templates])

    def _is_plain_read(self, each: Exchange, traffic: Sequence[Exchange]) -> bool:
        """Tells what may be offered as a read. If a writing step sends no form, its GET may be the write itself."""
        request = each.request
        follows_a_form = any(own.phase == each.phase and own.request.method != "GET" for own in traffic)
        is_in_doubt = each.phase.is_sending and request.method == "GET" and not request.is_code and not follows_a_form
        return request.looks_like_a_read and not is_in_doubt and (request.is_code or is_own(request, self._sites))

    async def _ask_about_the_rest(self, stopped: Sequence[Exchange], reference: Reference) -> bool:
        """Asks about the other requests of a stuck run, the likeliest cause first, until one is let through."""
        for each in sorted(stopped, key=lambda each: is_own(each.request, self._sites))[::-1]:
            for template in self._unsettled([each], reference):
                text = f"“{self._routine.name}” cannot go on. The fence has stopped this, which may change something:"
                is_midway = each.phase.is_sending and not each.phase.is_last
                if await self._ask_about_one(template, text, reference.task.sentence if is_midway else ""):
                    return True
        return False

    async def _ask_about_the_end(self, reference: Reference) -> bool:
        """Asks whether a last step that sends no form only reads. Tells whether it does."""
        last = [each.request for each in reference.goal.writes if each.phase.is_last]
        if self._has_asked_about_the_end or not last or not all(each.looks_like_a_read for each in last):
            return False
        self._has_asked_about_the_end, template = True, template_of(last[0], reference.values)
        choices = {"write": "It changes something, or I am not sure: stop it", "read": _ONE["read"]}
        text = f"The last step of “{self._routine.name}” sends this. What does it do?"
        question = PracticeQuestion(text=text, lines=[in_words(template)], choices=choices, suggested="write")
        if await self._ask(question) == "read":
            self.approval.ends_by_reading = True
            self.approval.reads.append(template)
        return self.approval.ends_by_reading

    async def _lets_more_through(self, reference: Reference) -> bool:
        is_sealed = self.approval.seals_the_end(self._routine.body)
        stopped = [each for each in reference.stopped if not (each.phase.is_last and is_sealed)]
        reads = [each for each in stopped if self._is_plain_read(each, reference.report.traffic)]
        if await self._ask_about_reads(self._unsettled(reads, reference)):
            return True
        if reference.is_complete:
            return await self._ask_about_the_end(reference)
        return await self._ask_about_the_rest(stopped, reference)

    async def _run(self, values: Values) -> Reference:
        once = self._send_once.pop() if self._send_once else None
        reference = await self._referrer.run(self._routine, self.approval, values, send_once=once)
        self.approval.answers += reference.report.kept
        self._pool.note(reference.pages, values, reference.is_complete)
        return reference

    async def _rehearse(self, reference: Reference, is_last_try: bool) -> bool:
        """Tells whether the pages work from a recording, and finds the fields that differ from run to run."""
        again = await self._referrer.rehearse(reference)
        first, second = ([each.request for each in run.goal.writes] for run in (reference, again))
        if not again.is_complete or [each.shape for each in first] != [each.shape for each in second]:
            if is_last_try:
                raise CannotBePractised(f"Its pages do not work from a recording. {again.problem}".strip())
            return False
        self.approval.volatile = sorted(again.report.differing.union(*map(Request.differences, first, second)))
        return True

    async def approve(self, rng: Random) -> Approval:
        """Returns the approval with which the routine finishes, or raises `CannotBePractised`."""
        body, values, failures, complete = self._routine.body, self._pool.draw(rng), 0, 0
        start = template_of(Request("GET", fill(body.start, values).partition("#")[0]), values)
        await self._ask_about_reads([] if self._is_settled(start) else [start])
        for _ in range(MOST_RUNS):
            reference = await self._run(values)
            if self.approval.is_ready and reference.is_complete:
                return self.approval
            if await self._lets_more_through(reference):
                self.approval.is_ready = False
                continue
            if reference.is_complete:
                self._has_finished, complete = True, complete + 1
                rehearsal = complete - COMPLETE_RUNS + 1
                if rehearsal > 0 and await self._rehearse(reference, rehearsal == _MOST_REHEARSALS):
                    self.approval.is_ready = True
                    return self.approval
            elif (failures := failures + 1) == MOST_FAILURES or reference.report.unreachable:
                raise CannotBePractised(f"It does not finish behind the fence. {reference.problem}")
            values = self._pool.draw(rng) if reference.is_complete else self._pool.draw_again(values, rng)
        raise CannotBePractised(f"It still makes new requests after {MOST_RUNS} runs.")
