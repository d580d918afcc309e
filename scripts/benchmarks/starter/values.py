"""Asks whether the model copies a routine's values as well as the matcher does, when they are put to it as a form."""

from random import Random

from backseat_backend.matching.models import load_matcher
from backseat_backend.policy.base import Policy
from backseat_shared.prompt.context import Context
from backseat_shared.protocol.calls import Select, Write
from backseat_shared.protocol.observation import Box, Element, Observation
from scripts.benchmarks.figure import Figure
from scripts.benchmarks.matching.corpus import HELD_OUT, read_jobs
from scripts.benchmarks.matching.trials import Trial, draw_trials

SENTENCES = 60
_BOX = Box(x=0, y=0, width=200, height=20)


def _as_form(trial: Trial) -> Observation:
    fields = [
        Element(name=each.label, role="select", box=_BOX, options=["", *each.choices], value="", form=0, key=each.name)
        if each.choices
        else Element(name=each.label, role="textbox", box=_BOX, states=["editable"], value="", form=0, key=each.name)
        for each in trial.candidates[trial.candidate].parameters
    ]
    run = Element(name="Submit", role="button", box=_BOX, form=0)
    return Observation(url="http://localhost/", title=trial.shown, viewport=_BOX, elements=[*fields, run])


async def measure(policy: Policy, seed: int) -> list[Figure]:
    jobs = [job for job in read_jobs() if job.site in HELD_OUT]
    trials = [trial for site in HELD_OUT for trial in draw_trials(site, jobs, seed) if trial.values]
    trials = [
        each for each in trials if each.kind in ("English", "foreign") and "\n" not in "".join(each.values.values())
    ]
    matcher, respond, by_matcher, by_model = load_matcher(), await policy.begin(), 0, 0
    for trial in Random(seed).sample(trials, SENTENCES):
        routine = trial.candidates[trial.candidate]
        by_matcher += [each.values for each in matcher.guesses(trial.sentence, [routine])[:1]] == [trial.values]
        page = _as_form(trial)
        keys: dict[str | None, str] = {each.name: each.key for each in page.elements}
        calls = (await respond(Context(trial.sentence, [], page, None))).calls
        copied = {
            keys[c.target]: c.message if isinstance(c, Write) else c.option
            for c in calls
            if isinstance(c, Write | Select)
        }
        by_model += copied == trial.values
    name = f"sentences with every value right, of {SENTENCES}"
    return [Figure(f"the matcher: {name}", by_matcher), Figure(f"{policy.name}: {name}", by_model)]
