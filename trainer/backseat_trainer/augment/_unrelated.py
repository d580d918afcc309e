"""Tasks that a page offers by itself: to follow a link, to fill in fields, or to tell a fact.

They only probe the starter for the KL term, and are never targets. So their words need not be the user's, and a poor
one does no harm.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

from backseat_shared.prompt.choosing.names import names_on, sheets_on, takes_text
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.facts import facts_on
from backseat_shared.protocol.calls import Call, Click, Done, Write
from backseat_shared.protocol.observation import Observation
from backseat_shared.routines.made_up import some_words
from backseat_trainer.data.samples import Sample

_LONGEST_LABEL, _LONGEST_ANSWER, _MOST_FIELDS, _MOST_WORDS = 40, 50, 3, 3
_FOLLOWING = ("Open {}", "Go to {}", "Show me {}", "Click {}", "I want {}", "{}")
_FILLING = ("Fill in {}", "Enter {}", "Use {}", "{}")
_CLAUSES = ("{} {}", "{}: {}", '{} "{}"', "{} is {}")
_ASKING = ("What is the {}?", "Tell me the {}", "Find the {}", "Which is the {}?")
_ASKING_LOOSELY = ("What does it say about {}?", "Who is {}?", "When was {}?", "How many {}?", "What is {}?")

_Task = tuple[str, list[Call]]


def _following(page: Observation, rng: Random) -> Iterator[_Task]:
    for each in page.elements:
        is_plain = each.form is None and each.name == each.label and len(each.name) < _LONGEST_LABEL
        if each.role in ("link", "button") and is_plain and "disabled" not in each.states:
            yield rng.choice(_FOLLOWING).format(rng.choice([each.name, each.name.lower()])), [Click(target=each.name)]


def _filling(page: Observation, rng: Random) -> Iterator[_Task]:
    for sheet in sheets_on(names_on(page)):
        typed = ((label, each) for label, each in sheet.fields.items() if takes_text(each))
        fields = [(label, each) for label, each in typed if "secret" not in each.states and len(label) < _LONGEST_LABEL]
        if chosen := rng.sample(fields, min(len(fields), rng.randint(1, _MOST_FIELDS))):
            filled = [(label, each.name, some_words(rng.randint(1, _MOST_WORDS), rng)) for label, each in chosen]
            clause = rng.choice(_CLAUSES)
            clauses = ", ".join(clause.format(label.lower(), text) for label, _, text in filled)
            yield rng.choice(_FILLING).format(clauses), [Write(target=name, message=text) for _, name, text in filled]


def _asking_by_label(page: Observation, rng: Random) -> Iterator[_Task]:
    """In a row of several labelled texts, the first names the record."""
    for line in facts_on(page):
        parts = (re.split(r":? = |: ", each, maxsplit=1) for each in line.split("; "))
        facts = [e for e in parts if len(e) == 2 and len(e[0]) < _LONGEST_LABEL and 0 < len(e[1]) < _LONGEST_ANSWER]
        record = f" of {facts[0][1]}" if len(facts) > 1 else ""
        for label, text in facts[bool(record) :]:
            yield rng.choice(_ASKING).format(label.lower() + record), [Done(response=text)]


def _asking_what_follows(page: Observation, rng: Random) -> Iterator[_Task]:
    for words in (each.split() for each in (page.title, *facts_on(page))):
        if len(words) > 1:
            at = rng.randint(1, min(len(words) - 1, _MOST_WORDS))
            answer = " ".join(words[at : at + _MOST_WORDS])
            yield rng.choice(_ASKING_LOOSELY).format(" ".join(words[:at]).lower()), [Done(response=answer)]


def _asking(page: Observation, rng: Random) -> Iterable[_Task]:
    """Every page must offer a question. Taught to give up on some near misses, the model would give up on them all."""
    return [*_asking_by_label(page, rng)] or _asking_what_follows(page, rng)


def unrelated_tasks(context: Context, count: int, rng: Random) -> list[Sample]:
    """Returns the page as the first of so many tasks, with the kinds that it offers by turns."""
    kinds, samples = [_asking, _following, _filling], list[Sample]()
    while kinds and len(samples) < count:
        kind = kinds.pop(0)
        if tasks := [*kind(context.observation, rng)]:
            task, calls = rng.choice(tasks)
            samples.append(Sample(replace(context, task=task, history=[], hints=[]), calls))
            kinds.append(kind)
    return samples
