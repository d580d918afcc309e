"""Other wordings of a routine's sentence, and near misses of it, which a local language model writes.

The matcher then sorts them: a paraphrase must ask for the same job, and a near miss must not.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping

from backseat_backend.matching.base import Matcher
from backseat_backend.safety.risk import KINDS, plain_words
from backseat_shared.routines.routine import Routine
from backseat_shared.routines.sentences import said_as, without_quotes
from backseat_shared.routines.templates import literal, names_in, parts_of, slot
from backseat_shared.text.mentions import words_of

WRITER_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
WRITER_GB = 3.4
AT_ONCE = 16
_WORDS_OF_A_VALUE = 3

Write = Callable[[str, int], list[str]]
"""Samples so many lines that continue a prompt, less those that run on too long."""

_REWORDED = """Each request is followed by the same request, in quite other words. Every [value] is kept as it is, once.

Request: Move the card [Fix the gutter] to [Next week]
Same: Put [Fix the gutter] under [Next week]

Request: Book a table for [4] at [Casa Lena] on [Friday] with the note [by the window]
Same: At [Casa Lena], reserve seats for [4] people, date [Friday]. Tell them: [by the window]

Request: What is the price of [Oak shelf]?
Same: Find out how much [Oak shelf] costs

Request: Invite [ada@mail.example] to the team [Design] as [viewer]
Same: [Design] needs a new [viewer], so ask [ada@mail.example] to join

Request: Rename the folder [Drafts] to [Old drafts]
Same: Use [Old drafts] as the new name for [Drafts]

Request: {}
Same:"""
_ASKED = """Each request is followed by a question that only asks whether it is so already. Every [blank] is kept.

Request: Move the card [card] to [list]
Question: Is the card [card] in [list]?

Request: Book a table for [guests] at [restaurant]
Question: Has a table for [guests] been booked at [restaurant]?

Request: {}
Question:"""
_REVERSED = """Each request is followed by one that asks for the opposite. Every [blank] is kept.

Request: Invite [email] to the team [team]
Opposite: Remove [email] from the team [team]

Request: Book a table for [guests] at [restaurant]
Opposite: Cancel the table for [guests] at [restaurant]

Request: {}
Opposite:"""
_OTHER_JOB = """Each request is followed by one for a different job, with the same [blanks].

Request: Move the card [card] to [list]
Different: Copy the checklist of [card] to [list]

Request: Archive the invoice [number]
Different: Print the invoice [number]

Request: Set the phone of [contact] to [phone]
Different: Set the fax of [contact] to [phone]

Request: Invite [email] to the team [team]
Different: Make [email] the owner of [team]

Request: {}
Different:"""


def _fixed_text(template: str) -> str:
    return " ".join(text for text, _, _ in parts_of(template))


def _words_of(template: str) -> set[str]:
    return words_of(_fixed_text(template).casefold())


def _harms_in(template: str) -> set[str]:
    """The matcher takes "delete" for "unpublish". Taught that, the model would do the one when asked for the other."""
    words = plain_words(_fixed_text(template))
    return {kind for kind in ("delete", "pay") if KINDS[kind].search(words)}


def _is_sound(template: str, routine: Routine) -> bool:
    """Tells whether a wording has the routine's blanks, some word beside them, and no blank of the writer's own."""
    has_blanks = sorted(names_in(template)) == sorted(routine.examples)
    has_own_blank = _fixed_text(template).count("[") > _fixed_text(routine.sentence).count("[")
    return has_blanks and bool(_words_of(template)) and not has_own_blank


def _example_blanks(routine: Routine) -> dict[str, str]:
    """Returns what stands in each blank: the start of its example, or its name if that start tells it from no other.

    A name such as "name" says nothing of a value's part in the sentence, and the writer then mixes the parts up.
    """
    examples = routine.examples.items()
    starts = {name: " ".join(re.findall(r"[^\s\[\]{}]+", each)[:_WORDS_OF_A_VALUE]) for name, each in examples}
    taken = Counter(["", *starts, *starts.values()])
    return {name: each if taken[each] == 1 else name for name, each in starts.items()}


def _with_blanks(template: str, blanks: Mapping[str, str]) -> str:
    return " ".join("".join(text + (f"[{blanks[n]}]" if n else "") for text, n, _ in parts_of(template)).split())


def _template_of(line: str, blanks: Mapping[str, str]) -> str:
    slots = {f"[{each}]": slot(name) for name, blank in blanks.items() for each in (name, blank)}
    return re.sub(r"\[[^\[\]]+\]", lambda found: slots.get(found[0], found[0]), literal(line))


def write_wordings(routine: Routine, write: Write, matcher: Matcher, count: int) -> tuple[list[str], list[str]]:
    """Samples so many paraphrases, and as many near misses if the routine writes. Returns those that pass."""
    own = without_quotes(routine.sentence)

    def sampled(prompt: str, count: int, is_same: bool) -> list[str]:
        blanks = _example_blanks(routine) if is_same else {name: name for name in routine.examples}
        prompt = prompt.format(_with_blanks(own, blanks))
        lines = [line for done in range(0, count, AT_ONCE) for line in write(prompt, min(AT_ONCE, count - done))]
        templates = dict.fromkeys(_template_of(each, blanks) for each in lines)
        whole = [each for each in templates if each != own and _is_sound(each, routine)]
        whole = [each for each in whole if not (is_same and _harms_in(each) - _harms_in(own))]
        shown, *said = (said_as(routine, each, routine.examples) for each in (own, *whole))
        return [each for each, text in zip(whole, said, strict=True) if matcher.same_job(text, [shown]) == [is_same]]

    paraphrases = sampled(_REWORDED, count, True)
    if routine.answer:
        return paraphrases, []
    questions = sampled(_ASKED, count // 4, False)
    others = [*sampled(_REVERSED, count // 4, False), *sampled(_OTHER_JOB, count // 2, False)]
    # The matcher passes a rewording that is very close, and the routine's own words with two blanks swapped.
    usual = {word for each in (own, *paraphrases) for word in _words_of(each)}
    return paraphrases, [*dict.fromkeys([*questions, *(each for each in others if _words_of(each) - usual)])]
