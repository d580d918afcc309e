"""Correcting a turn after its task has ended.

What happened is never rewritten. The correction is an episode of its own, with a copy of what led up to that turn, so
lessons and the trainer take it as they take one that was made in the page.
"""

from collections.abc import Sequence

from sqlmodel import col, select

from backseat_shared.errors import BackseatError
from backseat_shared.lessons.capture import is_hand_over, is_secret, rejected_by
from backseat_shared.lessons.grounding import element_named
from backseat_shared.prompt.steps import OBJECTED, USER_FEEDBACK
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Observation
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Actor, Episode, EpisodeStatus, Keep, Outcome, Turn, now

RETOLD = ("position", "calls", "feedback", "remark", "observation", "screenshot")


def revisits_of(store: Store, turns: Sequence[Turn]) -> Sequence[Episode]:
    query = select(Episode).where(col(Episode.revisits).in_([turn.id for turn in turns]))
    with store.session() as session:
        return session.exec(query.order_by(col(Episode.started_at))).all()


def _moment(store: Store, turn: Turn, turns: Sequence[Turn]) -> tuple[Turn, list[Call]]:
    """A turn whose page and history are those to be corrected, and what the agent proposed there."""
    if turn.actor != Actor.USER:
        return turn, turn.calls
    if not turn.remark:
        return turn, next((each.calls for each in turns if each.id == turn.corrects), [])
    if rejected := rejected_by(turn, turns):
        return rejected, rejected.calls
    pages = [each.page for each in store.lessons.all(turn.episode_id) if each.turn_id == turn.id]
    return Turn(
        episode_id=turn.episode_id, position=turn.position, actor=Actor.USER, observation=next(iter(pages), None)
    ), []


def _check(calls: Sequence[Call], page: Observation) -> None:
    for call in calls:
        if (name := target_of(call)) and element_named(name, page) is None:
            raise BackseatError(f"That page had no “{name}”.")
        if is_secret(call, page):
            raise BackseatError(f"“{name}” is a secret field, and what goes into those is never stored.")


def revisit(store: Store, turn_id: str, calls: Sequence[Call] = (), remark: str | None = None) -> Episode:
    """With the right calls, or a remark. For a turn of the user's own, this takes the place of its lessons."""
    if bool(calls) == bool(remark):
        raise BackseatError("Give either the right steps or a remark.")
    with store.session() as session:
        turn = session.get(Turn, turn_id)
    with store.holding(turn.episode_id if turn else "") as past:
        if turn is None or past is None:
            raise BackseatError("That turn is no longer stored.")
        if past.status == EpisodeStatus.RUNNING:
            raise BackseatError("That task is still running. Correct it in the page, or stop it first.")
        turns = store.turns(past.id)
        moment, proposed = _moment(store, turn, turns)
        if (page := moment.observation) is None or is_hand_over(page):
            raise BackseatError("That turn has no page that Backseat learns from.")
        if turn.actor == Actor.POLICY and [*calls] == proposed and calls:
            raise BackseatError("That is what it proposed. Change a step first.")
        _check(calls, page)

        kept = past.model_dump(include={"agent", "task", "model", "profile", "files", "sites"})
        episode = Episode(**kept, status=EpisodeStatus.STOPPED, ended_at=now(), revisits=past.revisits or turn.id)
        story = [
            Turn(
                episode_id=episode.id,
                actor=Actor.DEMONSTRATOR,
                outcome=Outcome.NOTED,
                **{n: getattr(each, n) for n in RETOLD},
            )
            for each in turns[: moment.position]
        ]

        def add(actor: Actor, outcome: Outcome, **columns: object) -> str:
            seen = {} if "remark" in columns else {"observation": page, "screenshot": moment.screenshot}
            row = Turn(episode_id=episode.id, position=len(story), actor=actor, outcome=outcome)
            story.append(row.sqlmodel_update(seen | columns))
            return row.id

        if remark:
            add(
                Actor.POLICY,
                Outcome.REJECTED if proposed else Outcome.WITHDRAWN,
                calls=proposed,
                feedback=[OBJECTED] * len(proposed),
            )
            add(Actor.USER, Outcome.NOTED, remark=remark)
        else:
            corrects = add(Actor.POLICY, Outcome.CORRECTED, calls=proposed) if proposed else None
            add(Actor.USER, Outcome.SHOWN, calls=[*calls], feedback=[USER_FEEDBACK] * len(calls), corrects=corrects)
        with store.session() as session:
            session.add(episode)
            session.flush()
            session.add_all([*story, past.sqlmodel_update({"extracted": 0})])
            session.commit()
        for lesson in store.lessons.all(past.id):
            if lesson.turn_id == turn.id:
                store.lessons.keep(lesson.id, Keep.DISCARD)
    return episode
