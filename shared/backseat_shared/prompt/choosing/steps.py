"""The steps so far, a line for each turn, in the words of the reply."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from backseat_shared.prompt.budget import CountTokens, cost, fit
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
_MOST_REVEALED = 30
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


def _page_before(history: Sequence[Step]) -> Observation | None:
    before = next((step.observation for step in reversed(history) if _tried(step)), None)
    return None if before is None or before.dialog else before


def _kind_of(element: Element) -> tuple[str, str]:
    return element.role, element.label or element.name


def _revealed(history: Sequence[Step], now: Observation) -> list[str]:
    """Names the controls that the last step added to its page, such as a menu's, those with a label of their own first.

    It goes by labels, since a row's other controls are named after its text, and so get new names when a menu opens.
    After a form is sent, what matters is the page's message.
    """
    if (before := _page_before(history)) is None or before.url != now.url or now.sent_at > before.sent_at:
        return []
    counts, old_names = Counter(map(_kind_of, now.elements)), {each.name for each in before.elements}
    grown = counts - Counter(map(_kind_of, before.elements))
    new = [each for each in now.elements if _kind_of(each) in grown and each.name not in old_names]
    new.sort(key=lambda each: counts[_kind_of(each)])
    return [each.name for each in new] if len(new) <= _MOST_REVEALED else []


def _new_lines(
    history: Sequence[Step],
    now: Observation,
    elements: Mapping[str, Element],
    budget: int,
    count: CountTokens,
    revealed: Sequence[str],
) -> list[str]:
    """Tells what the last step brought up, if that is little. Otherwise it tells of the revealed controls that fit."""
    if (before := _page_before(history)) is None:
        return []
    old_names, old_texts = {each.name for each in before.elements}, {*texts_on(before)}
    names = [name for name, each in elements.items() if each.name not in old_names]
    texts = [shortened(each, 100) for each in texts_on(now) if each not in old_texts]
    is_same_page = before.url == now.url
    new = [*(texts if len(texts) <= FEW_TEXTS else ()), *(names if len(names) <= FEW_ELEMENTS and is_same_page else ())]
    is_too_much = cost([f"New: {' | '.join(new)}"], count) > budget
    if is_too_much or len(names) > FEW_ELEMENTS:
        own = {each.name: name for name, each in elements.items()}
        revealed = [own[each] for each in revealed if each in own]
        fitting = fit([count(f" {each}") + 1 for each in revealed], range(len(revealed)), budget - 2)
        new = [revealed[index] for index in fitting] or ([] if is_too_much else new)
    return [f"New: {' | '.join(new)}"] if new else []


def step_lines(
    history: Sequence[Step],
    now: Observation,
    elements: Mapping[str, Element],
    budget: int,
    count: CountTokens,
    revealed: Sequence[str] = (),
) -> list[str]:
    """Returns the newest steps that fit. The very newest is cut if it must be."""
    lines = _new_lines(history, now, elements, budget // 2, count, revealed)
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
