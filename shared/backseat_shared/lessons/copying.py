"""Finds typed text that the user took from the page or the task, so that it is copied afresh and never recalled."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from backseat_shared.lessons.tokens import contains, with_values, words_in
from backseat_shared.protocol.observation import Observation
from backseat_shared.text.mentions import quotations
from backseat_shared.text.swapping import swapped as swapped
from backseat_shared.text.terms import terms_of

_CODE = re.compile(r"\w(?:[\w.,/:-]*\w)?")
_DATE = re.compile(r"\b\d{1,4}([./-])\d{1,2}\1\d{2,4}\b")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")


@dataclass(frozen=True)
class Copy:
    """Where a piece of the typed text stood."""

    text: str
    in_task: bool
    before: str
    """What led up to it on its line, or the line above if nothing did."""
    after: str


def lines_of(page: Observation) -> list[str]:
    return [line.strip() for line in _THOUSANDS.sub("", page.text).split("\n") if line.strip()]


def _split_around(text: str, line: str) -> tuple[str, str] | None:
    if text not in line:
        return None
    found = re.search(rf"(?<![\w-])(?<!\d[.,]){re.escape(text)}(?![\w-]|[.,]\d)", line)
    return found and (line[: found.start()], line[found.end() :])


def _locate(text: str, task: str, page: Observation) -> Copy | None:
    if around := _split_around(text, task):
        return Copy(text, True, *around)
    lines, plain = lines_of(page), _THOUSANDS.sub("", text)
    for above, line in zip(["", *lines], lines, strict=False):
        if around := _split_around(plain, line):
            before, after = around
            return Copy(text, False, before if re.search(r"\w", before) else f"{above}\n{before}", after)
    return None


def copies_in(message: str, task: str, page: Observation) -> list[Copy]:
    """Finds what was copied from the task or the page: the whole message, or else its words that hold a digit.

    One or two characters, such as a quantity, stand on most pages by chance.
    """
    message = message.strip()
    if whole := message and _locate(message, task, page):
        return [whole] if whole.in_task or len(message) > 2 or whole.before.rstrip(" $€£").endswith(":") else []
    words = [word for word in dict.fromkeys(_CODE.findall(message)) if len(word) > 2 and re.search(r"\d", word)]
    return [copy for word in words if (copy := _locate(word, task, page))]


def _loose_pattern(text: str) -> str:
    """Returns a pattern that matches the text with any other numbers and codes in it."""
    parts = re.split(r"(\S*\d[\w.,/-]*)", text)
    return "".join(r"\S*\d[\w.,/-]*" if odd % 2 else re.escape(part) for odd, part in enumerate(parts))


def _from_page(copy: Copy, page: Observation) -> str | None:
    value = r"(.+?)" + (_loose_pattern(copy.after[:12]) if copy.after.strip(".") else r"\.?$")
    if " " not in copy.text:
        value = f"({_CODE.pattern}(?:@[\\w.-]*\\w)?)" if _CODE.match(copy.text) else r"(\S*\w)"
    text = "\n".join(["", *lines_of(page)])
    found = re.search(f"^{_loose_pattern(copy.before)}{value}", text, re.MULTILINE)
    return found and found.group(1)


def _from_task(copy: Copy, old_task: str, task: str) -> str | None:
    old, new = quotations(old_task), quotations(task)
    if copy.text in old and len(old) == len(new):
        return new[old.index(copy.text)]
    lead, tail = copy.before.strip("\"'“\u2018").split()[-1:], copy.after.strip("\"'”\u2019.!").split()[:1]
    start = rf"(?<!\w){re.escape(lead[0])}\s+" if lead else "^"
    end = rf"\s*(?<!\w){re.escape(tail[0])}(?!\w)" if tail else r"[.!]?$"
    found = re.search(f"{start}(.+?){end}", task, re.IGNORECASE)
    return found and found.group(1).strip("\"'“”\u2018\u2019")


def afresh(message: str, old_task: str, old_page: Observation, task: str, page: Observation) -> str | None:
    """Returns the text as the user would type it now, or None if a copied part has no counterpart."""
    fresh = {}
    for copy in copies_in(message, old_task, old_page):
        value = _from_task(copy, old_task, task) if copy.in_task else _from_page(copy, page)
        if not value:
            return None
        fresh[copy.text] = value
    return swapped(message, fresh)


def retyped(
    message: str, old_task: str, old_page: Observation, task: str, page: Observation, values: Mapping[str, str]
) -> str | None:
    """Returns the text for this task and page. None if any of it may be an old value.

    `values` are the old task's, each with its counterpart. Unlike `afresh`, this never guesses at one.
    """
    copies = [copy for copy in copies_in(message, old_task, old_page) if not contains(old_task, copy.text)]
    read = {copy.text.casefold(): _from_page(copy, page) or "" for copy in copies}
    # A number as short as a quantity stands in many a text by chance.
    given = {old: new for old, new in values.items() if len(old) > 2 or not old.isdigit() or old == message.strip()}
    text, rest = with_values(message, {**given, **read})
    if not all(read.values()) or _DATE.search(rest):
        return None
    dropped = {*words_in(old_task)} - {*words_in(task)}
    is_reworded = old_task != task and contains(old_task, rest)
    is_reformatted = bool(re.search(r"\d", rest)) and any(re.search(r"\d", word) for word in dropped)
    is_stale = bool(terms_of(rest) & terms_of(" ".join(dropped)) - terms_of(task))
    return None if is_reworded or is_reformatted or is_stale else text
