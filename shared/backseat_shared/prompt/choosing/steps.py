"""The steps so far, a line for each turn, in the words of the reply."""

from collections.abc import Iterator, Mapping, Sequence

from backseat_shared.prompt.budget import CountTokens, cost
from backseat_shared.prompt.choosing.answers import escaped
from backseat_shared.prompt.choosing.names import NAME_LENGTH, is_box, names_on, sheets_on, shortened
from backseat_shared.prompt.choosing.page import texts_on
from backseat_shared.prompt.compact import format_call
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol.calls import Call, arguments_of, target_of
from backseat_shared.protocol.observation import Element, Observation, element_named
from backseat_shared.protocol.status import ERRORS, NOT_TRIED, REFUSALS, CallStatus
from backseat_shared.text.mentions import words_of

DONE_LENGTH, WHOLE_LENGTH = 40, 300
"""Of a value: in a step that was done, and in one that the model may have to make again."""
FEW_TEXTS, FEW_ELEMENTS = 3, 12
"""A message, a menu or a dialog brings no more than these. More is a new page."""
WORDS_AROUND_A_NAME = 5
"""A remark with more than these may ask for something besides the control that it names."""


def in_words(call: Call, page: Observation | None, length: int = WHOLE_LENGTH) -> str:
    element = element_named(target_of(call), page) if page else None
    name = shortened((target_of(call) or "").rstrip(" :*"), NAME_LENGTH)
    if page and element and element.form is not None and element.name != element.label:
        named = (pair for each in sheets_on(names_on(page)) for pair in (*each.fields.items(), *each.buttons.items()))
        name = next((own for own, each in named if each is element), name)
    match call.name:
        case "write":
            verb = "(replace) " if call.passage else "(append) " if call.insert else ""
            return f"{name}: {verb}{shortened(escaped(call.message.strip()), length)}".strip()
        case "select":
            return f"{name}: {shortened(call.option, length)}"
        case "click" if element and is_box(element):
            return f"{name}: {'off' if 'checked' in element.states else 'on'}"
        case "click" | "hover" | "upload" if name:
            return f"{call.name} {name}"
        case "press_keys":
            return f"press {shortened(' '.join(call.keys), length)}"
        case "dialog":
            return "accept" if call.accept else "dismiss"
        case "scroll":
            return f"scroll {call.direction}"
        case "ask_user":
            return "ask"
    return shortened(format_call(call), length) if arguments_of(call) else call.name.removeprefix("go_")


def _outcome(step: Step, after: Observation) -> str:
    statuses = [status for _, status in step.call_statuses()]
    for feedback, status in zip(step.feedback, statuses, strict=True):
        if status in ERRORS | REFUSALS:
            return f" ({shortened(feedback, 80)})"
    before = step.observation or after
    if after.rejected_at > before.rejected_at:
        return " (rejected)"
    if after.sent_at > before.sent_at:
        return " (sent)"
    return " (no change)" if statuses[-1] in (CallStatus.UNCHANGED, CallStatus.NOT_SCROLLED) else ""


def _tried(step: Step) -> list[Call]:
    return [call for call, status in step.call_statuses() if call and status not in NOT_TRIED]


def _lines_newest_first(history: Sequence[Step], now: Observation) -> Iterator[str]:
    after = now
    for step in reversed(history):
        if calls := _tried(step):
            did = "; ".join(in_words(call, step.observation, DONE_LENGTH) for call in calls)
            title = shortened(step.observation.title, 24) if step.observation else ""
            yield f"{f'On {title}: ' if title else ''}{did}{_outcome(step, after)}"
        after = step.observation or after


def _new_lines(history: Sequence[Step], now: Observation, elements: Mapping[str, Element]) -> list[str]:
    """Tells what the last step brought up, if that is little."""
    before = next((step.observation for step in reversed(history) if _tried(step)), None)
    if before is None or before.dialog:
        return []
    old_names, old_texts = {each.name for each in before.elements}, {*texts_on(before)}
    names = [name for name, each in elements.items() if each.name not in old_names]
    texts = [shortened(each, 100) for each in texts_on(now) if each not in old_texts]
    is_same_page = before.url == now.url
    new = [*(texts if len(texts) <= FEW_TEXTS else ()), *(names if len(names) <= FEW_ELEMENTS and is_same_page else ())]
    return [f"New: {' | '.join(new)}"] if new else []


def step_lines(
    history: Sequence[Step], now: Observation, elements: Mapping[str, Element], budget: int, count: CountTokens
) -> list[str]:
    """Returns the newest steps that fit. The very newest is cut if it must be."""
    new = _new_lines(history, now, elements)
    lines = new if cost(new, count) <= budget // 2 else []
    for number, line in enumerate(_lines_newest_first(history, now)):
        if cost([line, *lines], count) > budget and number:
            return ["Steps: …", *lines]
        while cost([line, *lines], count) > budget and len(line) > DONE_LENGTH:
            line = f"…{line[len(line) // 4 :]}"
        lines = [line, *lines]
    return ["Steps:", *lines] if lines else ["Steps: none"]


def _is_spent(remark: str, later: Sequence[Step]) -> bool:
    """Tells whether a remark only pointed at something that was clicked next. Kept, it would be obeyed again."""
    calls = next(filter(None, (each.performed() for each in later)), [])
    name, said = words_of(target_of(calls[0]) or "") if len(calls) == 1 else set(), words_of(remark)
    return bool(name & said) and calls[0].name == "click" and len(said - name) <= WORDS_AROUND_A_NAME


def remark_lines(history: Sequence[Step]) -> list[str]:
    """Returns the user's remarks. A proposal that they have just turned down stands before its remark."""
    lines: list[str] = []
    proposal = None
    for after, step in enumerate(history, 1):
        if proposal and (step.is_turned_down or _tried(step)):
            lines.remove(proposal)
            proposal = None
        if step.is_turned_down:
            proposal = f"Turned down: {'; '.join(in_words(call, step.observation) for call in step.calls)}"
            lines.append(proposal)
        lines += [f"User: {step.remark}"] if step.remark and not _is_spent(step.remark, history[after:]) else []
    return lines
