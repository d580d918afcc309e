"""The agent loop: observe, think, propose, act, with the user free to step in at any point."""

import asyncio
import logging
import time
from dataclasses import replace
from typing import Any

from backseat_backend.agent import lessons, repeats
from backseat_backend.agent.browser import DISCONNECTED, Browser, BrowserLost, View
from backseat_backend.agent.dialogue import Dialogue
from backseat_backend.agent.job import Cause, Failed
from backseat_backend.agent.job import Job as Job
from backseat_backend.agent.job import Stopped as Stopped
from backseat_backend.agent.masking import masked
from backseat_backend.agent.obstacles import UNREADABLE, Obstacles, cause_of
from backseat_backend.agent.performer import Effect, Performer
from backseat_backend.agent.recovery import Recovered
from backseat_backend.agent.transcript import Transcript
from backseat_backend.policy.base import Policy, Reply, Respond
from backseat_shared.errors import BackseatError, DiskFull
from backseat_shared.prompt.mentions import FILLERS, words_of
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.messages import Control, Phase, UserEvent
from backseat_shared.protocol.observation import Observation
from backseat_shared.sites import covers, site_of
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Episode, EpisodeStatus, Outcome, Turn, new_id

log = logging.getLogger(__name__)

FINAL_PHASES: dict[EpisodeStatus, Phase] = {
    EpisodeStatus.DONE: "done",
    EpisodeStatus.FAILED: "failed",
    EpisodeStatus.STOPPED: "stopped",
}


