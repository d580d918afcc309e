"""Typed text that the user took from the page or from the task. It is copied afresh, and never recalled."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from backseat_shared.lessons.tokens import contains, with_values, words_in
from backseat_shared.protocol.observation import Observation
from backseat_shared.text.mentions import quotations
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


def _around(text: str, line: str) -> tuple[str, str] | None:
    if text not in line:
        return None
    found = re.search(rf"(?<![\w-])(?<!\d[.,]){re.escape(text)}(?![\w-]|[.,]\d)", line)
    return found and (line[: found.start()], line[found.end() :])


def _locate(text: str, task: str, page: Observation) -> Copy | None:
    if around := _around(text, task):
        return Copy(text, True, *around)
    lines, plain = lines_of(page), _THOUSANDS.sub("", text)
    for above, line in zip(["", *lines], lines, strict=False):
        if around := _around(plain, line):
            before, after = around
            return Copy(text, False, before if re.search(r"\w", before) else f"{above}\n{before}", after)
    return None


def copies_in(message: str, task: str, page: Observation) -> list[Copy]:
    """The whole text, or else those of its words that hold a digit, as far as the task or the page gave them.

    One or two characters, such as a quantity, stand on most pages by chance.
    """
    message = message.strip()
    if whole := message and _locate(message, task, page):
        return [whole] if whole.in_task or len(message) > 2 or whole.before.rstrip(" $€£").endswith(":") else []
    words = [word for word in dict.fromkeys(_CODE.findall(message)) if len(word) > 2 and re.search(r"\d", word)]
    return [copy for word in words if (copy := _locate(word, task, page))]


def _loosely(text: str) -> str:
    """A pattern for the text, whatever numbers and codes it holds on another day."""
    parts = re.split(r"(\S*\d[\w.,/-]*)", text)
    return "".join(r"\S*\d[\w.,/-]*" if odd % 2 else re.escape(part) for odd, part in enumerate(parts))


def _from_page(copy: Copy, page: Observation) -> str | None:
    value = r"(.+?)" + (_loosely(copy.after[:12]) if copy.after.strip(".") else r"\.?$")
    if " " not in copy.text:
        value = f"({_CODE.pattern}(?:@[\\w.-]*\\w)?)" if _CODE.match(copy.text) else r"(\S*\w)"
    text = "\n".join(["", *lines_of(page)])
    found = re.search(f"^{_loosely(copy.before)}{value}", text, re.MULTILINE)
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
    """The text as the user would type it now. None if a copied part has no counterpart."""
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


def swapped(text: str, values: dict[str, str]) -> str:
    """With each of the keys, where it stands as a whole, replaced by its value."""
    if not values:
        return text
    keys = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.sub(rf"(?<![\w-])(?:{keys})(?![\w-])", lambda found: values[found.group()], text)
