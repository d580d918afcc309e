"""Indexes the stored turns that have something to teach, with their rewards, without reading their pages."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count, groupby, pairwise
from typing import Any

from sqlmodel import col, func, select

from backseat_shared.lessons.similarity import VERBS, meaning
from backseat_shared.store.signals import TurnReward
from backseat_shared.store.store import Store
from backseat_shared.tables import (
    BROWSER_AGENT,
    RETOLD,
    SHORT_ID,
    Actor,
    Episode,
    EpisodeStatus,
    Event,
    Keep,
    Lesson,
    Outcome,
    Signal,
    Turn,
    among,
    of_agent,
)
from backseat_trainer.objectives.credit import advantage, outcome_advantages

NO_MERIT = TurnReward(None, [], objected=False)
HELD_OUT_ONE_IN, SESSION_TURNS_HELD_OUT_ONE_IN = 4, 16
RUNS_LEARNED = 10
"""Of a routine's runs that nobody watched. A file of a thousand rows would keep the trainer busy for days."""


@dataclass(frozen=True)
class Entry:
    id: str
    created_at: datetime
    is_correction: bool = False
    """Whether the user showed or said what was right."""
    is_example: bool = False
    """Whether an endpoint, a routine, a lesson or a Reject led to an approved reply: the weights may not know it."""
    is_held_out: bool = False
    """Whether the turn is kept for the gate's eval set, and never trained on."""
    sampled_by: tuple[str | None] | None = None
    """The version of the adapter that sampled the reply, in a 1-tuple. It is None if this model did not sample it."""

    @property
    def turn_id(self) -> str:
        return self.id.partition(RETOLD)[0]


def _turns_by_remark(rows: Sequence[Any]) -> dict[str, list[str]]:
    """Maps each remark to the turns its lesson is about: the rejected proposal, itself, and the reply allowed next."""
    pairs = [(a, b) for a, b in pairwise(sorted(rows, key=lambda row: row.episode_id)) if a.episode_id == b.episode_id]
    turns = {remark.id: [before.id, remark.id] for before, remark in pairs if before.outcome == Outcome.REJECTED}
    for remark, after in pairs:
        if remark.id in turns and after.outcome == Outcome.ALLOWED:
            turns[remark.id].append(after.id)
    return turns


def _mended_by_rejecting(rows: Sequence[Any], is_approved: Callable[[Any], bool]) -> set[str]:
    """Returns the first of each series of rejected proposals that ended in an allowed one, which stood."""
    by_episode, mended = sorted(rows, key=lambda row: row.episode_id), set()
    series = [[*own] for _, own in groupby(by_episode, key=lambda row: (row.episode_id, row.outcome))]
    for (first, *_), (after, *_) in pairwise(series):
        if (first.outcome, after.outcome, after.episode_id) == (Outcome.REJECTED, Outcome.ALLOWED, first.episode_id):
            mended |= {first.id} if is_approved(after) else set()
    return mended


def _first_sound_runs(store: Store, outcomes: Mapping[str, float]) -> set[str]:
    """Returns the first few episodes of each routine that it ended itself, less those that the user found wrong."""
    place = func.row_number().over(partition_by=Episode.routine, order_by=col(Episode.started_at)).label("place")
    runs = select(Episode.id, place).where(col(Episode.checked), col(Episode.routine).is_not(None)).subquery()
    with store.session() as session:
        return {e for e in session.exec(select(runs.c.id).where(runs.c.place <= RUNS_LEARNED)) if outcomes.get(e, 1)}


