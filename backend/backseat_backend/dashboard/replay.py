"""One episode, turn by turn."""

from collections.abc import Sequence

from backseat_backend.agent.revisiting import revisits_of
from backseat_backend.agent.transcript import SECRET_FEEDBACK, SECRET_IN_WORDS
from backseat_backend.agent.wording import describe
from backseat_shared.lessons.grounding import element_named
from backseat_shared.prompt.conversation import in_words, since_the_reply
from backseat_shared.protocol.api import Replay, SignalRow, TurnRow
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Box, Observation
from backseat_shared.store.store import Store
from backseat_shared.store.tables import Episode, Signal, Turn


def _mark(call: Call, page: Observation | None) -> Box | None:
    if point := getattr(call, "point_2d", None):
        return Box(x=point[0] / 1000, y=point[1] / 1000, width=0, height=0)
    element = page and element_named(target_of(call), page)
    if not page or not element or "offscreen" in element.states or not (page.viewport.width and page.viewport.height):
        return None
    box, across, down = element.box, page.viewport.width, page.viewport.height
    return Box(x=box.x / across, y=box.y / down, width=box.width / across, height=box.height / down)


def _in_words(turn: Turn) -> list[str]:
    secret = {index for index, line in enumerate(turn.feedback) if line == SECRET_FEEDBACK}
    return [SECRET_IN_WORDS if index in secret else describe(call) for index, call in enumerate(turn.calls)]


def _signal_rows(signals: Sequence[Signal], turn_id: str | None) -> list[SignalRow]:
    return [SignalRow(**each.model_dump()) for each in signals if each.turn_id == turn_id]


def replay(store: Store, episode: Episode) -> Replay:
    turns, signals = store.turns(episode.id), store.signals.of(episode.id)
    afterwards = [(each.revisits, store.turns(each.id)[-1]) for each in revisits_of(store, turns)]
    made_by = {turn.routine for turn in turns if turn.routine}
    names = {each.id: each.name for made in made_by for each in store.routines.all(routine_id=made)}

    def row(turn: Turn) -> TurnRow:
        page = turn.observation
        return TurnRow(
            **turn.model_dump(include={"id", "actor", "outcome", "feedback", "remark", "screenshot", "reply"}),
            calls=turn.calls,
            lines=_in_words(turn),
            marks=[_mark(call, page) for call in turn.calls],
            url=page.url if page else None,
            title=page.title if page else None,
            elements=page.elements if page else [],
            prompt=turn.prompt,
            routine_id=turn.routine,
            routine=names.get(turn.routine or ""),
            asked=in_words(since_the_reply(turn.messages)) if turn.exchange else None,
            next_state=in_words(turn.exchange.next_state) if turn.exchange else None,
            signals=_signal_rows(signals, turn.id),
            revisits=[last.remark or "; ".join(_in_words(last)) for of, last in afterwards if of == turn.id],
        )

    return Replay(
        **episode.model_dump(include={"id", "task", "model", "status", "saved", "checked", "taught"}),
        note=episode.answer or episode.error,
        turns=[*map(row, turns)],
        signals=_signal_rows(signals, None),
    )
