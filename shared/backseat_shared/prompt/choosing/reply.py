"""The pages model's reply: its grammar on one page, and how calls are written in it and read from it.

    fill
     Email, Password, [Log in]? no
     Name, Phone, [Sign up]? yes
     Name = Ana Silva
     Phone skip
     Newsletter on
    send Sign up

After `fill`, the grammar itself offers each form and then writes each of its fields' names, so the model must answer
for every one. A value after `=` is one of the field's options, or a span of the prompt. Names and values have no
quotes, so that they are the same tokens as in the prompt.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from backseat_shared.prompt.choosing.names import Sheet, is_box, one_line, takes_text
from backseat_shared.prompt.compact import MalformedReply, format_call, make_call, quote
from backseat_shared.prompt.grammar import KEYS
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN, Call, Click, arguments_of, target_of
from backseat_shared.protocol.observation import Element

MOST_STEPS = 6
NO_WAY = "I found no way to do this here."
NEEDS_HELP = "I need your help here. What should I do next?"
FIELD_QUESTION = "What should I enter for “{}”?"
MULTI_LINE_PIXELS = 50

# Scripts from Thai upwards may have no spaces, so a value may begin at any of their letters.
_CHUNK = re.compile(r"[^\W_\u0e00-\U0010ffff]+|\\.|(?s:.)")
_PLAIN: dict[str, tuple[str, dict[str, object]]] = {
    **{f"press {key}": ("press_keys", {"keys": [key]}) for key in KEYS},
    "scroll down": ("scroll", {}),
    "scroll up": ("scroll", {"direction": "up"}),
    "back": ("go_back", {}),
    "read": ("read", {}),
    "wait": ("wait", {}),
}
_AIMED: dict[str, tuple[str, dict[str, object]]] = {
    "click": ("click", {}),
    "double-click": ("click", {"clicks": 2}),
    "right-click": ("click", {"button": "right"}),
    "hover": ("hover", {}),
    "read in": ("read", {}),
    "scroll down in": ("scroll", {}),
    "scroll up in": ("scroll", {"direction": "up"}),
}
_ENDINGS: dict[str, tuple[str, dict[str, object]]] = {
    "done": ("done", {}),
    "give up": ("give_up", {"reason": NO_WAY}),
    "ask": ("ask_user", {"question": NEEDS_HELP}),
}
_DIALOG = {"accept": True, "dismiss": False}
_INSERTS = {"append": "end", "prepend": "start"}
_IN_DEGREE_ONLY = ("amount", "seconds", "start", "steps")
"""Arguments that the reply has no way to give, and that a call can do without."""


def escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n")


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\n])", lambda found: "\n" if found[1] == "n" else "\\", text)


def _one_of(texts: Iterable[str]) -> str:
    return f"({' | '.join(map(quote, dict.fromkeys(texts)))})"


def _gap(field: Element) -> str:
    """Returns what is to stand between a field's text and an addition to it."""
    return "\n" if "\n" in (field.value or "") or field.box.height > MULTI_LINE_PIXELS else " "


