"""Extracts reward signals from stored episodes, in the background. Nothing waits for it."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Sequence

from sqlalchemy.orm.attributes import instance_state
from sqlmodel import col, func, select

from backseat_backend.routines.making import catch_up, derive
from backseat_backend.signals.judge import Judge, JudgeSilent
from backseat_backend.signals.retries import is_asked_again
from backseat_backend.signals.rules import RULED as RULED
from backseat_backend.signals.rules import signals_in
from backseat_backend.signals.running import RunningTask
from backseat_backend.signals.step_judge import TurnJudge
from backseat_backend.signals.summaries import summarise
from backseat_backend.signals.tool_results import signals_of_session
from backseat_shared.errors import StoreError
from backseat_shared.lessons.capture import lessons_in
from backseat_shared.store.adapters import count_forgotten
from backseat_shared.store.edits import edited_histories
from backseat_shared.store.order import rowid
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Outcome, Question, Signal, Source, Turn

log = logging.getLogger(__name__)

RULES_VERSION = 4
"""Raise it when the rules change, and every stored episode is read again."""
POLL_SECONDS = 0.5
SILENCE_SECONDS = 300


def _neighbour(store: Store, episode: Episode, *, later: bool) -> Episode | None:
    with store.session() as session:
        place = session.exec(select(rowid(Episode)).select_from(Episode).where(Episode.id == episode.id)).first()
        if place is None:
            return None
        number = rowid(Episode)
        side, order = (number > place, number.asc()) if later else (number < place, number.desc())
        tasks = select(Episode).where(Episode.profile == episode.profile, func.coalesce(Episode.revisits, "") == "")
        tasks = tasks.where(func.coalesce(Episode.session, "") == "")
        return session.exec(tasks.where(side).order_by(order).limit(1)).first()


def _first_address(store: Store, episode: Episode) -> str | None:
    query = select(func.json_extract(Turn.observation, "$.url")).where(Turn.episode_id == episode.id)
    with store.session() as session:
        return session.exec(query.order_by(col(Turn.position)).limit(1)).first()


def _next_try(store: Store, episode: Episode) -> Episode | None:
    """Returns the next task, unless it began on another page, where the same words may mean another record."""
    later = _neighbour(store, episode, later=True)
    return later if later and _first_address(store, later) in (None, _first_address(store, episode)) else None


def _corrected_later(store: Store, episode: Episode, turns: Sequence[Turn]) -> set[str]:
    """Returns the turns that were corrected afterwards, and not edited back to what they were."""
    calls = {each.id: each.calls for each in turns}
    with store.session() as session:
        histories = edited_histories(session, episode.id)
    return {e.about for each in histories for e in each if each[-1].remark or each[-1].calls != calls.get(e.about)}


def _apply_rules(store: Store, episode: Episode, turns: Sequence[Turn]) -> None:
    if store.sites.rules().allow("train", episode.sites):
        store.lessons.note(lessons_in(episode, turns))
    if episode.status != EpisodeStatus.RUNNING:
        store.lessons.repair(episode.id)
    retracted = store.lessons.not_kept(episode.id).union(store.lessons.superseded([episode.id]))
    later, revisited = _next_try(store, episode), _corrected_later(store, episode, turns)
    signals = signals_in(episode, turns, store.events(episode.id), later, revisited, retracted)
    store.signals.replace(episode.id, signals, RULED)


def _extract_one(store: Store, episode_id: str, *, marks_read: bool) -> Episode | None:
    """Extracts one episode's signals, lessons and figures. Returns it, unless it has been forgotten.

    A running task waits for the lock, so the pages of an ended one are read outside it. Only forgetting changes them.
    """
    with store.holding(episode_id) as seen:
        forgotten = count_forgotten(store)
    ended_at = seen.ended_at if seen and not seen.session else None
    turns = store.turns(episode_id) if ended_at else []
    with store.holding(episode_id) as episode:
        if episode is None:
            return None
        if not ended_at or episode.ended_at != ended_at or count_forgotten(store) != forgotten:
            turns = store.turns(episode_id)
        if episode.session:
            store.signals.replace(episode_id, signals_of_session(episode, turns, store.events(episode_id)), RULED)
        else:
            _apply_rules(store, episode, turns)
        if not episode.revisits:  # a later correction is counted with its task
            summarise(store, episode, turns)
        # Whatever changes a session marks it unread.
        if marks_read and (episode.status != EpisodeStatus.RUNNING or episode.session):
            store.save(episode.sqlmodel_update({"extracted": RULES_VERSION}))
    return episode


def extract(store: Store, episode: Episode) -> None:
    """Extracts an episode's signals, lessons and figures, and again those of the task that it bears on.

    That is the task which it corrects, or the one before if it is a second try at that.
    """
    with store.holding(episode.id) as stored:
        if stored and instance_state(episode).modified:  # what the caller has changed in it is stored too
            store.save(episode)
    stored = _extract_one(store, episode.id, marks_read=True)
    if stored is None or stored.session:
        return
    if stored.revisits:
        _extract_one(store, store.lessons.task_of(stored.id), marks_read=False)
    elif (earlier := _neighbour(store, stored, later=False)) and is_asked_again(earlier, stored):
        _extract_one(store, earlier.id, marks_read=False)


def unextracted(store: Store) -> Sequence[str]:
    with store.session() as session:
        # Sorted here, or SQLite would walk all episodes.
        found = session.exec(select(rowid(Episode), Episode.id).where(Episode.extracted < RULES_VERSION))
        return [episode_id for _, episode_id in sorted(found)]


def _read_episode(store: Store, episode_id: str, running: dict[str, RunningTask]) -> None:
    episode = store.episode(episode_id)
    if episode and episode.status == EpisodeStatus.RUNNING and not episode.session:
        running.setdefault(episode_id, RunningTask(store, episode_id)).read_on()
    elif episode:
        extract(store, episode)
        if not episode.session:
            derive(store, episode_id)


async def _follow_rules(store: Store) -> None:
    """Extracts unread episodes until cancelled. It retries after a disk fault, of which the task has told the user."""
    running: dict[str, RunningTask] = {}
    with contextlib.suppress(StoreError):
        await asyncio.to_thread(catch_up, store)
    while True:
        with contextlib.suppress(StoreError):
            unread = await asyncio.to_thread(unextracted, store)
            running = {each: running[each] for each in unread if each in running}
            for episode_id in unread:
                with contextlib.suppress(StoreError):
                    await asyncio.to_thread(_read_episode, store, episode_id, running)
        await asyncio.sleep(POLL_SECONDS)


def _store_verdicts(store: Store, episode: Episode, turns: Sequence[Turn], signals: Sequence[Signal]) -> None:
    with store.holding(episode.id) as stored:
        if stored:
            store.signals.replace(episode.id, signals, [Source.JUDGE])
            summarise(store, stored, turns)


async def ask_judge(store: Store, judge: Judge, episode: Episode) -> None:
    """Stores the judge's verdicts, on the questions that it is trusted with and that no user or page has settled."""
    trusted, turns, drawn = await asyncio.to_thread(
        lambda: (store.signals.trusted(), store.turns(episode.id), store.signals.of(episode.id))
    )
    settled = {each.turn_id for each in drawn if each.source in RULED and each.value is not None}
    signals = []

    def add(turn: Turn | None, kind: str, value: float | None, reason: str, hint: str | None = None) -> None:
        signal = Signal(episode_id=episode.id, source=Source.JUDGE, kind=kind, value=value, reason=reason, hint=hint)
        signals.append(signal.sqlmodel_update({"turn_id": turn.id if turn else None, "judge": judge.name}))

    voter = TurnJudge(judge.voice, store.screenshots)
    unattended = [each for each in turns if (each.actor, each.outcome) == (Actor.POLICY, Outcome.UNATTENDED)]
    judged = unattended if (judge.name, Question.TURN) in trusted else []
    for turn in judged:
        is_last = not turn.exchange.next_state if turn.exchange else turn.calls[0].name == "done"
        if turn.id in settled or is_last:  # an ending is judged as the outcome
            continue
        await asyncio.to_thread(store.activity.give_way)
        value, reason = await voter.vote(episode.task, turn, turns[: turn.position])
        if value is not None:
            add(turn, "vote", value, reason)
        if value == -1:
            for hint in await voter.hints(episode.task, turn, turns[: turn.position]):
                add(turn, "hint", None, "The judge voted against the turn.", hint)
    finished = episode.status == EpisodeStatus.DONE and not episode.taught and not episode.session
    is_open = finished and None not in settled and (judge.name, Question.OUTCOME) in trusted
    if is_open and (verdict := await judge.verdict(episode, turns, store.screenshots)):
        add(None, "outcome", float(verdict.success), verdict.reason)
    await asyncio.to_thread(_store_verdicts, store, episode, turns, signals)