class TurnIndex:
    """A snapshot of one agent's trainable turns, as `entries`, with their rewards and advantages."""

    def __init__(
        self,
        store: Store,
        model_name: str,
        screenshots: int = 1,
        only: Collection[str] | None = None,
        agent: str = BROWSER_AGENT,
    ) -> None:
        """Reads the store. With `only` some episodes, outcome advantages and the held-out split are approximate."""
        self.store, self.model_name, self.screenshots, self.agent = store, model_name, screenshots, agent
        self._rewards, outcomes = store.signals.weighed(only)
        thumbs = select(Signal.episode_id).where(Signal.kind == "thumbs", Signal.value == 1)
        with store.session() as session:
            self._praised = set(session.exec(thumbs.where(among(Signal.episode_id, only))))
        rules = store.sites.rules()
        episodes = [each for each in store.episodes(None if only is None else [*only]) if each.agent == agent]
        self.episodes = {each.id: each for each in episodes if rules.allow("train", each.sites)}
        self._sound_runs = _first_sound_runs(store, outcomes) if agent == BROWSER_AGENT else set()
        known = [each for each in self.episodes.values() if each.id in outcomes]
        kinds = [((tuple(each.sites), meaning(each.task) & VERBS), outcomes[each.id]) for each in known]
        self._outcome_advantages = dict(zip((each.id for each in known), outcome_advantages(kinds), strict=True))

        columns: list[Any] = [Turn.id, Turn.episode_id, Turn.actor, Turn.outcome, Turn.created_at, Turn.adapter]
        columns += [Turn.routine, Turn.by_endpoint, func.json_array_length(Turn.hints).label("hints")]
        lesson_columns: list[Any] = [Lesson.turn_id, Lesson.keep, Lesson.replaced_by, Lesson.decided_at]
        turn_query = select(*columns).where(among(Turn.episode_id, only)).order_by(col(Turn.created_at))
        lesson_query = select(*lesson_columns).where(among(Lesson.episode_id, only)).order_by(col(Lesson.decided_at))
        with store.session() as session:
            rows, stored = session.exec(turn_query).all(), session.exec(lesson_query).all()
        self.episode_ids: dict[str, str] = {row.id: row.episode_id for row in rows}
        by_remark = _turns_by_remark(rows)
        lessons = [(turn, lesson) for lesson in stored for turn in by_remark.get(lesson.turn_id, [lesson.turn_id])]
        self.withdrawn: dict[str, datetime] = store.lessons.superseded(only) | {
            turn: each.decided_at for turn, each in lessons if each.keep != Keep.ALWAYS
        }
        """The time at which the user took back all or part of each turn, by an edit or by not keeping a lesson."""
        self.contradicted = {turn for turn, each in lessons if each.replaced_by}
        gone = {*self.withdrawn} - {turn for turn, each in lessons if each.keep == Keep.ALWAYS}
        rows = [row for row in rows if row.episode_id in self.episodes and row.id not in gone]
        if agent == BROWSER_AGENT:
            self.entries = self._list_browser_entries(rows, set(store.shown_turn_ids(only=only)))
        else:
            self.entries = self._list_chat_entries(rows, only)

    def _list_chat_entries(self, rows: Sequence[Any], only: Collection[str] | None) -> list[Entry]:
        """Lists the turns of ended chat sessions that carry a signal. Only one without feedback may be held out."""
        query = select(Event).join(Episode).where(of_agent(self.agent), among(Event.episode_id, only))
        with self.store.session() as session:
            events = session.exec(query.order_by(col(Event.created_at))).all()
        newest, entries = {each.payload["turn_id"] or each.episode_id: each for each in events}, []
        for row in rows:
            episode, signals = self.episodes[row.episode_id], self.merit(row.id)
            if episode.ended_at and episode.extracted and (signals.remarked or self.advantage(row.id, episode.id)):
                feedback = [newest[each] for each in (row.id, episode.id) if each in newest]
                event = max(feedback, key=lambda each: each.created_at, default=None)
                is_drawn = int(row.id, 16) % SESSION_TURNS_HELD_OUT_ONE_IN == 0
                entry = Entry(
                    f"{row.id}{RETOLD}{event.id[:SHORT_ID]}" if event else row.id,
                    event.created_at if event else row.created_at,
                    is_correction=signals.remarked,
                    is_held_out=is_drawn and not event and (signals.reward or 0) > 0,
                    sampled_by=(row.adapter,) if episode.model == self.model_name else None,
                )
                entries.append(entry)
        return sorted(entries, key=lambda each: each.created_at)

    def _list_browser_entries(self, rows: Sequence[Any], shown: Collection[str]) -> list[Entry]:
        approvals, entries, mended = count(1), [], _mended_by_rejecting(rows, self.is_approved)
        # What a remark led to is the target of the turn that it rejected, whose prompt does not give the answer away.
        obeying = {turn for own in _turns_by_remark(rows).values() for turn in own[2:]}
        for row in rows:
            episode, signals = self.episodes[row.episode_id], self.merit(row.id)
            ended = row.actor == Actor.POLICY and episode.status != EpisodeStatus.RUNNING
            performed = ended and row.outcome in (Outcome.ALLOWED, Outcome.UNATTENDED)
            is_own = episode.model == self.model_name and row.routine is None and not row.by_endpoint
            is_rejected, sampled_by = ended and row.outcome == Outcome.REJECTED, (row.adapter,) if is_own else None
            if row.id in shown or (is_rejected and signals.hints):
                entries.append(Entry(row.id, row.created_at, is_correction=True))
            elif is_rejected and (is_own or row.id in mended) and signals.objected:
                entries.append(Entry(row.id, row.created_at, is_example=row.id in mended, sampled_by=sampled_by))
            elif performed and (self.advantage(row.id, episode.id) or self.is_approved(row)):
                approved = self.is_approved(row)
                entry = Entry(
                    row.id,
                    row.created_at,
                    is_example=approved and (row.hints > 0 or not is_own) and row.id not in obeying,
                    is_held_out=approved and next(approvals) % HELD_OUT_ONE_IN == 0,
                    sampled_by=sampled_by,
                )
                entries.append(entry)
        return entries

    def is_approved(self, turn: Any) -> bool:
        """Tells whether the user allowed the turn, or whether its task vouches for one that ran unasked.

        That is an endpoint's task which the user praised, or a routine's run in which every page was as expected.
        """
        reward = self.merit(turn.id).reward or 0
        if turn.outcome == Outcome.ALLOWED:
            return reward > 0
        vouching = self._praised if turn.by_endpoint else self._sound_runs if turn.routine else ()
        return turn.outcome == Outcome.UNATTENDED and turn.episode_id in vouching and reward >= 0

    def merit(self, turn_id: str) -> TurnReward:
        """Returns the reward and the hints that a turn's next-state signals add up to."""
        return self._rewards.get(turn_id, NO_MERIT)

    def advantage(self, turn_id: str, episode_id: str) -> float:
        signals = self.merit(turn_id)
        return advantage(signals.reward, self._outcome_advantages.get(episode_id), signals.objected)
