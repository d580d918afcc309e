"""Finds what else a correction speaks of, and what it does not, on other stored pages and in other tasks.

Where a lesson applies, the teacher reads it, and its reply is a target. Elsewhere the KL term holds the parent's reply.
"""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random

import torch

from backseat_shared.lessons.advice import Advice, advice_for, hints_of
from backseat_shared.lessons.editing import amended
from backseat_shared.lessons.similarity import pages_alike
from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import greedy_calls
from backseat_shared.model.score import distribution, prepare
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import is_secret
from backseat_shared.protocol.calls import target_of
from backseat_shared.sites import site_of
from backseat_shared.tables import EpisodeStatus
from backseat_trainer.data.examples import Example
from backseat_trainer.data.index import TurnIndex
from backseat_trainer.data.samples import Sample
from backseat_trainer.engine.batch import AnchorItem
from backseat_trainer.objectives.anchor import anchor_of

EPISODES_SEARCHED, STORED_PAGES, OTHER_TASKS = 12, 6, 4


@dataclass
class Labels:
    targets: list[Sample] = field(default_factory=list)
    held: list[AnchorItem] = field(default_factory=list)
    turn_ids: list[str] = field(default_factory=list)
    """The stored turns whose pages these are. The lineage lists them, so that forgetting one reaches the adapter."""


def _like_turns(index: TurnIndex, examples: Sequence[Example], spared: Collection[str]) -> Iterator[str]:
    """Yields a turn on a page like an example's from each of the newest tasks of their sites."""
    pages = [each.context.observation for each in examples]
    sites, tasks = {site_of(each.url) for each in pages}, {each.context.task for each in examples}
    ended = (each for each in index.episodes.values() if each.status != EpisodeStatus.RUNNING)
    others = [each for each in ended if sites.intersection(each.sites) and each.task not in tasks]
    for episode in sorted(others, key=lambda each: each.started_at, reverse=True)[:EPISODES_SEARCHED]:
        turns = index.store.turns(episode.id)
        if not any(each.id in spared for each in turns):
            alike = (e.id for e in turns if e.observation and any(pages_alike(e.observation, page) for page in pages))
            yield from islice(alike, 1)


def _other_tasks(examples: Sequence[Example], rng: Random) -> list[Context]:
    """Returns the examples' pages with a task that is just the name of a link or button which they do not use."""
    contexts = []
    for example in examples:
        page, used = example.context.observation, {*map(target_of, example.target.calls if example.target else ())}
        others = [each for each in page.elements if each.role in ("link", "button") and each.name not in used]
        contexts += [replace(example.context, task=each.label, history=[]) for each in others if each.label]
    return rng.sample(contexts, min(len(contexts), OTHER_TASKS))


@dataclass(frozen=True)
class Labeller:
    """The adapter in use must be the one that the update begins from."""

    model: LocalModel
    prompt_tokens: int
    pause: Callable[[], None]

    @torch.no_grad()
    def _hold(self, context: Context) -> Iterator[AnchorItem]:
        self.pause()
        encoded = encode(self.model, context, self.prompt_tokens)
        with contextlib.suppress(OutsideGrammar):
            prepared = prepare(self.model, encoded, greedy_calls(self.model, encoded)[1].token_ids)
            yield AnchorItem(prepared, anchor_of(distribution(self.model, prepared)))

    def _teach(self, context: Context, advice: Sequence[Advice]) -> Iterator[Sample]:
        """Yields what the agent would propose there with its lessons, if that follows them all."""
        self.pause()
        hinted = replace(context, hints=hints_of(advice))
        if calls := greedy_calls(self.model, encode(self.model, hinted, self.prompt_tokens))[0]:
            calls = amended(calls, advice, context)
            is_obeyed = all(each.call in calls for each in hinted.hints if each.call)
            if is_obeyed and not any(is_secret(each, context.observation) for each in calls):
                yield Sample(context, calls)

    def label(self, index: TurnIndex, examples: Sequence[Example], taught: Collection[str], rng: Random) -> Labels:
        """Labels pages like the examples'. The teacher reads only the lessons of the tasks that hold a `taught` turn.

        A page is left out where it takes the meaning of its task to tell whether a lesson applies.
        """
        sources = {index.episode_ids[each] for each in taught}
        labels = Labels(held=[item for each in _other_tasks(examples, rng) for item in self._hold(each)])
        spared = {*index.withdrawn, *(each.id for each in index.entries if each.is_correction or each.is_held_out)}
        for turn_id in islice(_like_turns(index, examples, spared), STORED_PAGES):
            turn, context = index.store.turn_in_context(turn_id, index.screenshots)
            site, profile = site_of(context.observation.url) or "", index.episodes[turn.episode_id].profile
            lessons = index.store.lessons.on(site, profile)
            if advice := advice_for(lessons, context, lambda _, others: [False] * len(others)):
                if not sources.issuperset(each.lesson.episode_id for each in advice):
                    continue
                labels.targets += self._teach(context, advice)
            elif not advice_for(lessons, context, lambda _, others: [True] * len(others)):
                labels.held += self._hold(context)
            else:
                continue
            labels.turn_ids.append(turn_id)
        return labels
