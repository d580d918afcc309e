"""What the store has to teach: which turns, how urgently, and each as an example."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Any

from sqlmodel import col, select

from backseat_shared.lessons.capture import departures
from backseat_shared.lessons.kinds import VERBS, meaning
from backseat_shared.lessons.recall import in_force
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.steps import is_masked
from backseat_shared.protocol.calls import Call
from backseat_shared.sites import site_of
from backseat_shared.store.signals import MAX_HINTS, Merit
from backseat_shared.store.store import Store
from backseat_shared.store.tables import BROWSER_AGENT, Actor, Episode, EpisodeStatus, Keep, Lesson, Outcome, Turn
from backseat_trainer.objectives.credit import advantage, surprises
from backseat_trainer.samples import Sample, sample_of

NO_MERIT = Merit(None, [], objected=False)


@dataclass(frozen=True)
class Entry:
    """A turn that can teach, without its content."""

    id: str
    created_at: datetime
    is_correction: bool
    """The user showed or told what was right. It is trained on soon; any other waits for company."""
    is_allowed: bool = False


@dataclass(frozen=True)
class Attempt:
    """A reply of the local model's own, and what spoke for or against it."""

    turn: Turn
    context: Context
    """Without the lessons that were recalled for it."""
    advantage: float
    hints: Sequence[Hint]


@dataclass(frozen=True)
class Example:
    id: str
    context: Context
    target: Sample | None
    """The right reply, where the user has shown or allowed one."""
    attempt: Attempt | None = None
    hints: Sequence[Hint] = ()
    """For a teacher to find the right reply by, where there is no target."""
    wrong: Sequence[Sequence[Call]] = ()
    """The replies that the user turned down here."""
    lessons: Sequence[Lesson] = ()
    """Those in force on its site."""
    created_at: datetime | None = None

    @property
    def taught(self) -> list[Call]:
        """The target's calls that depart from what the agent proposed."""
        proposed = self.wrong[0] if self.wrong else ()
        return departures(self.target.calls, proposed, self.context.observation) if self.target else []


def _row_after(turn: Turn, turns: Sequence[Turn]) -> tuple[list[Turn], Turn | None]:
    """The remarks and refused proposals that follow a turn, and the turn that ends them."""
    row = []
    for each in turns[turn.position + 1 :]:
        if not each.remark and each.outcome not in (Outcome.REJECTED, Outcome.CORRECTED, Outcome.WITHDRAWN):
            return row, each
        row.append(each)
    return row, None


