"""The signals, as they are stored, and what they come to where they disagree."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Engine
from sqlmodel import Session, col, delete, select

from backseat_shared.store.order import rowid
from backseat_shared.tables import Episode, JudgeCheck, Question, Signal, Source, among

MAX_HINTS = 3


@dataclass(frozen=True)
class TurnReward:
    """The reward and the hints that one turn's signals come to."""

    reward: float | None
    hints: list[str]
    objected: bool
    """The user spoke against it, so it gains nothing from how its episode ended."""
    remarked: bool = False
    """One of the hints is the user's own words."""


def _values(signals: Sequence[Signal], source: Source) -> list[float]:
    return [each.value for each in signals if each.source == source and each.value is not None]


def merit_of(signals: Sequence[Signal]) -> TurnReward:
    """Combines a turn's signals. An objection stands; else approval and page facts add up; else a judge counts."""
    user, page, judge = (_values(signals, source) for source in Source)
    objected, facts = min(user, default=0) < 0, [*user[:1], *page[:1]]
    reward = sum(facts) if facts else next(iter(judge), None)
    if objected:
        reward = min(user)
    ranked = sorted(signals, key=lambda each: [*Source].index(each.source))
    hints = [each.hint for each in ranked if each.hint and (each.source != Source.JUDGE or not user)]
    remarked = any(each.hint for each in signals if each.source == Source.USER)
    return TurnReward(reward, [*dict.fromkeys(hints)][:MAX_HINTS], objected, remarked)


def outcome_of(signals: Sequence[Signal]) -> float | None:
    """Returns an episode's outcome: the newest value from the highest source that has one."""
    return next((values[-1] for source in Source if (values := _values(signals, source))), None)


def _is_heeded(signal: Signal, trusted: set[tuple[str, Question]]) -> bool:
    question = Question.TURN if signal.turn_id else Question.OUTCOME
    return signal.source != Source.JUDGE or (signal.judge, question) in trusted


class Signals:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def of(self, episode_id: str) -> Sequence[Signal]:
        with Session(self._engine) as session:
            query = select(Signal).where(Signal.episode_id == episode_id)
            return session.exec(query.order_by(rowid(Signal))).all()

    def replace(
        self,
        episode_id: str,
        signals: Sequence[Signal],
        sources: Sequence[Source],
        turn_ids: Collection[str] | None = None,
    ) -> None:
        """Stores them in place of the episode's signals from these sources, or only of those on these turns."""
        about = col(Signal.episode_id) == episode_id if turn_ids is None else col(Signal.turn_id).in_(turn_ids)
        with Session(self._engine, expire_on_commit=False) as session:
            session.exec(delete(Signal).where(about, col(Signal.source).in_(sources)))
            session.add_all(signals)
            session.commit()

    def has_any(self, agent: str) -> bool:
        query = select(Signal.id).join(Episode).where(Episode.agent == agent).limit(1)
        with Session(self._engine) as session:
            return session.exec(query).first() is not None

    def trusted(self) -> set[tuple[str, Question]]:
        with Session(self._engine) as session:
            return {(each.judge, each.question) for each in session.exec(select(JudgeCheck)) if each.trusted}

    def heeded(self, episode_id: str) -> list[Signal]:
        trusted = self.trusted()
        return [each for each in self.of(episode_id) if _is_heeded(each, trusted)]

    def weighed(self, episode_ids: Collection[str] | None = None) -> tuple[dict[str, TurnReward], dict[str, float]]:
        """Returns each turn's reward and each episode's outcome, without what an untrusted judge has said."""
        trusted = self.trusted()
        turns: defaultdict[str, list[Signal]] = defaultdict(list)
        episodes: defaultdict[str, list[Signal]] = defaultdict(list)
        with Session(self._engine) as session:
            query = select(Signal).where(among(Signal.episode_id, episode_ids))
            for signal in session.exec(query.order_by(rowid(Signal))):
                if _is_heeded(signal, trusted):
                    (turns[signal.turn_id] if signal.turn_id else episodes[signal.episode_id]).append(signal)
        outcomes = {key: value for key, signals in episodes.items() if (value := outcome_of(signals)) is not None}
        return {key: merit_of(signals) for key, signals in turns.items()}, outcomes
