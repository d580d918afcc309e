"""One extension's socket: checks each message, and hands it to whoever waits for it."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace

from starlette.websockets import WebSocket, WebSocketDisconnect

from backseat_backend.agent.attachments import checked
from backseat_backend.agent.inbox import is_control
from backseat_backend.agent.locks import POLL_SECONDS, is_locked, until_unlocked
from backseat_backend.agent.loop import AgentLoop
from backseat_backend.agent.recovery import close_abandoned, recover
from backseat_backend.episode.job import Job, RoutineRequest
from backseat_backend.policy.base import Policy, is_remote
from backseat_backend.policy.switchable import SwitchablePolicy
from backseat_backend.routines.requests import checked_values, sentence_of, usable_routine
from backseat_backend.server.access import extension_manifest
from backseat_backend.server.browsers import BrowserSlot, BrowserSlots
from backseat_backend.server.incoming import clean_message, parse_message
from backseat_backend.server.reviews import take_review
from backseat_backend.server.switches import allowed_sites, list_switches, set_switches
from backseat_shared.errors import BackseatError, StoreError
from backseat_shared.protocol import messages
from backseat_shared.protocol.limits import BURST, MESSAGES_PER_SECOND, Allowance
from backseat_shared.sites import site_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Event

POLICY_VIOLATION, TRY_AGAIN_LATER = 1008, 1013
TOO_FAST = f"Too many messages: the limit is {MESSAGES_PER_SECOND} a second, after a burst of {BURST}."


def _store_late(store: Store, event: messages.UserEvent) -> None:
    """Stores an event whose task this backend does not run, unless that task or its page is off the record."""
    urls = [event.before.url, *event.before.frames] if isinstance(event, messages.Acted) else []
    with store.holding(event.episode_id) as episode:
        if episode and not episode.private:
            if store.sites.rules().allow("store", [*episode.sites, *filter(None, map(site_of, urls))]):
                store.add_event(Event(id=event.id, episode_id=episode.id, payload=event.model_dump(mode="json")))
            else:
                store.save(episode.sqlmodel_update({"private": True}))


class Connection:
    def __init__(
        self,
        socket: WebSocket,
        store: Store,
        policy: Policy,
        max_turns: int,
        seats: BrowserSlots | None = None,
        screenshots: int = 1,
        lessons: bool = True,
        routines: bool = True,
    ) -> None:
        self._socket, self._store, self._policy, self._max_turns = socket, store, policy, max_turns
        self._slots, self._screenshots, self._lessons = seats or BrowserSlots(), screenshots, lessons
        self._routines = routines
        self._slot: BrowserSlot | None = None

    @property
    def _seat(self) -> BrowserSlot:
        if self._slot is None:
            raise BackseatError("Say hello first.")
        return self._slot

    @property
    def profile(self) -> str:
        return self._seat.browser.profile

    def start(self, job: Job, policy: Policy | None = None) -> AgentLoop:
        """Starts a task in this browser. It still works after the browser has come back on another socket."""
        if self._seat.running:
            raise BackseatError("A task is already running in this browser. Stop it first.")
        self._seat.loop = loop = AgentLoop(self._seat.browser, self._store, policy or self._for_one_task(), job)
        return loop

    def _for_one_task(self) -> Policy:
        return self._policy.for_one_task() if isinstance(self._policy, SwitchablePolicy) else self._policy

    def abandon(self) -> None:
        """Gives up the browser and its task at once, for a caller who knows that it will not rejoin."""
        self._seat.close()

    async def serve(self, on_paired: Callable[["Connection"], None]) -> None:
        offered = self._socket.scope["subprotocols"]
        await self._socket.accept("backseat" if "backseat" in offered else None)
        allowance = Allowance()
        try:
            while (frame := await self._socket.receive())["type"] == "websocket.receive":
                if not allowance.take():  # what was not acknowledged comes again on the next socket
                    await self._send(messages.Refused(reason=TOO_FAST))
                    return await self._socket.close(TRY_AGAIN_LATER)
                self._slots.notice_sleep()
                try:
                    # Popped, or a large text would stay in memory until the next one has come.
                    message = parse_message(frame.pop("text", None) or frame.pop("bytes", None) or "")
                    if not isinstance(message, messages.Hello):
                        await self._handle(clean_message(message))
                    elif await self._greet(message):
                        on_paired(self)
                    else:
                        return await self._socket.close(POLICY_VIOLATION)
                except BackseatError as error:
                    await self._send(messages.Refused(reason=str(error)))
        finally:
            if self._slot:
                await self._slots.leave(self._slot, self._send)

    def _users_job(self, task: str, tab_id: int | None = None, files: list[messages.Attachment] | None = None) -> Job:
        return Job(
            task,
            self._max_turns,
            tab_id,
            files=checked(files or []),
            screenshots=self._screenshots,
            may_go_on=True,
            lessons=self._lessons,
            routines=self._routines,
            vet_done=True,
            heeds_confidence=True,
        )

    def _job_for(self, start: messages.StartTask) -> Job:
        job = replace(self._users_job(start.task, start.tab_id, start.files), teach=start.teach, follows=start.follows)
        job = replace(job, sites=allowed_sites(self._store, start.sites, is_remote(self._policy)))
        if start.routine_id is None:
            return job
        body = usable_routine(self._store, start.routine_id).body
        values = checked_values(body, start.values)
        return replace(job, task=sentence_of(body, values), routine=RoutineRequest(start.routine_id, values))

    async def _greet(self, hello: messages.Hello) -> bool:
        if self._slot is not None:
            raise BackseatError("Say hello only once.")
        if hello.protocol != messages.PROTOCOL_VERSION:
            versions = f"The extension speaks protocol {hello.protocol} and the backend {messages.PROTOCOL_VERSION}."
            remedy = "Update both, then reload the extension at chrome://extensions."
            await self._send(messages.Refused(reason=f"{versions} {remedy}"))
            return False
        self._slot = slot = await self._slots.take(hello, self._send)
        loop = slot.running
        its_episode = hello.running.episode_id if hello.running else None
        recovered = recover(self._store, hello.running, hello.profile) if hello.running and not loop else None
        if "rejoin" in hello.features:  # so this is the profile's only slot
            close_abandoned(self._store, hello.profile, its_episode)
        goes_on = its_episode if loop or recovered else None
        version = extension_manifest()["version"]
        await self._send(messages.Welcome(model=self._policy.name, episode_id=goes_on, extension_version=version))
        if loop:
            await loop.show_again()
        elif recovered:
            job = self._users_job(recovered.transcript.episode.task)
            slot.loop = AgentLoop(slot.browser, self._store, self._for_one_task(), job, recovered)
        return True

    async def _handle(self, message: messages.ExtensionMessage) -> None:
        browser = self._seat.browser
        if isinstance(message, messages.StartTask):
            if (loop := self._seat.running) and loop.is_stopping:
                await asyncio.wait([loop.finished])
            self.start(self._job_for(message))
        elif isinstance(message, messages.SetSite):
            set_switches(self._store.sites, message, browser.profile)
            await self._send(messages.Sites(sites=list_switches(self._store.sites, browser.profile)))
            if loop := self._seat.running:  # `BrowserSlots.watch` sees to the other browsers
                loop.heed_switches()
        elif isinstance(message, messages.Answer):
            self._deliver_answer(message)
        elif isinstance(message, messages.UserEvent):
            await self._store_event(message)
            await self._send(messages.Stored(event_id=message.id))
        elif isinstance(message, messages.Review):
            await self._review(message)
            await self._send(messages.Stored(event_id=message.id))

    async def _review(self, review: messages.Review) -> None:
        changes = await asyncio.to_thread(take_review, self._store, review, self.profile)
        if (loop := self._seat.loop) and loop.transcript.episode.id == review.episode_id:
            await loop.show_again(**changes)

    def _deliver_answer(self, answer: messages.Answer) -> None:
        """Hands an answer to the agent once the store is unlocked, so that storing it will not block the event loop."""
        try:
            must_wait = is_locked(self._store)
        except StoreError:
            must_wait = False  # the agent meets the same fault, and ends its task with it
        if must_wait:
            asyncio.get_running_loop().call_later(POLL_SECONDS, self._deliver_answer, answer)
        else:
            self._seat.browser.receive(answer)

    async def _store_event(self, event: messages.UserEvent) -> None:
        """Stores an event, and then hands it to its task. A stop alone takes effect first."""
        loop = self._seat.loop
        if loop is None or loop.transcript.episode.id != event.episode_id:
            await asyncio.to_thread(_store_late, self._store, event)
            return
        is_stop = is_control(event, "stop")
        if is_stop:
            loop.deliver(event)
        if loop.is_stopping:
            await asyncio.wait([loop.finished])
        await until_unlocked(self._store)
        if loop.transcript.receive(event) and not is_stop:
            loop.deliver(event)

    async def _send(self, message: messages.BackendMessage) -> None:
        # Starlette raises RuntimeError on a closed socket. `serve` notices the closing.
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            await self._socket.send_text(message.model_dump_json())
