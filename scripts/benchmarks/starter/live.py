"""Runs the written cases and the workflows on the test sites, and counts them. An interrupted run resumes."""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from platformdirs import user_cache_path
from playwright.async_api import Error

from backseat_backend.policy.base import Policy
from scripts.benchmarks.figure import Figure, at_least, at_most
from scripts.benchmarks.starter.sites import SAVED, SITES, open_site, site_of_page
from scripts.benchmarks.starter.trials import Outcome, try_case, try_workflow
from scripts.benchmarks.workflows.results import hash_product
from scripts.starter.cases import Case, read_cases

TARGETS = {"questions": 70, "remarks": 85, "steps": 80, "forms": 80, "workflows": 25}
"""In the order in which they run, so that those that change a site's data come last."""


class Run:
    def __init__(self, policy: Policy, seed: int, label: str = "") -> None:
        """`label` tells the results of one adapter from those of another."""
        self._policy, self._seed = policy, seed
        name = f"starter-{hash_product()}-{seed}-{policy.name.rpartition('/')[2]}{label}.jsonl"
        self._path = user_cache_path("backseat", appauthor=False, ensure_exists=True) / name
        lines = self._path.read_text().split("\n")[:-1] if self._path.exists() else []
        self.outcomes = {each.key: each for each in map(Outcome.model_validate_json, lines)}

    def _add(self, outcome: Outcome) -> None:
        self.outcomes[outcome.key] = outcome
        with self._path.open("a") as file:
            file.write(f"{outcome.model_dump_json()}\n")
        print(f"{'right' if outcome.is_right else 'WRONG'}: {outcome.key}: {outcome.steps[:400]}", file=sys.stderr)

    async def _try_cases(self, name: str, cases: Sequence[Case]) -> None:
        keys = [f"{each.page}: {each.task} {each.remark}".strip() for each in cases]
        if all(key in self.outcomes for key in keys):
            return
        async with open_site(name) as site:
            for key, case in zip(keys, cases, strict=True):
                for _ in range(0 if key in self.outcomes else 2):  # an earlier case may have signed out
                    try:
                        if outcome := await try_case(site, self._policy, case, key):
                            self._add(outcome)
                            break
                        await site.sign_in()
                    except Error as error:
                        print(error.message.splitlines()[0], file=sys.stderr)
                if key not in self.outcomes:
                    print(f"left out, because its page has changed: {key}", file=sys.stderr)

    async def _try_workflows(self, name: str) -> None:
        async with open_site(name) as site:
            for workflow in site.session.application.workflows:
                for wording in (workflow.shown, workflow.paraphrases[1]):  # the second has no quotes
                    if (key := f"{self._seed} {name}: {wording}") not in self.outcomes:
                        self._add(await try_workflow(site, self._policy, workflow, wording, key))

    async def try_all(self, kinds: Collection[str], sites: Sequence[str] = SITES) -> None:
        cases = read_cases(Path(__file__).with_name("cases").glob("*.jsonl"))
        for name in sites:
            own = [each for kind in TARGETS for each in cases if each.kind == kind and site_of_page(each.page) == name]
            await self._try_cases(name, [each for each in own if each.kind in kinds])
            if "workflows" in kinds and name != SAVED:
                await self._try_workflows(name)


def _percent(marks: Sequence[bool]) -> float:
    return round(100 * sum(marks) / max(len(marks), 1), 1)


def figures_of(outcomes: Collection[Outcome], kinds: Collection[str], label: str, has_targets: bool) -> list[Figure]:
    def least(name: str, marks: Sequence[bool], target: int) -> Figure:
        name = f"{label}: {name}, % ({sum(marks)} of {len(marks)})"
        return at_least(name, _percent(marks), target if has_targets else None)

    def most(name: str, marks: Sequence[bool], target: int) -> Figure:
        name = f"{label}: {name}, % ({sum(marks)} of {len(marks)})"
        return at_most(name, _percent(marks), target if has_targets else None)

    own = {kind: [each for each in outcomes if each.kind == kind] for kind in TARGETS if kind in kinds}
    figures = [least(f"{kind} right", [each.is_right for each in own[kind]], TARGETS[kind]) for kind in own]
    if workflows := own.get("workflows"):
        figures.append(most("workflows with a false done", [each.is_false_done for each in workflows], 10))
        figures.append(most("workflows with a wrong write", [each.has_wrong_write for each in workflows], 5))
    turns = [turn for some in own.values() for each in some for turn in each.turns if turn[0] is not None]
    if turns:
        figures.append(least("sure turns that were right", [right for sure, right in turns if sure], 90))
        figures.append(least("turns that it was sure of", [bool(sure) for sure, _ in turns], 50))
    return figures