class AgentLoop:
    """Runs one episode."""

    def __init__(
        self, browser: Browser, store: Store, policy: Policy, job: Job, recovered: Recovered | None = None
    ) -> None:
        self._browser, self._store, self._policy, self._job = browser, store, policy, job
        files = [file.name for file in job.files]
        episode = Episode(task=job.task, model=policy.name, profile=browser.profile, files=files, taught=job.teach)
        self.transcript = recovered.transcript if recovered else Transcript(store, episode)
        self._dialogue = Dialogue(browser, self.transcript, self._look)
        self._performer = Performer(browser, self.transcript, self._dialogue, job)
        self._inbox = self._dialogue.inbox
        self._repeats, self._obstacles = repeats.Repeats(), Obstacles()
        self._stop_reason = ""
        for event in recovered.events if recovered else ():
            self._inbox.put(event)
        self._work = asyncio.create_task(self._run(recovered))
        self.finished: asyncio.Task[Transcript] = asyncio.create_task(self._conclude())

    def deliver(self, event: UserEvent) -> None:
        # While the user drives, a stop waits its turn, so that what they did just before it is kept.
        in_line = self._dialogue.status.phase == "user" or self._inbox.interrupted
        if isinstance(event, Control) and event.action == "stop" and not in_line:
            self._stop_reason = event.reason
            self.stop()
        else:
            self._inbox.put(event)

    def stop(self) -> None:
        self._work.cancel()

    def pause(self, reason: str) -> None:
        """Only a task that somebody can resume. A proposal that was waiting is withdrawn."""
        if self._job.may_go_on and self._dialogue.status.phase != "paused":
            self.deliver(Control(id=new_id(), episode_id=self.transcript.episode.id, action="pause", reason=reason))

    def disconnected(self) -> None:
        self._inbox.close(BrowserLost(DISCONNECTED))

    async def show_again(self, **changes: object) -> None:
        changes["lessons"] = lessons.captured(self.transcript)
        self._dialogue.status = self._dialogue.status.model_copy(update=changes)
        await self._browser.send(self._dialogue.status)

    async def _conclude(self) -> Transcript:
        status, answer, note = EpisodeStatus.FAILED, None, None
        try:
            status, answer = EpisodeStatus.DONE, await self._work
        except (Stopped, asyncio.CancelledError) as stop:
            status, note = EpisodeStatus.STOPPED, str(stop) or self._stop_reason or None
        except BackseatError as error:
            self.transcript.cause, note = error.cause if isinstance(error, Failed) else "policy", str(error)
        except Exception as error:
            log.exception("The task hit a bug.")  # and must still end, or the tab would stay attached
            note = f"Internal error: {error!r}"
        if (late_stop := self._dialogue.salvage()) and self.transcript.cause == "browser":
            status, note, self.transcript.cause = EpisodeStatus.STOPPED, late_stop.reason or None, None
        try:
            self.transcript.end(status, answer, note)
        except DiskFull as error:  # the user must still be told, and the tab let go
            self.transcript.is_private, status, answer, note = True, EpisodeStatus.FAILED, None, str(error)
        await self._dialogue.show(FINAL_PHASES[status], note=answer or note or "")
        return self.transcript

    async def _run(self, recovered: Recovered | None) -> str:
        """Returns the answer given to `done`."""
        if self.transcript.episode.taught:
            await self._dialogue.record(await (self._look() if recovered else self._begin()))
            return ""
        respond = await self._policy.begin()
        view = await (self._take_up(recovered) if recovered else self._begin())
        turns = 0
        while True:
            if turns == self._job.max_turns:
                limit = Failed("turns", f"The task was not finished in {turns} turns.")
                view, turns = await self._give_up_or_ask(limit, view), 0
            view = await self._get_past_obstacles(view)
            turn, calls = await self._think(respond, view)
            turns += turn is not None
            effect = await self._act(turn, calls, view) if turn else None
            if turn is None or effect is None:
                view = await self._dialogue.follow(turn, view)
                self._repeats.forget()
                continue
            view = await self._after(turn, effect, view)
            if effect.answer is not None:
                return effect.answer

    async def _begin(self) -> View:
        job = self._job
        attached = await self._browser.attach(job.tab_id, job.guard.unattended_on, self._unseen_sites(), job.url)
        self.transcript.visit(job.url or "", attached.url)
        if attached.load_error is not None:
            cause: Cause = "blocked" if attached.load_error.startswith("that leads to a blocked") else "site"
            raise Failed(cause, f"Cannot open {job.url}: {attached.load_error}")
        if job.url:
            self._performer.guard = job.guard.landed_on(attached.url)
        await self._dialogue.show("thinking")
        return await self._look()

    async def _take_up(self, recovered: Recovered) -> View:
        """The extension still has its tabs. Events that it kept meanwhile arrive before its first answer."""
        view = View(Observation.blank(), None) if self._inbox.interrupted else await self._look()
        if not self._inbox.interrupted:
            return view
        proposal, before = recovered.proposal or (None, View(view.observation, None))
        return await self._dialogue.follow(proposal, before)

    def _unseen_sites(self) -> list[str]:
        """What may not be sent to an endpoint is not seen while one drives, so no later prompt can tell of it."""
        return self._store.sites.rules().against("send" if getattr(self._policy, "remote", False) else "see")

    async def _look(self) -> View:
        self._performer.blocked = unseen = self._unseen_sites()
        view = await self._browser.observe(unseen, words_of(" ".join(self.transcript.utterances)) - FILLERS)
        page, site = view.observation, site_of(view.observation.url) or ""
        if page.obstacle != "blocked" and any(covers(rule, site) for rule in unseen):  # by an older extension
            page = Observation.blank(url=f"https://{site}/", obstacle="blocked")
        self._dialogue.notice = page.notice
        if page.obstacle in UNREADABLE:
            withheld = self._store.sites.rules().allow("see", [site])
            view = View(page.model_copy(update={"notice": cause_of(page, withheld)}), None)
        self.transcript.saw(view.observation)
        return view

    async def _get_past_obstacles(self, view: View) -> View:
        if self._job.guard.unattended_on is not None:
            if view.observation.obstacle in UNREADABLE:
                raise Failed(
                    "blocked" if view.observation.obstacle == "blocked" else "obstacle", view.observation.notice
                )
            return view
        while request := self._obstacles.request(page := view.observation, self.transcript.utterances):
            cause = page.notice if page.obstacle in UNREADABLE else cause_of(page)
            view = await self._dialogue.hand_over(f"{cause} {request}", view)
        return view

    async def _give_up_or_ask(self, failure: Failed, view: View) -> View:
        if not self._job.may_go_on:
            raise failure
        self._repeats.forget()
        return await self._dialogue.hand_over(f"{failure} Resume to let it go on.", view)

    async def _think(self, respond: Respond, view: View) -> tuple[Turn | None, list[Call]]:
        """The turn as it is stored, and its calls unmasked. None if the user stepped in, which makes it stale."""
        await self._dialogue.show("thinking")
        if self._inbox.interrupted:
            return None, []
        started = time.monotonic()
        context = self.transcript.context(view, self._job.screenshots)
        if self._job.lessons:
            context = replace(context, hints=lessons.recalled(self.transcript, context))
        thinking: asyncio.Future[Reply] = asyncio.ensure_future(respond(context))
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
        reply = masked(thinking.result(), view.observation, self.transcript.utterances)
        columns = {
            **reply.record,
            "calls": reply.calls,
            "hints": [*context.hints],
            "seconds": time.monotonic() - started,
        }
        if reply.malformed:
            columns |= {"outcome": Outcome.MALFORMED, "feedback": [f"failed: {reply.malformed}"]}
        self.transcript.visit(*(call.url for call in reply.calls if call.name == "goto_url"))
        return self.transcript.add(self._policy.actor, view, **columns), thinking.result().calls

    async def _act(self, turn: Turn, calls: list[Call], view: View) -> Effect | None:
        if turn.outcome == Outcome.MALFORMED:
            return Effect(turn.feedback[0])
        return await self._performer.run(turn, calls, view.observation)

    async def _after(self, turn: Turn, effect: Effect, view: View) -> View:
        """Returns the page for the next turn."""
        count = 0 if effect.answer is not None else self._repeats.count(turn)
        if count >= repeats.WARN_AT:
            warned = f"{turn.feedback[-1]}; {repeats.WARNING.format(count=count)}"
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
        if count >= repeats.STOP_AT and turn.outcome != Outcome.ALLOWED:
            return await self._give_up_or_ask(
                Failed("loop", f"The agent did the same {count} times: it is in a loop."), view
            )
        return view
