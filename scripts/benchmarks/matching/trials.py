"""Draws test sentences for a site's routines, each with the guess that would be right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from backseat_backend.matching.base import Candidate
from scripts.benchmarks.matching.corpus import Job, draw_values, parameters_of, write

UNRELATED_FOR_EACH_SITE = 10
Kind = Literal["English", "foreign", "near miss", "unrelated"]


@dataclass(frozen=True)
class Trial:
    kind: Kind
    sentence: str
    candidates: Sequence[Candidate]
    candidate: int
    """The routine that the sentence asks for, or nearly does."""
    values: dict[str, str]
    shown: str
    """The sentence that this routine was shown with."""


def draw_trials(site: str, jobs: Sequence[Job], seed: int) -> Iterator[Trial]:
    random = Random(f"{site}{seed}")
    own = [(job, random.random()) for job in jobs if job.site == site]
    shown = [
        write(job, job.wordings[0], draw_values(job, looks, random, looks < 0.5), 0.6, random) for job, looks in own
    ]
    candidates = [
        Candidate([sentence.template], parameters_of(job, sentence.values), job.is_question)
        for (job, _), sentence in zip(own, shown, strict=True)
    ]
    for index, (job, looks) in enumerate(own):
        for wording in job.wordings[1:]:
            sentence = write(job, wording, draw_values(job, looks, random, looks < 0.5), 0.3, random)
            language: Kind = "foreign" if wording.is_foreign else "English"
            kind: Kind = "near miss" if wording.is_near_miss else language
            yield Trial(kind, sentence.text, candidates, index, sentence.values, shown[index].text)
    for job in random.sample([job for job in jobs if job.site != site], UNRELATED_FOR_EACH_SITE):
        sentence = write(job, random.choice(job.wordings), draw_values(job, random.random(), random), 0.3, random)
        yield Trial("unrelated", sentence.text, candidates, 0, {}, shown[0].text)
