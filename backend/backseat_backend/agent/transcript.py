"""An episode's turns, written to the store as they happen, until it meets a site that must not be stored."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from sqlmodel import SQLModel

from backseat_backend.agent.browser import View
from backseat_backend.agent.job import Cause
from backseat_backend.agent.wording import describe
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.messages import Acted, LogLine, UserEvent
from backseat_shared.protocol.observation import Observation
from backseat_shared.sites import site_of
from backseat_shared.store.screenshots import name_of
from backseat_shared.store.store import Store, earlier_screenshots, history_of
from backseat_shared.store.tables import Actor, Episode, EpisodeStatus, Event, Outcome, Turn, now

SECRET_FEEDBACK = "done by the user; the text is secret"
SECRET_IN_WORDS = "Fill in a secret field"
LOG_DETAIL = 300
PICTURES_KEPT = 32


class Transcript:
    def __init__(self, store: Store, episode: Episode, turns: Sequence[Turn] = ()) -> None:
        self.store, self.episode = store, episode
        self.turns = [*turns]
        self.cause: Cause | None = None
        """Why it failed."""
        self.sites = set(episode.sites)
        self.is_private = False
        """It was forgotten, or has seen a site with storing switched off. What follows would tell of that."""
        self._events: set[str] = set()
        self._pictures: dict[str, bytes] = {}
        self._unwritten: list[bytes] = []
        # Until the first page is known, not even the task may be written.
        self._held: list[SQLModel] | None = None if episode.sites else []

    @property
    def utterances(self) -> list[str]:
        return [self.episode.task, *(turn.remark for turn in self.turns if turn.remark)]

    @property
    def is_forgotten(self) -> bool:
        return self._held is None and self.store.episode(self.episode.id) is None

    def context(self, view: View, screenshots: int = 1) -> Context:
        names = earlier_screenshots(self.turns, screenshots)
        earlier = [self._pictures[name] for name in names if name in self._pictures]
        episode = self.episode
        return Context(episode.task, history_of(self.turns), view.observation, view.screenshot, earlier, episode.files)

    def visit(self, *urls: str) -> None:
        """Call this before anything from those addresses is recorded."""
        self.sites.update(filter(None, map(site_of, urls)))
        rules = self.store.sites.rules()
        # Of a blocked site nothing but the name arrives, so meeting one need not end the record.
        seen = {site for site in self.sites if rules.allow("see", [site])}
        self.is_private |= not rules.allow("store", seen)
        if not self.is_private and self.sites and (self._held is not None or seen != set(self.episode.sites)):
            self.episode.sites = sorted(seen)
            self._release()

    def saw(self, observation: Observation) -> None:
        if observation.obstacle != "blocked":
            self.visit(observation.url, *observation.frames, *(tab.url for tab in observation.tabs if tab.title))

    def receive(self, event: UserEvent) -> bool:
        """Stores one of the user's events. False if it came before."""
        if event.id in self._events:
            return False
        if isinstance(event, Acted):
            self.saw(event.before)
            self.visit(event.call.url if event.call.name == "goto_url" else "")
        row, is_new = Event(id=event.id, episode_id=event.episode_id, payload=event.model_dump(mode="json")), True
        if self._held is None and not self.is_private:
            with self.stored() as is_stored:
                is_new = not is_stored or self.store.add_event(row)
        else:
            self._save(row)
        self._events.add(event.id)  # not before, or a resend after a full disk would be acknowledged and dropped
        return is_new

    @contextlib.contextmanager
    def stored(self) -> Iterator[bool]:
        """False once the episode has been forgotten, which cannot happen while this is held."""
        with self.store.holding(self.episode.id) as row:
            self.is_private |= row is None
            yield row is not None

    def add(self, actor: Actor, view: View | None, **columns: Any) -> Turn:
        turn = Turn(episode_id=self.episode.id, position=len(self.turns), actor=actor, **columns)
        if view is not None:
            turn.observation, turn.screenshot = view.observation, self._keep(view)
        self.turns.append(turn)
        self._save(turn)
        return turn

    def update(self, turn: Turn, **columns: Any) -> None:
        turn.sqlmodel_update(columns)
        self._save(turn)

    def set_next_state(self, turn: Turn, view: View) -> None:
        self.update(turn, next_observation=view.observation, next_screenshot=self._keep(view))

    def end(
        self, status: EpisodeStatus, answer: str | None = None, error: str | None = None, checked: bool = False
    ) -> None:
        unanswered = [turn for turn in self.turns if turn.outcome == Outcome.OPEN]
        for turn in unanswered:
            turn.outcome = Outcome.WITHDRAWN
        self.episode.sqlmodel_update({"status": status, "ended_at": now()})
        if self.is_private and self._held is None:
            with self.stored() as is_stored:
                self.store.save(*[self.episode] * is_stored)  # that it ended, and not how
        self.episode.sqlmodel_update({"answer": answer, "error": error, "checked": checked})
        if not self.is_private:
            self._release(unanswered)

    def log(self) -> list[LogLine]:
        lines = []
        for turn in self.turns:
            if turn.remark:
                lines.append(LogLine(actor="user", text=f"“{turn.remark}”", detail=""))
            for index, (call, feedback) in enumerate(zip_longest(turn.calls[: len(turn.feedback)], turn.feedback)):
                line = partial(LogLine, screenshot=None if index or self.is_private else turn.screenshot)
                text = describe(call) if call else "The model gave no valid call"
                if turn.actor != Actor.USER:
                    lines.append(line(actor="agent", text=text, detail=feedback[:LOG_DETAIL]))
                elif feedback == SECRET_FEEDBACK:
                    lines.append(line(actor="user", text=SECRET_IN_WORDS, detail="not recorded"))
                else:
                    lines.append(line(actor="user", text=text, detail=""))
        return lines

    def _keep(self, view: View) -> str | None:
        self.saw(view.observation)
        if view.screenshot is None:
            return None
        name = name_of(view.screenshot)
        self._pictures.pop(name, None)
        self._pictures = dict([*self._pictures.items(), (name, view.screenshot)][-PICTURES_KEPT:])
        if not self.is_private:
            self._unwritten.append(view.screenshot)
        return name

    def _save(self, row: SQLModel) -> None:
        if self._held is not None:
            self._held.append(row)
        elif not self.is_private:
            with self.stored() as is_stored:
                if is_stored:
                    self._write(row)

    def _write(self, *rows: SQLModel) -> None:
        """The pictures go with their rows, so that forgetting never finds one without the other."""
        while self._unwritten:
            self.store.screenshots.put(self._unwritten.pop())
        self.store.save(*rows)

    def _release(self, rows: Iterable[SQLModel] = ()) -> None:
        if self._held is not None:
            self.store.save(self.episode)
        held, self._held = self._held or [], None
        with self.stored() as is_stored:
            if is_stored:
                self._write(self.episode, *held, *rows)