def _next_to_judge(store: Store, judge: Judge) -> Episode | None:
    if not any(name == judge.name for name, _ in store.signals.trusted()):
        return None
    query = select(Episode).where(Episode.extracted == RULES_VERSION, col(Episode.judged_by).is_(None))
    query = query.where(col(Episode.ended_at).is_not(None) | col(Episode.session).is_(None))
    with store.session() as session:
        return session.exec(query.order_by(col(Episode.started_at).desc()).limit(1)).first()


def _mark_judged(store: Store, judge: Judge, episode_id: str) -> None:
    with store.holding(episode_id) as stored:
        if stored:
            store.save(stored.sqlmodel_update({"judged_by": judge.name}))


async def _follow_judge(store: Store, judge: Judge) -> None:
    while True:
        if (episode := await asyncio.to_thread(_next_to_judge, store, judge)) is None:
            await asyncio.sleep(POLL_SECONDS)
            continue
        rules = store.sites.rules()
        try:
            if rules.allow("train", episode.sites) and (not judge.url or rules.allow("send", episode.sites)):
                await ask_judge(store, judge, episode)
            await asyncio.to_thread(_mark_judged, store, judge, episode.id)
        except JudgeSilent as error:
            log.warning("The judge is silent, and will be asked again later. %s", error)
            await asyncio.sleep(SILENCE_SECONDS)


def _log_crash(task: asyncio.Task[None]) -> None:
    if not task.cancelled():
        log.error("Signals are no longer drawn, because of a bug.", exc_info=task.exception())


@contextlib.asynccontextmanager
async def extracting(store: Store, judge: Judge | None = None) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_follow_rules(store))]
    if judge:
        tasks.append(asyncio.create_task(_follow_judge(store, judge)))
    for task in tasks:
        task.add_done_callback(_log_crash)
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        with contextlib.suppress(StoreError):  # they stay unread until the next start
            for episode_id in (await asyncio.to_thread(unextracted, store))[-2:]:  # these may have ended a moment ago
                await asyncio.to_thread(_read_episode, store, episode_id, {})
