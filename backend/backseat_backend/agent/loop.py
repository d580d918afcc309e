"""The agent loop of one episode: observe, think, propose, act, with the user free to step in at any point."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from backseat_backend.agent import conclusion, loop_detector
from backseat_backend.agent.browser import DISCONNECTED, Browser, BrowserLost
from backseat_backend.agent.conclusion import FINAL_PHASES as FINAL_PHASES
from backseat_backend.agent.conclusion import Ending
from backseat_backend.agent.dialogue import Dialogue
from backseat_backend.agent.executor import Effect, Executor
from backseat_backend.agent.locks import until_unlocked
from backseat_backend.agent.masking import masked
from backseat_backend.agent.obstacles import UNREADABLE, Obstacles, cause_of
from backseat_backend.agent.pictures import PictureReader
from backseat_backend.agent.recovery import Recovered
from backseat_backend.episode.job import Failed
from backseat_backend.episode.job import Job as Job
from backseat_backend.episode.job import Stopped as Stopped
from backseat_backend.episode.transcript import Transcript, View
from backseat_backend.matching.models import load_matcher
from backseat_backend.policy.base import Policy, Reply, is_remote
from backseat_backend.policy.cascade import Cascade, HandOver
from backseat_backend.policy.routine import RoutinePolicy
from backseat_backend.routines import making
from backseat_backend.routines.choosing import Choice, choose, routines_in
from backseat_backend.routines.requests import checked_values, usable_routine
from backseat_backend.routines.results import sent_by
from backseat_backend.routines.risks import irreversible_steps
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.messages import Control, UserEvent
from backseat_shared.protocol.observation import Observation
from backseat_shared.protocol.status import CallStatus
from backseat_shared.sites import covers, site_of
from backseat_shared.store.routines import Current
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, EpisodeStatus, Outcome, Turn, new_id
from backseat_shared.text.english import FILLERS
from backseat_shared.text.mentions import words_of


class AgentLoop:
    def __init__(
        self, browser: Browser, store: Store, policy: Policy, job: Job, recovered: Recovered | None = None
    ) -> None:
        self._browser, self._store, self._policy, self._job = browser, store, policy, job
        files = [file.name for file in job.files]
        episode = Episode(task=job.task, model=policy.name, profile=browser.profile, files=files, taught=job.teach)
        episode.follows, episode.allowed = job.follows, [*job.sites]
        self.transcript = recovered.transcript if recovered else Transcript(store, episode)
        self._dialogue = Dialogue(browser, self.transcript, self._look, job.origin)
        self._executor = Executor(browser, self.transcript, self._dialogue, job, self._glance, self._unseen_sites)
        self._cascade = Cascade(policy, self.transcript, job, load_matcher())
        self._executor.heeds_feedback = not getattr(policy, "is_small", False)
        self._pictures = PictureReader(self.transcript)
        self._inbox = self._dialogue.inbox
        self._loop_detector, self._obstacles = loop_detector.LoopDetector(), Obstacles()
        self._stop: Control | None = None
        self._page: Observation | None = None
        for event in recovered.events if recovered else ():
            self._inbox.put(event)
        self._work = asyncio.create_task(self._run(recovered))
        self.finished: asyncio.Task[Transcript] = asyncio.create_task(self._conclude())

    def deliver(self, event: UserEvent) -> None:
        # While the user drives, a stop waits its turn, so that what they did just before it is kept.
        in_line = self._dialogue.status.phase == "user" or self._inbox.interrupted
        if isinstance(event, Control) and event.action == "stop" and not in_line:
            self._stop = self._stop or event
            self.stop()
        else:
            self._inbox.put(event)

    @property
    def is_stopping(self) -> bool:
        """Tells whether the task takes no further step, with only its ending still to be stored."""
        return self._work.done() or self._work.cancelling() > 0

    def stop(self) -> None:
        self._work.cancel()

    def pause(self, reason: str) -> None:
        """Pauses the task, if somebody can resume it. A proposal that was waiting is withdrawn."""
        if self._job.may_go_on and self._dialogue.status.phase != "paused":
            self.deliver(Control(id=new_id(), episode_id=self.transcript.episode.id, action="pause", reason=reason))

    def disconnected(self) -> None:
        self._inbox.close(BrowserLost(DISCONNECTED))

    async def show_again(self, **changes: object) -> None:
        await self._dialogue.show_again(**changes)

    def heed_switches(self) -> None:
        """Withdraws a waiting proposal if its site has been blocked since it was made."""
        status = self._dialogue.status
        if status.phase == "proposing" and self._page and not self._inbox.interrupted:
            site = site_of(self._page.url) or ""
            if any(covers(rule, site) for rule in self._unseen_sites()):
                cause = cause_of(Observation.blank(self._page.url, "blocked"), self._is_withheld(site))
                pause = Control(id=new_id(), episode_id=status.episode_id, action="pause", reason=cause)
                self._inbox.put(pause)

    async def _conclude(self) -> Transcript:
        ending = await conclusion.ending_of(self._work)
        self._pictures.close()
        if self._stop:
            ending = replace(ending, stop=self._stop, note=ending.note or self._stop.reason or None)
        await conclusion.conclude(ending, self.transcript, self._dialogue, self._cascade.routine)
        return self.transcript

    async def _run(self, recovered: Recovered | None) -> Ending:
        if self.transcript.episode.taught:
            view = await (self._look() if recovered else self._begin())
            if not self._store.sites.rules().allow("train", filter(None, [site_of(view.observation.url)])):
                raise Stopped(making.SWITCHED_OFF)
            await self._dialogue.record(view)
            return Ending(EpisodeStatus.DONE)
        if recovered and (run := self._store.routines.run_in(self.transcript.episode.id)):
            self._store.routines.note_run(run, state=run.ending)
            raise Failed("browser", f"The routine was cut short. {sent_by(run)}")
        routines = await asyncio.to_thread(routines_in, self._store) if self._job.routines else []
        if not routines and not self._job.routine:
            await self._cascade.begin()
        view = await (self._resume(recovered) if recovered else self._begin())
        if routines or self._job.routine:
            view = await self._choose_routine(routines, await self._get_past_obstacles(view))
        turns = 0
        while True:
            if turns == self._job.max_turns:
                limit = Failed("turns", f"The task was not finished in {turns} turns.")
                view, turns = await self._give_up_or_ask(limit, view), 0
            view = await self._get_past_obstacles(view)
            turn, calls = await self._think(view)
            if turn is not None and turn.routine is None:
                turns += 1
            effect = await self._act(turn, calls, view) if turn else None
            if turn is None or effect is None:
                view = await self._dialogue.follow(turn, view)
                self._loop_detector.forget()
                continue
            view = await self._finish_turn(turn, effect, view)
            if effect.gives_up:
                raise Failed("gave up", effect.gives_up)
            if effect.answer is not None:
                return Ending(EpisodeStatus.DONE, effect.answer, is_checked=turn.routine is not None)

    async def _choose_routine(self, routines: Sequence[Current], view: View) -> View:
        """Picks the routine for the task, if one fits. Returns the page as it is once the user has answered."""
        job, is_attended = self._job, self._job.guard.unattended_on is None
        if request := job.routine:
            if not job.routines:
                raise BackseatError("Routines are turned off by BACKSEAT_ROUTINES.")
            routine = usable_routine(self._store, request.routine_id)
            if request.key and not is_attended and not routine.is_granted and irreversible_steps(routine.body):
                raise BackseatError("This routine has irreversible steps, and no grant. See `backseat routines allow`.")
            values = checked_values(routine.body, request.values)
            self._cascade.routine = RoutinePolicy(self.transcript, routine, values, request.key, same_ids=True)
            return view
        if self.transcript.turns:  # taken up after a restart, when no routine was running
            self._cascade.passed_over = "No routine fits this task."
            return view
        ask = self._dialogue.offer if is_attended and "offer" in self._browser.features else None
        choice = await choose(self.transcript, routines, site_of(view.observation.url), load_matcher(), ask)
        if isinstance(choice, Choice):
            self._cascade.routine = RoutinePolicy(self.transcript, choice.routine, choice.values)
        else:
            self._cascade.passed_over = choice.reason
        if self._dialogue.status.phase != "paused":
            return view
        await self._dialogue.show("thinking")
        return await self._look()

    async def _begin(self) -> View:
        job, guard = self._job, self._executor.guard
        unseen, is_own_tab = self._unseen_sites(), job.origin != "user"
        attached = await self._browser.attach(job.tab_id, guard.unattended_on, unseen, job.url, is_own_tab)
        self.transcript.visit(job.url or "", attached.url)
        if attached.load_error is not None:
            raise Failed("blocked" if attached.blocked else "site", f"Cannot open {job.url}: {attached.load_error}")
        if job.url:
            self._executor.guard = guard.landed_on(attached.url)
        await self._dialogue.show("thinking")
        return await self._look()

    async def _resume(self, recovered: Recovered) -> View:
        """Resumes a recovered episode in its old tabs. Events that the extension kept arrive before its answer."""
        view = View(Observation.blank(), None) if self._inbox.interrupted else await self._look()
        if not self._inbox.interrupted:
            return view
        proposal, before = recovered.proposal or (None, View(view.observation, None))
        return await self._dialogue.follow(proposal, before)

    def _unseen_sites(self) -> list[str]:
        """Returns the sites not to observe. With an endpoint, that is all that may not be sent: prompts would tell."""
        return self._store.sites.rules().against("send" if is_remote(self._policy) else "see")

    def _is_withheld(self, site: str) -> bool:
        """Tells a site that may not be sent to the endpoint from one on the block list."""
        return self._store.sites.rules().allow("see", [site])

    async def _glance(self) -> Observation:
        return (await self._look(screenshot=False)).observation

    async def _look(self, screenshot: bool = True) -> View:
        self._executor.blocked = unseen = self._unseen_sites()
        view = await self._browser.observe(unseen, words_of(" ".join(self.transcript.utterances)) - FILLERS, screenshot)
        page, site = view.observation, site_of(view.observation.url) or ""
        if page.obstacle != "blocked" and any(covers(rule, site) for rule in unseen):  # by an older extension
            page = Observation.blank(url=f"https://{site}/", obstacle="blocked")
        self._dialogue.notice = page.notice
        if page.obstacle in UNREADABLE:
            view = View(page.model_copy(update={"notice": cause_of(page, self._is_withheld(site))}), None)
        self._page = view.observation
        self.transcript.saw(view.observation)
        return view

    async def _get_past_obstacles(self, view: View) -> View:
        if self._job.guard.unattended_on is not None:
            page = view.observation
            if page.obstacle in UNREADABLE:
                raise Failed("blocked" if page.obstacle == "blocked" else "obstacle", page.notice)
            return view
        while request := self._obstacles.request(page := view.observation, self.transcript.utterances):
            cause = page.notice if page.obstacle in UNREADABLE else cause_of(page)
            view = await self._dialogue.hand_over(f"{cause} {request}", view)
        return view

    async def _give_up_or_ask(self, failure: Failed, view: View) -> View:
        if not self._job.may_go_on:
            raise failure
        self._loop_detector.forget()
        return await self._dialogue.hand_over(f"{failure} Resume to let it go on.", view)

    async def _respond(self, view: View) -> Reply | HandOver:
        # A routine reads no picture, but the model may have taken a turn at which one was stuck.
        if self._cascade.routine is None or any(not turn.routine for turn in self.transcript.turns[-1:]):
            await self._pictures.finish()
        if self._cascade.routine is None:
            self._pictures.begin(view.observation, view.screenshot)
        return await self._cascade.respond(self.transcript.context(view, self._job.screenshots))

    async def _think(self, view: View) -> tuple[Turn | None, list[Call]]:
        """Gets the next turn, as stored, and its calls unmasked. There is none if the user stepped in, or is to."""
        await self._dialogue.show("thinking")
        if self._inbox.interrupted:
            return None, []
        started = time.monotonic()
        thinking = asyncio.ensure_future(self._respond(view))
        interruption = asyncio.create_task(self._inbox.interruption())
        try:
            racing: list[asyncio.Future[Any]] = [thinking, interruption]
            await asyncio.wait(racing, return_when=asyncio.FIRST_COMPLETED)
        finally:
            thinking.cancel()
            interruption.cancel()
        if interruption.done():
            interruption.result()
            return None, []
        await until_unlocked(self._store)
        if isinstance(given := thinking.result(), HandOver):
            await self._dialogue.ask_to_show(given.reason, given.advice)
            return None, []
        reply = masked(given, view.observation, self.transcript.utterances)
        columns = {**reply.record, "calls": reply.calls, "seconds": time.monotonic() - started}
        columns |= {"rationale": reply.rationale, "usage": reply.usage}
        if reply.malformed:
            columns |= {"outcome": Outcome.MALFORMED, "feedback": [f"failed: {reply.malformed}"]}
            columns["statuses"] = [CallStatus.FAILED]
        elif not reply.calls:  # it only made a note
            columns["outcome"] = Outcome.NOTED
        self.transcript.visit(*(call.url for call in reply.calls if call.name == "goto_url"))
        return self.transcript.add(self._policy.actor, view, **columns), given.calls

    async def _act(self, turn: Turn, calls: list[Call], view: View) -> Effect | None:
        if turn.outcome == Outcome.MALFORMED:
            return Effect(turn.feedback[0])
        if not calls:
            return Effect("")
        self._executor.routine = self._cascade.routine if turn.routine else None
        self._executor.lessons = self._cascade.lessons
        self._executor.is_unsure = is_unsure = self._cascade.is_unsure
        self._executor.always_asks = not turn.routine and (is_unsure or self._cascade.distrusts_the_model)
        return await self._executor.run(turn, calls, view.observation)

    async def _finish_turn(self, turn: Turn, effect: Effect, view: View) -> View:
        """Records the turn's next state and checks for a loop. Returns the page for the next turn."""
        count = 0 if effect.answer is not None or turn.routine or not turn.feedback else self._loop_detector.count(turn)
        if count >= loop_detector.WARN_AT:
            warned = f"{turn.feedback[-1]}; {loop_detector.WARNING.format(count=count)}"
            self.transcript.update(turn, feedback=[*turn.feedback[:-1], warned])
        if effect.request is not None:
            view = await self._dialogue.hand_over(effect.request, view, asking=effect.is_question)
        elif turn.outcome != Outcome.MALFORMED and (effect.answer is None or len(turn.feedback) > 1):
            started = time.monotonic()
            await self._dialogue.show("thinking")
            view = await self._look()
            turn.seconds += time.monotonic() - started
        self.transcript.set_next_state(turn, view)
        self._job.on_turn(turn)
        # A user who allows each repeat wants it.
        if count >= loop_detector.STOP_AT and turn.outcome != Outcome.ALLOWED:
            failure = Failed("loop", f"The agent did the same {count} times: it is in a loop.")
            return await self._give_up_or_ask(failure, view)
        return view
