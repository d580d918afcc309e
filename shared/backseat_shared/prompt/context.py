"""The one prompt builder, for acting and for training.

What changes least comes first: task, history, tabs, page, mentions, screenshot.
Only the newest screenshot is an image.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from backseat_shared.prompt.compact import format_call, quote
from backseat_shared.prompt.mentions import mentions, quotations, words_of
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Element, Observation

# Raise it with any change to what a model reads or may answer. Adapters of another version are not served.
PROMPT_VERSION = 1

FEEDBACK_NEW, FEEDBACK_OLD = 512, 300
HISTORY_SHARE = 0.4
POINTER_SHARE = 0.2
ELEMENT_SHARE = 0.75
LISTED_OPTIONS = 12

CountTokens = Callable[[str], int]


@dataclass(frozen=True)
class Step:
    """What is left of an earlier turn."""

    calls: Sequence[Call] = ()
    feedback: Sequence[str] = ()
    remark: str | None = None
    observation: Observation | None = None
    """The page on which the calls were made."""


@dataclass(frozen=True)
class Context:
    task: str
    history: Sequence[Step]
    observation: Observation
    screenshot: bytes | None
    earlier_screenshots: Sequence[bytes] = ()
    """Those of the last few steps, oldest first, if more than one screenshot is to be shown."""
    files: Sequence[str] = ()
    """The names of the files that the user attached to the task."""


@dataclass(frozen=True)
class Prompt:
    text: str
    screenshot: bytes | None
    elements: Sequence[Element]
    """Those that the text lists, which are the ones that a constrained reply may name."""
    earlier_screenshots: Sequence[bytes] = ()


def _cut(text: str, length: int) -> str:
    """One line, so that a page cannot forge a line of the prompt. Keeps head and tail."""
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def _history_lines(history: Sequence[Step], budget: int, count: CountTokens) -> list[str]:
    """The newest calls that fit, and every remark."""
    lines: list[str] = []
    left_out = 0
    for age, step in enumerate(reversed(history)):
        if step.remark:
            lines.append(f"User: {step.remark}")
        for call, feedback in reversed(list(zip_longest(step.calls, step.feedback))):
            if feedback is None:
                continue  # only proposed
            did = _cut(format_call(call), FEEDBACK_OLD) if call else "(no call)"
            line = f"{did} -> {_cut(feedback, FEEDBACK_OLD if age else FEEDBACK_NEW)}"
            if left_out or count(line) + 1 > budget:
                left_out += 1
            else:
                budget -= count(line) + 1
                lines.append(line)
    if left_out:
        lines.append(f"({left_out} earlier steps left out)")
    return lines[::-1]


def _element_line(element: Element, wanted: set[str]) -> str:
    parts = [element.role, quote(element.name)]
    if element.value:
        parts += ["=", quote(_cut(element.value, 80))]
    parts += [state for state in element.states if state not in ("focused", "editable")]
    if element.options:
        likely = sorted(element.options, key=lambda option: not wanted & words_of(option))[:LISTED_OPTIONS]
        parts += ["of", ", ".join(quote(option) for option in element.options if option in likely)]
    return " ".join(parts)


def _fit(costs: Sequence[int], ranking: Iterable[int], budget: int) -> list[int]:
    """The best-ranked indexes that fit, in their own order."""
    kept = []
    for index in ranking:
        if costs[index] <= budget:
            budget -= costs[index]
            kept.append(index)
    return sorted(kept)


def _page_lines(observation: Observation) -> list[str]:
    lines = []
    if len(observation.tabs) > 1:
        for index, tab in enumerate(observation.tabs):
            lines.append(f"Tab {index}{' (current)' if tab.current else ''}: {_cut(tab.title or tab.url, 60)}")
    # Ports and queries vary from visit to visit, and would only give a small model something to overfit.
    address = re.sub(r"^\w+://|:\d+(?=/)|[?#].*", "", observation.url)
    lines.append(f"Page: {_cut(observation.title, 80)} ({_cut(address, 60)})")
    if observation.dialog:
        lines.append(f"Open {observation.dialog.kind} dialog: {quote(_cut(observation.dialog.message, 200))}")
    return lines


def _pointer_lines(context: Context, budget: int, count: CountTokens) -> dict[str, str | None]:
    """Lines that repeat what the newest remark and the task point at, each with its element if it has one."""
    lines: dict[str, str | None] = {}
    remarks = [step.remark for step in context.history if step.remark]
    for utterance in [*remarks[-1:], context.task]:
        for mention in mentions(utterance, context.observation.elements):
            lines[f"Mentioned: {mention.role} {quote(mention.name)}"] = mention.element
        lines |= {f"Quoted: {quote(text)}": None for text in quotations(utterance)}
    pairs = [*lines.items()]
    return dict(pairs[index] for index in _fit([count(line) + 1 for line in lines], range(len(pairs)), budget))


def build_prompt(context: Context, budget: int, count: CountTokens, keep: Collection[str] = ()) -> Prompt:
    """Fit the context into `budget` tokens. Only the task and the user's remarks may overrun it.

    `keep` names elements to list before all others: in training, the ones that the right reply uses.
    """
    observation = context.observation
    wanted = words_of(" ".join([context.task, *(step.remark or "" for step in context.history)]))
    task, page = f"Task: {context.task}", _page_lines(observation)
    budget -= count("\n".join([task, *page, "Steps so far: none", "Text: ", "(999 more elements)"]))
    history = _history_lines(context.history, int(budget * HISTORY_SHARE), count)
    pointers = _pointer_lines(context, int(budget * POINTER_SHARE), count)
    budget -= count("\n".join([*history, *pointers]))

    elements = observation.elements
    listing = [_element_line(element, wanted) for element in elements]
    costs = [count(line) + 1 for line in listing]

    def priority(index: int) -> tuple[bool, bool, float]:
        element = elements[index]
        words = words_of(element.name)
        score = 2 * len(wanted & words) / max(len(words), 1) + (element.role != "link")
        return element.name not in keep, element.name not in pointers.values(), ("offscreen" in element.states) - score

    listed = _fit(costs, sorted(range(len(elements)), key=priority), int(budget * ELEMENT_SHARE))
    budget -= sum(costs[index] for index in listed)
    unlisted = len(elements) - len(listed) + observation.omitted_elements

    names = {element.name for element in elements}
    texts = [_cut(line, 400) for line in observation.text.split("\n") if line.strip() and line not in names]
    by_relevance = sorted(range(len(texts)), key=lambda index: not wanted & words_of(texts[index]))
    shown = _fit([count(f" | {text}") for text in texts], by_relevance, budget)

    nameable = {None, *(elements[index].name for index in listed)}
    lines = [
        task,
        "Steps so far:" if history else "Steps so far: none",
        *history,
        *page,
        *([f"Text: {' | '.join(texts[index] for index in shown)}"] if shown else []),
        *(listing[index] for index in listed),
        *([f"({unlisted} more elements)"] if unlisted else []),
        *(line for line, element in pointers.items() if element in nameable),
    ]
    chosen = [elements[index] for index in listed]
    return Prompt("\n".join(lines), context.screenshot, chosen, context.earlier_screenshots)
