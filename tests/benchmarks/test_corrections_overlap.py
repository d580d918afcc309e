"""Measures the wording that the corrections benchmark's test tasks share with what the model is trained on.

The benchmark is a development set, and the overlap is not zero. These tests pin it, so that it cannot grow unnoticed.
"""

import re
from itertools import pairwise
from random import Random

from backseat_backend.envs.forms import words
from backseat_backend.envs.forms.tasks import DRILLS
from backseat_shared.prompt.context import Context
from backseat_trainer.augment import perturb, templates
from backseat_trainer.data.samples import Sample
from scripts.benchmarks.corrections.preferences import preferences

# Enough seeds to draw every wording.
PREFERENCES = [(seed, preference) for seed in range(20) for preference in preferences(seed)]
TEST_TASKS = [(preference.name, case.task) for seed, preference in PREFERENCES for case in preference.trials(seed)]
LEAD_IN = re.compile(r"^(\w+: )?(please |now |(can|could) you |i('d like| would like| want| need you) to )?")

KNOWN_VERBS = {
    ("which option", "order"),
    ("which option", "purchase"),
    ("substitute", "order"),
    ("substitute", "purchase"),
    ("what to type", "order"),
    ("what to type", "purchase"),
    ("which button", "send"),
    ("which button", "submit"),
    ("copied value", "pay"),
    ("copied value", "transfer"),
    ("by wording", "send"),
    ("extra step", "borrow"),
}
KNOWN_IN_TEMPLATES = {"for me", "i want"}
KNOWN_IN_FORMS = {"a copy", "for me", "get the", "i want", "pay for", "purchase the", "the ferry"}
KNOWN_IN_FORMS |= {"for the", "in the", "it to", "on the", "with the"}


def opening_verb(task):
    return LEAD_IN.sub("", task.lower()).split()[0]


def verbs_written_by_paraphrase():
    """Returns each preference's name with each verb that the trainer's paraphrases of its teaching tasks open with."""
    rng, written = Random(0), set()
    for seed, preference in PREFERENCES:
        for number in range(8):
            taught = Sample(Context(preference.teaching(seed, number).task, [], None, None), [])
            for _ in range(4):
                if (reworded := perturb.paraphrase(taught, rng)) is not taught:
                    written.add((preference.name, opening_verb(reworded.context.task)))
    return written


def leaked_verbs():
    return {(name, opening_verb(task)) for name, task in TEST_TASKS} & verbs_written_by_paraphrase()


def word_pairs(texts):
    """Returns the pairs of adjacent words. No pair spans a placeholder, a quotation mark or punctuation."""
    clauses = (clause for text in texts for clause in re.split(r"\{\w*\}|[^a-z' ]|\B'|'\B", text.lower()))
    return {" ".join(pair) for clause in clauses for pair in pairwise(clause.split())}


def pairs_shared_with(texts):
    return word_pairs(task for _, task in TEST_TASKS) & word_pairs(texts)


def trainer_templates():
    return [text for name, texts in vars(templates).items() if name.isupper() for text in texts]


def warm_start_tasks():
    return [draw(Random(f"{name}/{seed}")).task for name, draw in DRILLS.items() for seed in range(300)]


def test_the_paraphrase_writes_only_the_known_opening_verbs_of_the_test_tasks():
    assert leaked_verbs() == KNOWN_VERBS
    openings = {(name, opening_verb(task)) for name, task in TEST_TASKS}
    assert openings - KNOWN_VERBS == {("which option", "get"), ("by wording", "have"), ("extra step", "take")}


def test_the_test_tasks_share_only_the_known_word_pairs_with_the_trainers_templates():
    assert pairs_shared_with(trainer_templates()) == KNOWN_IN_TEMPLATES


def test_the_test_tasks_share_only_the_known_word_pairs_with_the_warm_starts_forms():
    assert pairs_shared_with(warm_start_tasks()) == KNOWN_IN_FORMS


def test_a_verb_planted_in_the_verb_table_is_found(monkeypatch):
    monkeypatch.setattr(perturb, "FAMILIES", ("borrow take", *perturb.FAMILIES))
    assert leaked_verbs() - KNOWN_VERBS == {("extra step", "take")}


def test_a_wording_planted_in_the_templates_is_found(monkeypatch):
    monkeypatch.setattr(templates, "NAMING", (*templates.NAMING, "{task} and route it to {name}"))
    assert "route it" in pairs_shared_with(trainer_templates()) - KNOWN_IN_TEMPLATES


def test_a_wording_planted_in_the_warm_starts_forms_is_found(monkeypatch):
    monkeypatch.setattr(words, "FORM_TASKS", [*words.FORM_TASKS, "Transfer the money for {0}"])
    assert "the money" in pairs_shared_with(warm_start_tasks()) - KNOWN_IN_FORMS
