"""Makes a routine of each recording, and of each task that went well by the user's word."""

import logging
from collections.abc import Sequence

from sqlmodel import col, or_, select

from backseat_backend.routines.risks import may_harm
from backseat_shared.protocol.messages import Acted
from backseat_shared.routines.compile import NotARoutine, compile_routine
from backseat_shared.routines.moves import Done, Move, moves_in
from backseat_shared.routines.page import Page
from backseat_shared.routines.routine import Routine
from backseat_shared.routines.templates import readable
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Episode, EpisodeStatus, Event, Signal, StoredRoutine, Turn, of_agent

log = logging.getLogger(__name__)

SWITCHED_OFF = "Nothing is learned here: this site is blocked, or has storing or learning switched off."


def moves_of(turns: Sequence[Turn], events: Sequence[Event]) -> list[Move]:
    wanted = {each for turn in turns for each in turn.events}
    acted = {e.id: Acted.model_validate(e.payload) for e in events if e.id in wanted and e.payload["type"] == "acted"}
    ran = [turn for turn in turns if turn.feedback]
    done = [Done(e.calls, e.feedback, e.observation, e.next_observation, e.events, e.statuses) for e in ran]
    return moves_in(done, acted)


def _compile(episode: Episode, turns: Sequence[Turn], events: Sequence[Event]) -> Routine:
    if missed := next((e.payload["reason"] for e in events if e.payload.get("action") == "missed"), None):
        raise NotARoutine(f"a step was not recorded. {missed.rstrip('.')}")
    last = next((page for turn in reversed(turns) if (page := turn.next_observation or turn.observation)), None)
    if last is None:
        raise NotARoutine("nothing was done on the page")
    routine = compile_routine(episode.task, moves_of(turns, events), Page(last), episode.answer or "")
    steps = [step.model_copy(update={"writes": step.writes or may_harm(step)}) for step in routine.steps]
    return routine.model_copy(update={"steps": steps})


def _is_wanted(episode: Episode, events: Sequence[Event]) -> bool:
    """Tells whether the episode should make a routine. A model's own `done` does not, nor does a routine's run."""
    if episode.status == EpisodeStatus.RUNNING or episode.checked or episode.revisits or episode.session:
        return False
    if episode.taught:
        return episode.status == EpisodeStatus.DONE
    thumbs = [each.payload["good"] for each in events if each.payload.get("type") == "rated"]
    return thumbs[-1] if thumbs else episode.saved


def derive(store: Store, episode_id: str, *, explain: bool = False) -> str:
    """Makes the episode's routine, once, or deletes it after a thumb down. `explain` always returns the outcome."""
    episode = store.episode(episode_id)
    if episode is None or not store.sites.rules().allow("train", episode.sites):
        return SWITCHED_OFF
    events = store.events(episode_id)
    is_wanted = _is_wanted(episode, events)
    if is_wanted == episode.compiled and not explain:
        return ""
    routine, outcome = None, ""
    try:
        routine = _compile(episode, store.turns(episode_id), events) if is_wanted else None
        outcome = f"It is now a routine: {readable(routine.sentence)}" if routine else ""
    except NotARoutine as error:
        outcome = f"No routine was made, because {error}."
    except Exception as error:
        log.exception("A routine could not be made.")  # and one such task must not hold up every later one
        outcome = f"No routine was made, because of an internal error: {error!r}"
    with store.holding(episode_id) as stored:
        if stored and stored.compiled != is_wanted:
            with store.session() as session:
                made = session.exec(select(StoredRoutine.id).where(StoredRoutine.episode_id == episode_id)).all()
            if not is_wanted:  # one that the user has edited or repaired since is theirs to delete
                store.routines.delete(*(each for each in made if len(store.routines.versions(each)) == 1))
            elif routine and not made:
                store.routines.create(routine, episode_id)
            store.save(stored.sqlmodel_update({"compiled": is_wanted}))
    return outcome


def catch_up(store: Store) -> None:
    """Makes the routines that are still due, such as those of recordings that an earlier release stored."""
    praised = select(Signal.episode_id).where(Signal.kind == "thumbs", Signal.value == 1)
    is_due = or_(col(Episode.taught), col(Episode.saved), col(Episode.id).in_(praised))
    query = select(Episode.id).where(of_agent(BROWSER_AGENT), ~col(Episode.compiled), ~col(Episode.checked), is_due)
    with store.session() as session:
        due = session.exec(query.order_by(col(Episode.started_at))).all()
    for episode_id in due:
        derive(store, episode_id)