@dataclass(frozen=True)
class Choices:
    """All that a reply can choose from on one page."""

    elements: Mapping[str, Element]
    sheets: Sequence[Sheet]
    """The forms that `fill` offers, in that order."""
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
        """For each field that `fill` asks about, the number of its sheet and its name there."""
        return {each.name: (n, name) for n, sheet in enumerate(self.sheets) for name, each in sheet.fields.items()}

    def _opening(self, number: int) -> list[str]:
        """Returns the lines that choose a sheet."""
        offers = (f" {each.title}? {'yes' if n == number else 'no'}" for n, each in enumerate(self.sheets))
        return ["fill", *islice(offers, number + 1 if len(self.sheets) > 1 else 0)]

    @cached_property
    def _chunks(self) -> list[str]:
        return _CHUNK.findall(self.text)

    def _is_span(self, value: str) -> bool:
        joined = "\0".join(["", *_CHUNK.findall(value), ""])
        return value == value.strip() != "" and joined in "\0".join(["", *self._chunks, ""])

    def _answers(self, field: Element) -> str:
        answers = ['" skip"']
        if is_box(field):
            is_checked = "checked" in field.states
            answers += [] if is_checked and field.role == "radio" else ['" off"' if is_checked else '" on"']
        elif field.options:
            answers.append(f'" = " {_one_of(one_line(option) or "(blank)" for option in field.options)}')
        else:
            answers.append('" = " SPAN')
        if takes_text(field):
            answers += ['" write " FREE', *(['" pick " SPAN'] if field.role == "combobox" else [])]
            if field.value:
                answers += ['" clear"', '(" append " | " prepend ") SPAN', '" replace " SPAN "\\n with " SPAN']
        return f"({' | '.join(answers)})"

    def grammar(self) -> str:
        """Returns a Lark grammar for llguidance. Any element can be named, even if the prompt had no room for it."""
        if self.dialog_open:
            return f"start: {_one_of(_DIALOG)}"
        usable = [
            name for name, each in self.elements.items() if "disabled" not in each.states or each.role == "button"
        ]
        boxes = {each.name for sheet in self.sheets for each in sheet.fields.values() if is_box(each)}
        aims = [name for name in usable if self.elements[name].name not in boxes]
        steps, endings = [_one_of(_PLAIN), '"goto " FREE'], [_one_of(_ENDINGS), '"answer " SPAN', '"say " FREE']
        if aims:
            steps += [f'{_one_of(_AIMED)} " " NAME', '"drag " NAME "\\n onto " NAME']
            steps += [f'"upload " NAME "\\n with " {_one_of(map(one_line, self.files))}'] if self.files else []
        if self.tabs > 1:
            steps.append(_one_of(["close tab", *(f"tab {index}" for index in range(self.tabs))]))
        for number, sheet in enumerate(self.sheets):
            lines = [quote("\n".join(self._opening(number)))]
            lines += [f'"\\n " {quote(name)} {self._answers(field)}' for name, field in sheet.fields.items()]
            steps.append(" ".join([*lines, *([f'("\\nsend " {_one_of(sheet.buttons)})?'] if sheet.buttons else [])]))
            endings.append(f'"ask for " {_one_of(sheet.fields)}')
        return "\n".join(
            [
                "start: REPLY",
                f'REPLY: {" | ".join(endings)} | STEP ("\\n" STEP){{0,{MOST_STEPS - 1}}}',
                f"STEP: {' | '.join(steps)}",
                *([f"NAME: {_one_of(aims)}"] if aims else []),
                r"FREE: /[^\n]+/",
                r"SPAN: SUBSTRING & /[^ \n]([^\n]*[^ \n])?/",
                f"SUBSTRING: %regex {json.dumps({'substring_chunks': self._chunks}, ensure_ascii=False)}",
            ]
        )

    def _format_answer(self, call: Call, field: Element) -> str | None:
        """Returns the call as an answer after its field's name, or None if it fills nothing in."""
        if call.name == "click" and is_box(field) and arguments_of(call).keys() == {"target"}:
            return "off" if "checked" in field.states else "on"
        if call.name == "select" and field.options:
            return f"= {one_line(call.option) or '(blank)'}"
        if call.name == "select":
            return f"{'pick' if takes_text(field) else '='} {escaped(call.option)}"
        if call.name != "write":
            return None
        if call.passage:
            return f"replace {escaped(call.passage)}\n with {escaped(call.message)}"
        if call.insert and field.value:
            return f"{'append' if call.insert == 'end' else 'prepend'} {escaped(call.message.strip())}"
        value = escaped(call.message.strip() if call.insert else call.message)
        return f"{'=' if self._is_span(value) else 'write'} {value}" if value else "clear"

    def _format_step(self, call: Call) -> str:
        """Writes a call that fills nothing in. One that the reply has no words for is left outside the grammar."""
        name = self._names.get(target_of(call))
        rest = {key: each for key, each in arguments_of(call).items() if key not in ("target", *_IN_DEGREE_ONLY)}
        for words, meaning in (_AIMED if name else {} if target_of(call) else _PLAIN).items():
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

    def _format_steps(self, calls: Sequence[Call]) -> Iterator[str]:
        answers: dict[str, str] = {}
        number = 0
        for call in [*calls, None]:
            own, name = self._fields.get(target_of(call) if call else None, (number, ""))
            answer = self._format_answer(call, self.sheets[own].fields[name]) if call and name else None
            if answers and (answer is None or name in answers or own != number):
                sheet = self.sheets[number]
                yield from self._opening(number)
                yield from (f" {field} {answers.get(field, 'skip')}" for field in sheet.fields)
                answers = {}
                if sender := next((n for n, each in sheet.buttons.items() if call == Click(target=each.name)), None):
                    yield f"send {sender}"
                    continue
            if answer is not None:
                answers[name], number = answer, own
            elif call:
                yield self._format_step(call)

    def format(self, calls: Sequence[Call]) -> str:
        """Writes calls as a reply. Those that fill in fields one after another come out in the page's order."""
        return "\n".join(self._format_steps(calls))

    def _parse_answer(self, field: Element, answer: str, lines: Iterator[str]) -> Call | None:
        verb, _, value = answer.partition(" ")
        if verb in ("skip", "on", "off"):
            return None if verb == "skip" else make_call("click", {"target": field.name})
        if verb == "pick" or not takes_text(field):
            options = {one_line(option) or "(blank)": option for option in reversed(field.options)}
            return make_call("select", {"target": field.name, "option": options.get(value, _unescaped(value))})
        arguments = {"target": field.name, "message": _unescaped(value)}
        if verb == "replace":
            arguments |= {"passage": _unescaped(value), "message": _unescaped(next(lines).removeprefix(" with "))}
        elif verb in _INSERTS:
            message = _gap(field) + _unescaped(value) if verb == "append" else _unescaped(value) + _gap(field)
            arguments |= {"insert": _INSERTS[verb], "message": message}
        return make_call("write", arguments)

    def _parse_step(self, line: str, lines: Iterator[str]) -> Call:
        if meaning := (_PLAIN | _ENDINGS).get(line):
            return make_call(*meaning)
        for words, (kind, arguments) in _AIMED.items():
            if line.startswith(f"{words} "):
                return make_call(kind, {**arguments, "target": self.elements[line.removeprefix(f"{words} ")].name})
        verb, _, rest = line.partition(" ")
        match verb:
            case "answer" | "say":
                return make_call("done", {"response": _unescaped(rest)})
            case "ask":
                return make_call("ask_user", {"question": FIELD_QUESTION.format(rest.removeprefix("for "))})
            case "goto":
                return make_call("goto_url", {"url": _unescaped(rest)})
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
        return make_call("dialog", {"accept": _DIALOG[line]})

    def parse(self, text: str) -> list[Call]:
        lines, calls, sheet = iter(text.split("\n")), list[Call | None](), Sheet({}, {})
        try:
            for line in lines:
                if line == "fill":
                    sheet = next(
                        each for each in self.sheets if len(self.sheets) == 1 or next(lines, "").endswith("yes")
                    )
                    for name, field in sheet.fields.items():
                        calls.append(self._parse_answer(field, next(lines)[len(name) + 2 :], lines))
                elif line.startswith("send "):
                    calls.append(Click(target=sheet.buttons[line.removeprefix("send ")].name))
                else:
                    calls.append(self._parse_step(line, lines))
        except (KeyError, StopIteration) as error:
            raise MalformedReply(f"{quote(text[:80])} is not a reply for this page") from error
        if not 0 < len(made := [*filter(None, calls)]) <= MAX_CALLS_PER_TURN:
            raise MalformedReply("the reply holds too many calls" if made else "the reply holds no call")
        return made