class Experience:
    """The store as it was when this was made."""

    def __init__(self, store: Store, model_name: str, screenshots: int = 1) -> None:
        self._store, self._model_name, self._screenshots = store, model_name, screenshots
        self._merits, outcomes = store.signals.weighed()
        rules = store.sites.rules()
        episodes = [each for each in store.episodes() if each.agent == BROWSER_AGENT]
        self._episodes = {each.id: each for each in episodes if rules.allow("train", each.sites)}
        known = [each for each in self._episodes.values() if each.id in outcomes]
        kinds = [((*each.sites, meaning(each.task) & VERBS), outcomes[each.id]) for each in known]
        self._surprises = dict(zip((each.id for each in known), surprises(kinds), strict=True))
        self.withdrawn: set[str] = set()
        """The turns that the user has taken back, by discarding a lesson or keeping it for one task."""
        self.contradicted: set[str] = set()
        self.entries = self._survey()

    def _survey(self) -> list[Entry]:
        columns: list[Any] = [Turn.id, Turn.episode_id, Turn.actor, Turn.outcome, Turn.created_at]
        with self._store.session() as session:
            rows = session.exec(select(*columns).order_by(col(Turn.created_at))).all()
            lessons = session.exec(select(Lesson.turn_id, Lesson.keep, Lesson.replaced_by)).all()
        # A remark's lesson is about the proposal before it, and about the one that it led to.
        about = {now[0]: [before[0], now[0]] for before, now in _pairs(rows) if before[3] == Outcome.REJECTED}
        for now, after in _pairs(rows):
            about.get(now[0], []).append(after[0])
        self.withdrawn = {each for turn, keep, _ in lessons if keep != Keep.ALWAYS for each in about.get(turn, [turn])}
        self.contradicted = {each for turn, _, newer in lessons if newer for each in about.get(turn, [turn])}
        shown, entries = set(self._store.shown_turn_ids()), []
        for turn_id, episode_id, actor, outcome, created_at in rows:
            if (episode := self._episodes.get(episode_id)) is None or turn_id in self.withdrawn:
                continue
            ended = actor == Actor.POLICY and episode.status != EpisodeStatus.RUNNING
            merit = self._merits.get(turn_id, NO_MERIT)
            if turn_id in shown or (ended and outcome == Outcome.REJECTED and merit.hints):
                entries.append(Entry(turn_id, created_at, is_correction=True))
            elif ended and outcome in (Outcome.ALLOWED, Outcome.UNATTENDED) and self._advantage(turn_id, episode_id):
                approved = outcome == Outcome.ALLOWED and (merit.reward or 0) > 0
                entries.append(Entry(turn_id, created_at, is_correction=False, is_allowed=approved))
        return entries

    def _advantage(self, turn_id: str, episode_id: str) -> float:
        merit = self._merits.get(turn_id, NO_MERIT)
        return advantage(merit.reward, self._surprises.get(episode_id), merit.objected)

    def _attempt(self, turn: Turn | None, hints: Sequence[Hint], episode: Episode) -> Attempt | None:
        if turn is None or not turn.token_ids or episode.model != self._model_name:
            return None
        # A correction may be trained on before its signal is drawn.
        value = self._advantage(turn.id, episode.id) or -float(turn.outcome == Outcome.CORRECTED)
        return Attempt(turn, self._store.turn_in_context(turn.id, self._screenshots)[1], value, hints[:MAX_HINTS])

    def example(self, turn_id: str) -> Example:
        turn, context = self._store.turn_in_context(turn_id, self._screenshots)
        episode, turns = self._episodes[turn.episode_id], self._store.turns(turn.episode_id)
        lessons = in_force(self._store.lessons.on(site_of(context.observation.url) or "", episode.profile))
        example = Example(turn_id, context, None, lessons=lessons, created_at=turn.created_at)
        if turn.actor != Actor.POLICY:
            proposal = next((each for each in turns if each.id == turn.corrects), None)
            target = sample_of(self._store, turn_id, self._screenshots)
            example = replace(example, target=target, wrong=[proposal.calls] if proposal else [])
            hints = [Hint(call=call) for call in example.taught]
            return _unmasked(replace(example, attempt=self._attempt(proposal, hints, episode)))

        merit = self._merits.get(turn_id, NO_MERIT)
        hints, calls, wrong = [*map(Hint, merit.hints)], None, [turn.calls] if (merit.reward or 0) < 0 else []
        if turn.outcome == Outcome.REJECTED:
            row, last = _row_after(turn, turns)
            hints = [Hint(each.remark) for each in reversed(row) if each.remark]
            wrong += [each.calls for each in row if each.outcome in (Outcome.REJECTED, Outcome.CORRECTED)]
            same_page = last and last.observation and last.observation.same_layout(context.observation)
            if last and same_page and last.outcome in (Outcome.ALLOWED, Outcome.SHOWN):
                calls = last.calls
                example = replace(example, target=Sample(context, calls, open_ended=last.actor == Actor.USER))
                hints += [Hint(call=call) for call in departures(calls, turn.calls, context.observation)]
        elif turn.outcome == Outcome.ALLOWED and (merit.reward or 0) > 0:
            example = replace(example, target=Sample(context, turn.calls))
        return _unmasked(replace(example, attempt=self._attempt(turn, hints, episode), hints=hints, wrong=wrong))


def _pairs(rows: Sequence[Any]) -> list[tuple[Any, Any]]:
    """Each turn with the next of its episode."""
    ordered = sorted(rows, key=lambda row: row[1])
    return [(one, other) for one, other in pairwise(ordered) if one[1] == other[1]]


def _unmasked(example: Example) -> Example:
    """A reply that held a secret is not what was typed, and teaches nothing."""
    if example.target and any(map(is_masked, example.target.calls)):
        return replace(example, target=None, attempt=None, hints=())
    return example
