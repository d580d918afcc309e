"""Builds the pages model's prompt, for acting and for training.

In order: the screenshot, the page, the steps, notes and matches, the task, remarks, lessons. What is the same for any
task comes first, so that it is computed once for a page. What the reply copies from comes last, where it copies best.
"""

from collections.abc import Collection
from functools import cache

from backseat_shared.prompt.budget import CountTokens, cut, fit
from backseat_shared.prompt.choosing.answers import escaped
from backseat_shared.prompt.choosing.matches import Matches
from backseat_shared.prompt.choosing.names import names_on
from backseat_shared.prompt.choosing.page import page_lines
from backseat_shared.prompt.choosing.reply import Choices
from backseat_shared.prompt.choosing.steps import FEW_ELEMENTS, _revealed, in_words, remark_lines, step_lines
from backseat_shared.prompt.context import Context, Prompt
from backseat_shared.prompt.hints import HINT_LENGTH
from backseat_shared.prompt.page_text.select import PageText
from backseat_shared.protocol.calls import target_of
from backseat_shared.text.terms import terms_of

CHOOSING_VERSION = 4
"""Raise it if a reply or the form of a line changes, and build the model again.

Another choice of what to leave out, where there is too much to tell, needs no new version. The shipped samples' prompts
must then stay the same to the byte, and the starter must be compared on the turns that change.
"""

SHARES = {"page": 0.46, "steps": 0.14, "notes": 0.1, "texts": 0.14, "matches": 0.07, "lessons": 0.09}
"""The most of the budget that each part may take. The task and the remarks come on top, and are never cut."""


def _lesson_lines(context: Context, budget: int, count: CountTokens) -> list[str]:
    page = context.observation
    said = (in_words(each.call, page) if each.call else cut(each.words, HINT_LENGTH) for each in context.hints)
    lines = [f"Lesson: {each}" for each in dict.fromkeys(said)]
    fitting = fit([count(line) + 1 for line in lines], range(len(lines)), budget)
    return [lines[index] for index in fitting] or lines[:1]


def build_choices(
    context: Context, budget: int, count: CountTokens, keep: Collection[str] = ()
) -> tuple[Prompt, Choices]:
    """Returns the prompt, and what its reply can choose from. `keep` names elements to list before all others."""
    count, page, history = cache(count), context.observation, context.history
    room = {name: int(budget * share) for name, share in SHARES.items()}
    utterances = [context.task, *(step.remark for step in history if step.remark)]
    request, elements = " ".join([*utterances, *(each.words for each in context.hints)]), names_on(page)
    matches = Matches(page, elements, history, request)

    revealed = _revealed(history, page)
    lines = page_lines(context, elements, [*keep, *revealed[:FEW_ELEMENTS]], room["page"], count)
    lines += step_lines(history, page, elements, room["steps"], count, revealed)
    texts = matches.text_line("\n".join(lines), room["texts"], count)
    if history:
        reading = PageText(history, page, request, dict.fromkeys(terms_of(request), 1.0), count)
        lines += reading.notes(room["notes"])
        texts = reading.read(room["texts"]) if reading.has_read else texts
    lines += [*texts, *matches.element_line(room["matches"], count), f"Task: {context.task}"]
    lines += [*remark_lines(history), *_lesson_lines(context, room["lessons"], count)]
    text = "\n".join(lines)

    hinted = {target for hint in context.hints if hint.call and (target := target_of(hint.call))}
    source = "\n".join(map(escaped, lines))
    sheets = matches.sheets({*keep, *hinted})
    choices = Choices(elements, sheets, source, context.files, len(page.tabs), page.dialog is not None)
    return Prompt(text, context.screenshot, page.elements), choices
