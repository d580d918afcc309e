"""Makes the training examples. Each job has its own seed, so that adding wordings leaves the encoder's cache valid."""

from collections.abc import Sequence
from random import Random

from backseat_backend.matching.masking import letter_for, mask
from backseat_shared.routines.templates import names_in
from scripts.benchmarks.matching.corpus import Job, Sentence, Wording, draw_values, vary, write

ROUNDS = 4
"""How often each paraphrase is filled in, with values of another look. The last two have awkward values."""


def can_be_template(job: Job, wording: Wording) -> bool:
    return not wording.is_near_miss and set(names_in(wording.template)) == set(job.slots)


def fill_rounds(job: Job, rounds: int = ROUNDS) -> list[list[Sentence]]:
    """Returns groups of sentences whose values look alike. Each begins with the shown wording."""
    groups = []
    for index in range(rounds):
        random = Random(f"{job.wordings[0].template}{index}")
        looks = random.random()
        shown = draw_values(job, looks, random, index >= 2)
        groups.append([write(job, job.wordings[0], shown, 0.6, random)])
        for wording in job.wordings:
            if not wording.is_near_miss or random.random() < 0.4:
                values = shown if random.random() < 0.07 else draw_values(job, looks, random, index >= 2)
                groups[-1].append(write(job, wording, values, 0.25, random))
    return groups


def _masked(template: str, order: Sequence[str]) -> str:
    letters = {name: letter_for(order.index(name) if name in order else 0) for name in "abcdef"}
    return mask(template.format(**letters), {})


def label_pairs(job: Job, jobs: Sequence[Job]) -> list[tuple[str, str, str]]:
    """Returns a masked template, a masked sentence, and "same", "near" or "other"."""
    random = Random(job.wordings[0].template)
    templates = [wording for wording in job.wordings if can_be_template(job, wording)]
    pairs = []
    for wording in job.wordings[1:]:
        for known in dict.fromkeys([templates[0], random.choice(templates)]):
            if known != wording:
                # `same_job` has no slots to go by, and gives every value the same letter.
                order = names_in(known.template) if random.random() < 0.85 else []
                label = "near" if wording.is_near_miss else "same"
                pairs.append((_masked(known.template, order), _masked(vary(job, wording, random), order), label))
    siblings = [other for other in jobs if other.site == job.site and other is not job]
    for other in random.choices(siblings, k=4):
        wording = random.choice([each for each in other.wordings if not each.is_near_miss])
        shown = templates[0].template
        pairs.append((_masked(shown, names_in(shown)), _masked(wording.template, names_in(wording.template)), "other"))
    return pairs
