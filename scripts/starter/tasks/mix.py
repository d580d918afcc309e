"""Writes the samples for each recorded page, in the shares in which they are trained on."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from random import Random

from backseat_backend.envs.miniwob_experts import VISUAL
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.facts import facts_on
from backseat_shared.protocol.calls import Call, Done, Write, target_of
from backseat_shared.protocol.observation import Observation, element_named
from backseat_trainer.data.samples import Sample
from backseat_trainer.sft.swap_values import ValueSwapper
from scripts.starter.applications import Wordings
from scripts.starter.cases import Case, page_id, read_cases
from scripts.starter.generated.episodes import State
from scripts.starter.generated.expert import NoLabel, next_calls
from scripts.starter.generated.goals import draw_goal, followed_by_link
from scripts.starter.saved_pages import SavedPage
from scripts.starter.tasks import forms, steps
from scripts.starter.tasks.remarks import corrected, objected
from scripts.starter.visits import Visit, as_new, load_visits
from scripts.starter.wording import FOLDER

SOURCES = ("generated", "saved", "application", "miniwob", "own-states")
HELD_OUT_SITES = ("fossil", "held out")
"""With a share of Formasaurus's hosts, these are kept from training, for the bake-off and for calibration."""
BUDGETS = {170: 40, 230: 30, 320: 18, 512: 12}
"""How often a page is given each `prompt_tokens`. Short prompts teach as much, in less time."""
QUESTION_BUDGET = 320
PICTURED_SHARE = 0.4
"""Of the pages that do not need their screenshot, so many are given it. It takes a tenth of the time."""
VISUAL_REPEATS = 3
OTHER_PAGES_SHARE = 0.25
"""In the last stage, so many of the pages that have no form to fill in are kept."""
OTHER_LANGUAGES_SHARE = 0.15
"""Of the saved pages that are not in English. They take far more tokens, and the base model can hardly read them."""
_ENGLISH_WORD = re.compile(r"(?i)\b(the|and|your?|with|about|of|this)\b")


@dataclass(frozen=True)
class Group:
    """Samples on one page, which share the computation of its part of the prompt."""

    source: str
    prompt_tokens: int
    samples: Sequence[Sample]


@dataclass(frozen=True, eq=False)
class HeldOut:
    kind: str
    sample: Sample
    also: Sequence[str] = ()
    """Other elements or answers that are as right as the sample's."""


def _is_in_english(page: Observation) -> bool:
    text = " ".join([*facts_on(page), *(each.label for each in page.elements)])
    return len(_ENGLISH_WORD.findall(text)) >= len(text) / 400


def is_held_out(visit: Visit) -> bool:
    return visit.site in HELD_OUT_SITES or (isinstance(visit.known, SavedPage) and visit.known.split != "training")


def sample_of_case(case: Case, context: Context) -> Sample | None:
    with contextlib.suppress(LookupError):
        sample = Sample(as_new(context, case.task), case.calls_on(context.observation))
        if case.proposed:
            history = objected(case.proposed.calls_on(context.observation), case.remark, sample)
            sample = replace(sample, context=replace(sample.context, history=history))
        is_unsent = case.kind == "forms" and not case.click  # its writer was not shown the button
        return sample if sample.calls and not is_unsent else None
    return None


def _without_markup(call: Call) -> Call:
    """Drops the wiki markup that a script puts before an added line, which is no span of the task."""
    return (
        call.model_copy(update={"message": call.message.lstrip("\n *")})
        if isinstance(call, Write) and call.insert
        else call
    )


def own_sample(visit: Visit, rng: Random) -> Sample:
    """Returns the expert's turn, in any of its task's wordings."""
    context, known = visit.context, visit.known
    if isinstance(known, Wordings):
        context = replace(context, task=rng.choice(known.templates).format_map(known.values))
    return Sample(context, [*map(_without_markup, visit.calls)])


