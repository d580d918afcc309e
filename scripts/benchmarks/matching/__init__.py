"""Measures how well new wordings are matched to routines, on sites that the matcher's heads were not trained on."""

import statistics
import time
from collections import defaultdict

from backseat_backend.matching.models import load_matcher
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.matching.corpus import HELD_OUT, read_jobs
from scripts.benchmarks.matching.trials import draw_trials

RIGHT, OFFERED, SURE = "paraphrases with the right first guess", "near misses with any guess", "near misses held sure"
LIMITS = {RIGHT: (85, 100), OFFERED: (0, 30), SURE: (0, 0)}


def run(seed: int) -> list[Figure]:
    matcher, jobs = load_matcher(), read_jobs()
    held_out = [job for job in jobs if job.site in HELD_OUT]
    outcomes, seconds = defaultdict[str, list[bool]](list), []
    for trial in (trial for site in HELD_OUT for trial in draw_trials(site, held_out, seed)):
        start = time.perf_counter()
        guesses = matcher.guesses(trial.sentence, trial.candidates)
        seconds.append(time.perf_counter() - start)
        [is_same] = matcher.same_job(trial.sentence, [trial.shown])
        is_sure = any(guess.is_sure for guess in guesses)
        if trial.kind == "unrelated":
            found = {
                "unrelated requests with any guess": bool(guesses),
                "unrelated requests held the same job": is_same,
            }
        elif trial.kind == "near miss":
            found = {OFFERED: bool(guesses), SURE: is_sure, "near misses held the same job": is_same}
        else:
            is_right = bool(guesses) and (guesses[0].candidate, guesses[0].values) == (trial.candidate, trial.values)
            found = {RIGHT: is_right, f"{trial.kind} {RIGHT}": is_right, "paraphrases held sure": is_sure}
            found["paraphrases held the same job"] = is_same
        for name, outcome in found.items():
            outcomes[name].append(outcome)
    figures = [_percentage(name, each) for name, each in sorted(outcomes.items())]
    return [*figures, Figure("median seconds for a call", round(statistics.median(seconds), 2))]


def _percentage(name: str, outcomes: list[bool]) -> Figure:
    label, value = f"{name}, % of {len(outcomes)}", round(100 * statistics.mean(outcomes), 1)
    if name not in LIMITS:
        return Figure(label, value)
    least, most = LIMITS[name]
    return Figure(label, value, f"at least {least}" if least else f"at most {most}", least <= value <= most)
