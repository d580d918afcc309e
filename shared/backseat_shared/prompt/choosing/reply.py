"""The pages model's reply: how calls are written in it and read from it, on one page.

    click Sign up
     Name: Ana Silva
     Phone: -
     Newsletter: on
    send Sign up

Naming a form's button or one of its fields opens that form. The grammar itself then writes each field's name, so the
model must answer for every one before it can send. If it fills in none, the element is just clicked. Names and values
have no quotes, so that they are the same tokens as in the prompt.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from backseat_shared.prompt.choosing.answers import (
    NONE,
    escaped,
    format_answer,
    parse_answer,
    unescaped,
)
from backseat_shared.prompt.choosing.names import Sheet, one_line
from backseat_shared.prompt.compact import MalformedReply, format_call, make_call, quote
from backseat_shared.prompt.grammar import KEYS
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, Click, arguments_of, target_of
from backseat_shared.protocol.observation import Element

NO_WAY = "I found no way to do this here."
NEEDS_HELP = "I need your help here. What should I do next?"
FIELD_QUESTION = "What should I enter for “{}”?"

# Scripts from Thai upwards may have no spaces, so a value may begin at any of their letters.
_CHUNK = re.compile(r"[^\W_\u0e00-\U0010ffff]+|\\.|(?s:.)")
PLAIN: dict[str, tuple[str, dict[str, object]]] = {
    **{f"press {key}": ("press_keys", {"keys": [key]}) for key in KEYS},
    "scroll down": ("scroll", {}),
    "scroll up": ("scroll", {"direction": "up"}),
    "back": ("go_back", {}),
    "read": ("read", {}),
    "wait": ("wait", {}),
}
AIMED: dict[str, tuple[str, dict[str, object]]] = {
    "click": ("click", {}),
    "double-click": ("click", {"clicks": 2}),
    "right-click": ("click", {"button": "right"}),
    "hover": ("hover", {}),
    "read in": ("read", {}),
    "scroll down in": ("scroll", {}),
    "scroll up in": ("scroll", {"direction": "up"}),
}
ENDINGS: dict[str, tuple[str, dict[str, object]]] = {
    "done": ("done", {}),
    "give up": ("give_up", {"reason": NO_WAY}),
    "ask": ("ask_user", {"question": NEEDS_HELP}),
}
DIALOG = {"accept": True, "dismiss": False}
_IN_DEGREE_ONLY = ("amount", "seconds", "start", "steps")
"""Arguments that the reply has no way to give, and that a call can do without."""


def chunks_of(text: str) -> list[str]:
    """Splits a text into the pieces that a span is made of."""
    return _CHUNK.findall(text)


@dataclass(frozen=True)
class Choices:
    """All that a reply can choose from on one page."""

    elements: Mapping[str, Element]
    sheets: Sequence[Sheet]
    """The forms, each with the fields that it asks about."""
    text: str
    """What values are spans of."""
    files: Sequence[str] = ()
    tabs: int = 1
    dialog_open: bool = False

    @cached_property
    def _names(self) -> dict[str | None, str]:
        return {element.name: name for name, element in self.elements.items()}

    @cached_property
    def _fields(self) -> dict[str | None, tuple[int, str]]:
        """For each field that is asked about, the number of its sheet and its name there."""
        return {each.name: (n, name) for n, sheet in enumerate(self.sheets) for name, each in sheet.fields.items()}

    @cached_property
    def openers(self) -> dict[str, Sheet]:
        """The sheet that each name opens."""
        members = ((each, sheet) for sheet in self.sheets for each in (*sheet.fields.values(), *sheet.buttons.values()))
        return {self._names[each.name]: sheet for each, sheet in members if each.name in self._names}

    @cached_property
    def _chunks(self) -> list[str]:
        return chunks_of(self.text)

    def _is_span(self, value: str) -> bool:
        joined = "\0".join(["", *chunks_of(value), ""])
        return value == value.strip() != "" and joined in "\0".join(["", *self._chunks, ""])

    def _format_step(self, call: Call) -> str:
        """Writes a call that fills nothing in. One that the reply has no words for is left outside the grammar."""
        name = self._names.get(target_of(call))
        rest = {key: each for key, each in arguments_of(call).items() if key not in ("target", *_IN_DEGREE_ONLY)}
        for words, meaning in (AIMED if name else {} if target_of(call) else PLAIN).items():
            if meaning == (call.name, rest):
                return f"{words} {name}" if name else words
        match call.name:
            case "done" if response := escaped(call.response.strip()):
                return f"{'answer' if self._is_span(response) else 'say'} {response}"
            case "ask_user":
                asked = [n for own, (_, n) in self._fields.items() if call.question in (FIELD_QUESTION.format(n), own)]
                return f"ask for {asked[0]}" if asked else "ask"
            case "done" | "give_up" | "close_tab":
                return call.name.replace("_", " ")
            case "dialog":
                return "accept" if call.accept else "dismiss"
            case "goto_url":
                return f"goto {escaped(call.url)}"
            case "switch_tab":
                return f"tab {call.tab_index}"
            case "upload":
                return f"upload {name}\n with {one_line(call.file)}"
            case "drag" if call.start_target in self._names and call.end_target in self._names:
                return f"drag {self._names[call.start_target]}\n onto {self._names[call.end_target]}"
        return format_call(call)

    def _format_sheet(self, sheet: Sheet, answers: Mapping[str, str], then: Call | None) -> tuple[list[str], bool]:
        """Returns a form's lines, and whether they take in the next call. A lone setting is opened by its field."""
        sender = next((name for name, each in sheet.buttons.items() if then == Click(target=each.name)), None)
        is_one_setting = len(answers) == 1 and not (then and then.name == "press_keys")
        button = sender or (None if is_one_setting else next(iter(sheet.buttons), None))
        opener = sheet.buttons[button] if button else sheet.fields[min(answers, key=[*sheet.fields].index)]
        lines = [f" {name}: {answers.get(name, NONE)}" for name in sheet.fields]
        return [f"click {self._names.get(opener.name)}", *lines, *([f"send {sender}"] if sender else [])], bool(sender)

    def _format_steps(self, calls: Sequence[Call]) -> Iterator[str]:
        answers: dict[str, str] = {}
        number = 0
        for call in [*calls, None]:
            own, name = self._fields.get(target_of(call) if call else None, (number, ""))
            answer = format_answer(call, self.sheets[own].fields[name], self._is_span) if call and name else None
            is_sent = False
            if answers and (answer is None or name in answers or own != number):
                lines, is_sent = self._format_sheet(self.sheets[number], answers, call)
                yield from lines
                answers = {}
            if answer is not None:
                answers[name], number = answer, own
            elif call and not is_sent:
                yield (step := self._format_step(call))
                if step.startswith("click ") and (sheet := self.openers.get(step.removeprefix("click "))):
                    yield from (f" {name}: {NONE}" for name in sheet.fields)

    def format(self, calls: Sequence[Call]) -> str:
        """Writes calls as a reply. Those that fill in fields one after another come out in the page's order."""
        return "\n".join(self._format_steps(calls))

    def _parse_step(self, line: str, lines: Iterator[str]) -> Call:
        if meaning := (PLAIN | ENDINGS).get(line):
            return make_call(*meaning)
        for words, (kind, arguments) in AIMED.items():
            if line.startswith(f"{words} "):
                return make_call(kind, {**arguments, "target": self.elements[line.removeprefix(f"{words} ")].name})
        verb, _, rest = line.partition(" ")
        match verb:
            case "answer" | "say":
                return make_call("done", {"response": unescaped(rest)})
            case "ask":
                return make_call("ask_user", {"question": FIELD_QUESTION.format(rest.removeprefix("for "))})
            case "goto":
                return make_call("goto_url", {"url": unescaped(rest)})
            case "tab":
                return make_call("switch_tab", {"tab_index": rest})
            case "close":
                return make_call("close_tab", {})
            case "upload":
                file = {one_line(each): each for each in self.files}[next(lines).removeprefix(" with ")]
                return make_call("upload", {"target": self.elements[rest].name, "file": file})
            case "drag":
                end = self.elements[next(lines).removeprefix(" onto ")]
                return make_call("drag", {"start_target": self.elements[rest].name, "end_target": end.name})
        return make_call("dialog", {"accept": DIALOG[line]})

    def _parse_lines(self, lines: Iterator[str]) -> list[Call]:
        calls, sheet, is_filled = list[Call](), Sheet({}, {}), True
        for line in lines:
            if line.startswith("send "):
                calls = calls if is_filled else calls[:-1]
                calls.append(Click(target=sheet.buttons[line.removeprefix("send ")].name))
            elif line.startswith("click ") and line.removeprefix("click ") in self.openers:
                sheet = self.openers[line.removeprefix("click ")]
                answers = [
                    parse_answer(field, next(lines)[len(name) + 3 :], lines) for name, field in sheet.fields.items()
                ]
                is_filled = any(answers)
                calls += filter(None, answers) if is_filled else [self._parse_step(line, lines)]
            else:
                calls.append(self._parse_step(line, lines))
        return calls

    def parse(self, text: str) -> list[Call]:
        try:
            calls = self._parse_lines(iter(text.split("\n")))
        except (KeyError, StopIteration) as error:
            raise MalformedReply(f"{quote(text[:80])} is not a reply for this page") from error
        if len(calls) > MAX_CALLS_PER_TURN:
            raise MalformedReply("the reply holds too many calls")
        return calls
