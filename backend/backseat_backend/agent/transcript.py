"""An episode's turns, written to the store as they happen."""

from itertools import zip_longest
from typing import Any

from backseat_backend.agent.browser import View
from backseat_backend.agent.wording import describe
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.messages import LogLine
from backseat_shared.store.store import Store, history_of
from backseat_shared.store.tables import Actor, Episode, EpisodeStatus, Outcome, Turn, now

SECRET_FEEDBACK = "done by the user; the text is secret"


class Transcript:
    def __init__(self, store: Store, episode: Episode) -> None:
        self.store, self.episode = store, episode
        self.turns: list[Turn] = []
        store.save(episode)

    def context(self, view: View) -> Context:
        return Context(self.episode.task, history_of(self.turns), view.observation, view.screenshot)

    def add(self, actor: Actor, view: View | None, **columns: Any) -> Turn:
        turn = Turn(episode_id=self.episode.id, position=len(self.turns), actor=actor, **columns)
        if view is not None:
            turn.observation, turn.screenshot = view.observation, self.store.screenshots.put(view.screenshot)
        self.turns.append(turn)
        self.store.save(turn)
        return turn

    def update(self, turn: Turn, **columns: Any) -> None:
        turn.sqlmodel_update(columns)
        self.store.save(turn)

    def set_next_state(self, turn: Turn, view: View) -> None:
        screenshot = self.store.screenshots.put(view.screenshot)
        self.update(turn, next_observation=view.observation, next_screenshot=screenshot)

    def end(self, status: EpisodeStatus, answer: str | None = None, error: str | None = None) -> None:
        unanswered = [turn for turn in self.turns if turn.outcome == Outcome.OPEN]
        for turn in unanswered:
            turn.outcome = Outcome.WITHDRAWN
        self.episode.sqlmodel_update({"status": status, "answer": answer, "error": error, "ended_at": now()})
        self.store.save(self.episode, *unanswered)

    def log(self) -> list[LogLine]:
        lines = []
        for turn in self.turns:
            if turn.remark:
                lines.append(LogLine(actor="user", text=f"“{turn.remark}”", detail=""))
            for call, feedback in zip_longest(turn.calls[: len(turn.feedback)], turn.feedback):
                text = describe(call) if call else "The model gave no valid call"
                if turn.actor != Actor.USER:
                    lines.append(LogLine(actor="agent", text=text, detail=feedback))
                elif feedback == SECRET_FEEDBACK:
                    lines.append(LogLine(actor="user", text="Fill in a secret field", detail="not recorded"))
                else:
                    lines.append(LogLine(actor="user", text=text, detail=""))
        return lines