class Mix:
    def __init__(self, folder: Path) -> None:
        self.visits = {name: load_visits(folder, name) for name in SOURCES}
        self.cases: dict[str, list[Case]] = defaultdict(list)
        for case in read_cases(FOLDER.glob("cases_*.jsonl")):
            self.cases[case.page].append(case)
        pictured = [Sample(each.context, [*each.calls]) for each in self.visits["miniwob"] if each.site in VISUAL]
        self._vary_picture = ValueSwapper(pictured, "generic")
        self._earlier: list[Sample] = []
        """Recent first turns of short tasks. What follows one can be shown on any page."""

    def _written(self, visit: Visit) -> list[Sample]:
        return [*filter(None, (sample_of_case(case, visit.context) for case in self.cases.get(page_id(visit), ())))]

    def _generated(self, visit: Visit, rng: Random) -> Iterator[Sample | None]:
        state: State = visit.known
        site, context, page = state.site, visit.context, visit.context.observation
        yield (own := own_sample(visit, rng))
        if page.dialog or site.fault:
            return
        path = "/" + page.url.split("/", 3)[3].partition("?")[0]
        has_form = any(each.key == "send" for each in page.elements) and not path.endswith("delete")
        tasks = (
            [(followed_by_link(state.goal, site, rng), context)] if own.calls == [Done()] and rng.random() < 0.4 else []
        )
        for _ in range(6 if has_form else 4):
            keeps_history = not site.writes and rng.random() < 0.6
            tasks.append((draw_goal(site, rng, path), context if keeps_history else as_new(context, "")))
        for goal, before in tasks:
            with contextlib.suppress(NoLabel):
                now = replace(before, task=goal.sentence)
                sample = Sample(now, next_calls(site, goal, now))
                if now.history or sample.calls != [Done()]:
                    yield corrected(sample, rng) if rng.random() < (0.25 if len(sample.calls) > 1 else 0.04) else sample

    def _sequels(self, context: Context, own: Sequence[Sample], rng: Random) -> Iterator[Sample | None]:
        """Yields turns that come after another page's: the task is done, is not yet, or is answered from notes."""
        if not self._earlier:
            return
        earlier = rng.choice([*self._earlier, *[each for each in own if len(each.calls) > 1] * 3])
        if earlier.calls[0].name == "done":
            yield steps.from_notes(earlier, context, rng)
            return
        yield (done := steps.as_done(earlier, context, rng))
        if len(earlier.calls) == 1 and not earlier.context.history and own and rng.random() < 0.5:
            unfinished = rng.choice(own)
            history = [*done.context.history, *unfinished.context.history]
            yield replace(unfinished, context=replace(unfinished.context, history=history))

    def _real(self, visit: Visit, rng: Random) -> Iterator[Sample | None]:
        context, fresh, written = visit.context, as_new(visit.context, ""), self._written(visit)
        yield from (own_sample(visit, rng) for _ in range(3 if visit.calls else 0))
        if context.observation.dialog:
            return
        if context.history and not visit.calls:
            step = context.history[-1]
            if pressed := element_named(target_of(step.calls[0]), step.observation or context.observation):
                yield Sample(replace(context, task=steps.goal_for(pressed, rng)), [Done()])
            yield steps.one_click(context, rng)
        made = [steps.one_click(fresh, rng), steps.table_question(fresh, rng)]
        if isinstance(visit.known, SavedPage):
            made += [forms.typed_form(fresh, visit.known, rng) for _ in range(3 if written else 4)]
        made += [forms.labelled_form(fresh, rng)] if rng.random() < (0.3 if visit.known else 1) else []
        made += [steps.rare_call(fresh, rng)] if rng.random() < 0.25 else []
        own = [*rng.sample(written, min(len(written), 6)), *filter(None, made)]
        filling = [each for each in own if len(each.calls) > 1 and not each.context.history]
        for _ in range(bool(own) + (len(filling) > 2)):
            base = rng.choice(filling or own)
            own += filter(None, [corrected(base, rng)] if not base.context.history else [])
        yield from own
        yield from self._sequels(context, own, rng)
        lasting = [
            each for each in own if each.calls[-1].name in ("click", "press_keys", "done") and not each.context.hints
        ]
        self._earlier = [*self._earlier, *rng.sample(lasting, min(2, len(lasting)))][-20:]

    def _groups_of(self, source: str, visit: Visit, rng: Random) -> Iterator[Group]:
        budget = rng.choices([*BUDGETS], [*BUDGETS.values()])[0]
        if source == "miniwob":
            sample = own_sample(visit, rng)
            yield Group(source, 512, [self._vary_picture(sample, rng) if visit.site in VISUAL else sample])
            return
        samples = [*filter(None, (self._generated if isinstance(visit.known, State) else self._real)(visit, rng))]
        if rng.random() > PICTURED_SHARE:
            samples = [replace(each, context=replace(each.context, screenshot=None)) for each in samples]
        has_question = any(isinstance(each.calls[0], Done) and each.calls[0].response for each in samples)
        yield Group(source, max(budget, QUESTION_BUDGET if has_question else 0), samples)
        with_fills = [each for each in samples if steps.fills_of(each)]
        if with_fills and rng.random() < 0.15 and (later := steps.after_filling(rng.choice(with_fills), rng)):
            yield Group(source, min(BUDGETS), [later])

    def _repeats(self, source: str, visit: Visit, rng: Random) -> int:
        if source == "saved" and not _is_in_english(visit.context.observation):
            return rng.random() < OTHER_LANGUAGES_SHARE
        if source != "miniwob":
            return 2 if source in ("saved", "own-states") or self._written(visit) else 1
        if visit.calls[0].name == "done":
            return rng.random() < 0.15
        return VISUAL_REPEATS if visit.site in VISUAL else 1

    def groups(self, seed: int = 0) -> Iterator[Group]:
        """Yields training groups without end. Each pass over the pages has new tasks."""
        for lap in count():
            rng = Random(f"{seed} {lap}")
            order = [
                (source, visit)
                for source, visits in self.visits.items()
                for visit in visits
                if not is_held_out(visit)
                for _ in range(self._repeats(source, visit, rng))
            ]
            for source, visit in rng.sample(order, len(order)):
                yield from self._groups_of(source, visit, rng)

    def form_groups(self) -> Iterator[Group]:
        """Yields groups in which forms come first, with more of their lists chosen. They are the slowest to learn."""
        rng = Random(0)
        for group in self.groups(seed=2):
            filling = [each for each in group.samples if steps.fills_of(each)]
            if len(filling) > 1 or rng.random() < OTHER_PAGES_SHARE:
                others = [each for each in group.samples if not steps.fills_of(each)]
                varied = [
                    forms.with_an_option(each, rng) if not each.context.history and rng.random() < 0.6 else each
                    for each in filling
                ]
                yield replace(group, samples=[*varied, *rng.sample(others, min(len(others), 2))])

    def held_out(self) -> Iterator[HeldOut]:
        """Yields the turns on pages that are not trained on: the experts' own, and the tasks written for them."""
        rng = Random(0)
        for visit in (each for visits in self.visits.values() for each in visits if is_held_out(each)):
            if visit.calls:
                yield HeldOut(
                    "generated turns" if isinstance(visit.known, State) else "workflow turns", own_sample(visit, rng)
                )
            for case in () if visit.context.history or visit.calls else self.cases.get(page_id(visit), ()):
                if sample := sample_of_case(case, visit.context):
                    yield HeldOut(case.kind, sample, case.answer or case.click)
