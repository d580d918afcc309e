"""Turns a sample into one in which the user has objected to a proposal, or in which a lesson applies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from backseat_shared.prompt.choosing.names import is_box
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.steps import OBJECTED, Step
from backseat_shared.protocol.calls import Call, Click, Done, GiveUp, GoBack, Select, Write, target_of
from backseat_shared.protocol.observation import Element
from backseat_shared.protocol.status import CallStatus
from backseat_trainer.data.samples import Sample
from scripts.starter.filling import call_to_set
from scripts.starter.tasks.forms import can_be_named, draw_for, said_label
from scripts.starter.tasks.steps import fills_of, pressable
from scripts.starter.wording import say

KINDS = {"value": 8, "add": 4, "leave_out": 4, "move": 1, "box": 4, "instead": 4, "not_that": 1.2, "hold": 3}
KINDS |= {"finished": 0.5, "unfinished": 0.5, "go_back": 0.3, "go_on": 0.6, "abandon": 0.4}
LESSON_SHARE = 0.45
_ENDINGS: dict[str, Call] = {"finished": Done(), "go_back": GoBack(), "abandon": GiveUp(reason="The user said so.")}


@dataclass(frozen=True)
class _Wish:
    words: str
    right: Sequence[Call]
    proposed: Sequence[Call]
    habit: str = ""
    """The same wish as a standing one, if it can be that."""


def objected(proposed: Sequence[Call], remark: str, sample: Sample) -> list[Step]:
    """Returns the sample's history, followed by a proposal that the user turned down with a remark."""
    count, page = len(proposed), sample.context.observation
    return [
        *sample.context.history,
        Step(proposed, [OBJECTED] * count, None, page, [CallStatus.OBJECTED] * count),
        Step(remark=remark),
    ]


def _text_of(call: Call) -> str:
    return call.message if isinstance(call, Write) else call.option if isinstance(call, Select) else ""


class _Wisher:
    def __init__(self, sample: Sample, rng: Random) -> None:
        page, self._rng = sample.context.observation, rng
        self._calls, self._fills, self._page = sample.calls, fills_of(sample), page
        self._rest, self._elements = sample.calls[len(self._fills) :], {each.name: each for each in page.elements}
        self._used = [self._elements[target_of(each) or ""] for each in self._fills]
        forms = {each.form for each in self._used}
        self._unused = [e for e in page.elements if e.form in forms and can_be_named(e) and e not in self._used]

    def _say(self, key: str, field: Element | None = None, **slots: object) -> str:
        return say(f"remarks.{key}", self._rng, **slots, **({"field": said_label(field).lower()} if field else {}))

    def _with(self, field: Element, call: Call | None) -> list[Call]:
        others = [each for each in self._fills if target_of(each) != field.name]
        return [*others, *filter(None, [call]), *self._rest]

    def _typed(self) -> tuple[Element, Call]:
        texts = [*map(_text_of, self._fills)]
        pairs = zip(self._used, self._fills, texts, strict=True)
        plain = [(field, call) for field, call, text in pairs if text and texts.count(text) == 1]
        return self._rng.choice([pair for pair in plain if not getattr(pair[1], "is_edit", False)])

    def value(self) -> _Wish:
        field, call = self._typed()
        other, key = draw_for(field, self._rng), self._rng.choice(["change", "change", "swap"])
        changed = self._with(field, call_to_set(field, other))
        if self._rng.random() < 0.25:  # the proposal had it wrong
            return _Wish(self._say(key, field, value=_text_of(call), old=other), self._calls, changed)
        return _Wish(self._say(key, field, value=other, old=_text_of(call)), changed, self._calls)

    def add(self) -> _Wish:
        field = self._rng.choice([each for each in self._unused if not is_box(each)])
        value = draw_for(field, self._rng)
        right = self._with(field, call_to_set(field, value))
        return _Wish(self._say("add", field, value=value), right, self._calls, self._say("habit", field, value=value))

    def leave_out(self) -> _Wish:
        field, call = self._typed()
        return _Wish(self._say("leave_out", field, old=_text_of(call)), self._with(field, None), self._calls)

    def move(self) -> _Wish:
        field, call = self._typed()
        other = self._rng.choice([each for each in self._unused if "editable" in each.states])
        wrong = self._with(field, Write(target=other.name, message=_text_of(call)))
        return _Wish(
            self._say("move", field, value=_text_of(call), other=said_label(other).lower()), self._calls, wrong
        )

    def box(self) -> _Wish:
        field = self._rng.choice([each for each in (*self._used, *self._unused) if each.role == "checkbox"])
        is_clicked = field in self._used
        is_to_be_on = ("checked" in field.states) == is_clicked
        right = self._with(field, None if is_clicked else Click(target=field.name))
        habit = "" if is_clicked else self._say("habit_on" if is_to_be_on else "habit_off", field)
        return _Wish(self._say("tick" if is_to_be_on else "untick", field), right, self._calls, habit)

    def _presses(self) -> tuple[Element, Element]:
        """Returns the element that the sample clicks, and another one."""
        own = self._elements[target_of(self._rest[-1]) or ""]
        others = [each for each in pressable(self._page) if each.label != own.label]
        return own, self._rng.choice([each for each in others if each.form == own.form or not self._fills])

    def instead(self) -> _Wish:
        own, other = self._presses()
        slots = {"right": said_label(other), "wrong": said_label(own)}
        right = [*self._fills, Click(target=other.name)]
        habit = self._say("habit_button", None, **slots) if self._fills else ""
        return _Wish(self._say("instead", None, **slots), right, self._calls, habit)

    def not_that(self) -> _Wish:
        _, other = self._presses()
        wrong = [*self._fills, Click(target=other.name)]
        return _Wish(self._say("not_that", wrong=said_label(other)), self._calls, wrong)

    def of(self, kind: str) -> _Wish:
        """Raises `LookupError` if the sample has nothing that such a wish could be about."""
        if hasattr(self, kind):
            wish: _Wish = getattr(self, kind)()
            return wish
        right = [_ENDINGS[kind]] if kind in _ENDINGS else self._fills if kind == "hold" else self._calls
        return _Wish(self._say(kind), right, [Done()] if kind == "unfinished" else self._calls)


def corrected(sample: Sample, rng: Random) -> Sample | None:
    if sample.calls[0].name not in ("click", "write", "select"):
        return None
    wisher, context = _Wisher(sample, rng), sample.context
    for kind in rng.choices([*KINDS], [*KINDS.values()], k=3):
        try:
            wish = wisher.of(kind)
        except LookupError:
            continue
        if not wish.right:
            continue
        new = [Hint(call=call) for call in wish.right if call not in sample.calls]
        if new and (wish.habit or kind == "instead") and rng.random() < LESSON_SHARE:
            hints = [Hint(wish.habit)] if wish.habit and rng.random() < 0.5 else new
            return Sample(replace(context, hints=hints), [*wish.right])
        return Sample(replace(context, history=objected(wish.proposed, wish.words, sample)), [*wish.right])
    return None
