"""The grammar of the pages model's reply on one page, and how a remark narrows it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from backseat_shared.prompt.choosing.answers import NONE, RESERVED, Told, answer_grammar, told_grammar
from backseat_shared.prompt.choosing.names import Sheet, one_line, takes_text
from backseat_shared.prompt.choosing.reply import AIMED, DIALOG, ENDINGS, PLAIN, Choices, chunks_of
from backseat_shared.prompt.compact import quote
from backseat_shared.prompt.grammar import one_of
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.protocol.observation import Element

MOST_STEPS = 6
_TRIMMED = r"/[^ \n]([^\n]*[^ \n])?/"


@dataclass(frozen=True)
class Dictation:
    """What a remark requires of the next reply."""

    fields: Mapping[str, Told]
    """By the elements' names. None may be skipped in its form."""
    opens_form: bool = False
    """Whether the reply must begin with that form."""
    then: Sequence[Call] = ()
    """If there are any, the reply ends with one of them, and presses nothing else."""
    is_plain: bool = True
    """False if a name may be just a word of the sentence, as in "get back to work" beside a link named Back."""

    def __bool__(self) -> bool:
        return bool(self.fields or self.then)


NO_DICTATION = Dictation({})


def _substrings_of(text: str) -> str:
    return f"%regex {json.dumps({'substring_chunks': chunks_of(text)}, ensure_ascii=False)}"


@dataclass(frozen=True)
class _Grammar:
    choices: Choices
    dictation: Dictation

    def _answers(self, field: Element) -> str:
        """Returns a field's answers. If the user has said what to press, text that they did not speak of stays."""
        if told := self.dictation.fields.get(field.name):
            return told_grammar(field, told, f"TOLD_{[*self.dictation.fields].index(field.name)}")
        return quote(NONE) if self.dictation.then and field.value and takes_text(field) else answer_grammar(field)

    def _fields(self, sheet: Sheet) -> str:
        return " ".join(f'"\\n " {quote(f"{name}: ")} {self._answers(each)}' for name, each in sheet.fields.items())

    def _sheet(self, sheet: Sheet, may_send: bool = True) -> str:
        openers = one_of(name for name, each in self.choices.openers.items() if each is sheet)
        sending = f' ("\\nsend " {one_of(sheet.buttons)})?' if sheet.buttons and may_send else ""
        return f'"click " {openers} {self._fields(sheet)}{sending}'

    def _ending_in(self, call: Call, first: Sheet | None) -> str:
        """Returns the replies that fill in the `first` form and end with this call. A button's own may be filled in."""
        buttons = ((sheet, name, each.name) for sheet in self.choices.sheets for name, each in sheet.buttons.items())
        sheet, button = next(((own, name) for own, name, target in buttons if target == target_of(call)), (None, ""))
        alone = self.choices.format([call])
        step = quote(alone)
        if sheet:
            step = f'{quote(alone.splitlines()[0])} {self._fields(sheet)} "\\nsend " {quote(button)}'
        return step if first is None or first is sheet else f'{self._sheet(first, may_send=False)} "\\n" {step}'

    def _reply(self) -> str:
        sheets, dictation = self.choices.sheets, self.dictation
        told = (sheet for sheet in sheets if any(each.name in dictation.fields for each in sheet.fields.values()))
        sheet = next(told, None) if dictation.opens_form else None
        if dictation.then and (sheet or not dictation.fields):
            return " | ".join(self._ending_in(each, sheet) for each in dictation.then)
        endings = [
            one_of(ENDINGS),
            '"answer " SPAN',
            '"say " FREE',
            *(f'"ask for " {one_of(e.fields)}' for e in sheets),
        ]
        first = self._sheet(sheet) if sheet else f"{' | '.join(endings)} | STEP"
        return f'{first} ("\\n" STEP){{0,{MOST_STEPS - 1}}}'

    def _steps(self, usable: Sequence[str]) -> Iterator[str]:
        choices = self.choices
        yield from (one_of(PLAIN), '"goto " FREE')
        if usable:
            yield f'{one_of(each for each in AIMED if each != "click")} " " NAME'
            yield '"drag " NAME "\\n onto " NAME'
        if usable and choices.files:
            yield f'"upload " NAME "\\n with " {one_of(map(one_line, choices.files))}'
        if plain := [name for name in usable if name not in choices.openers]:
            yield f'"click " {one_of(plain)}'
        if choices.tabs > 1:
            yield one_of(["close tab", *(f"tab {index}" for index in range(choices.tabs))])
        yield from map(self._sheet, choices.sheets)

    def lines(self) -> Iterator[str]:
        elements = self.choices.elements
        usable = [name for name, each in elements.items() if "disabled" not in each.states or each.role == "button"]
        yield from ("start: REPLY", f"REPLY: {self._reply()}", f"STEP: {' | '.join(self._steps(usable))}")
        if usable:
            yield f"NAME: {one_of(usable)}"
        yield f"VALUE: SPAN & ~/{RESERVED}/"
        yield r"FREE: /[^\n]+/"
        yield f"SPAN: SUBSTRING & {_TRIMMED}"
        yield f"SUBSTRING: {_substrings_of(self.choices.text)}"
        for number, told in enumerate(self.dictation.fields.values()):
            if told.words:
                # A model that would rather skip the field takes any span that begins with a dash.
                yield f"TOLD_{number}: WORDS_{number} & {_TRIMMED} & ~/{RESERVED}|-[^0-9].*/"
                yield f"WORDS_{number}: {_substrings_of(told.words)}"


def grammar_of(choices: Choices, dictation: Dictation = NO_DICTATION) -> str:
    """Returns a Lark grammar for llguidance. Any element can be named, even if the prompt had no room for it."""
    return f"start: {one_of(DIALOG)}" if choices.dialog_open else "\n".join(_Grammar(choices, dictation).lines())
