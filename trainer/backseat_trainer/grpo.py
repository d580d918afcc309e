"""OpenWebRL's multi-turn GRPO (arXiv 2606.02031). `backseat practice` collects the groups.

    A_i = (R_i - mean(R)) / (std(R) + 1e-6)        over a group's episodes
    L_t = max(-A_i r_t, -A_i clip(r_t, 0.8, 1.28))  for each token of each turn of episode i

As in the paper, there are two passes and no KL term. We depart from it in three ways: a turn may add a step reward to
its advantage, each step replays one supervised sample, and the result serves only if it passes the gate.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from random import Random

import torch

from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.encode import Encoded
from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import prepare
from backseat_shared.prompt.context import Prompt
from backseat_shared.store.store import Store
from backseat_shared.tables import Group, Turn
from backseat_trainer.data.samples import Preparer, Sample
from backseat_trainer.engine.batch import Batch, PolicyGradientItem, as_sampled
from backseat_trainer.engine.fit import constant, fit, shuffled_chunks
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.objectives.group import group_advantages

LEARNING_RATE = 3e-4
PASSES = 2
TURNS_PER_STEP = 4


def turn_advantages(store: Store, group: Group) -> Iterator[tuple[Turn, float]]:
    """Yields each sampled turn with its episode's advantage plus its own step reward, unless that sum is 0."""
    advantages_G = group_advantages(torch.tensor([*group.rewards.values()], dtype=torch.float32))
    for episode_id, advantage in zip(group.rewards, advantages_G.tolist(), strict=True):
        for turn in store.turns(episode_id):
            if turn.token_ids and (total := advantage + group.step_rewards.get(turn.id, 0.0)):
                yield turn, total


def _screenshots(turn: Turn) -> list[str]:
    """Returns the ids of the screenshots in a turn's prompt, oldest first."""
    return [part["screenshot"] for message in turn.messages for part in message["content"] if part["type"] == "image"]


def distinct_turns(store: Store, groups: Sequence[Group]) -> list[tuple[Turn, float]]:
    """Returns the turns to train on, with their advantages. The mean loss over these is that over all the turns.

    A group's episodes begin alike and often reply alike. The loss is linear in advantages of one sign, so the first of
    such turns stands for all, with their sum.
    """
    alike: dict[str, list[tuple[Turn, float]]] = {}
    for group in groups:
        for turn, advantage in turn_advantages(store, group):
            conditions = [turn.prompt_token_ids, _screenshots(turn), turn.grammar, turn.temperature, turn.adapter]
            alike.setdefault(repr([*conditions, turn.token_ids, advantage > 0]), []).append((turn, advantage))
    count = sum(map(len, alike.values()))
    return [(same[0][0], sum(advantage for _, advantage in same) * len(alike) / count) for same in alike.values()]


def _items_of(
    model: LocalModel, store: Store, turns: Iterable[tuple[Turn, float]], pause: Callable[[], None]
) -> Iterator[PolicyGradientItem]:
    """Prepares each turn under the stored tokens, pictures, grammar and temperature that it was sampled with."""
    for turn, advantage in turns:
        pause()
        pictures = [*map(store.screenshots.get, _screenshots(turn))]
        if None in pictures:  # deleted since
            continue
        prompt = Prompt("", pictures[-1] if pictures else None, (), [*filter(None, pictures[:-1])])
        try:
            prepared = prepare(model, Encoded(prompt, turn.prompt_token_ids, turn.grammar or ""), turn.token_ids)
        except OutsideGrammar:  # its sampler kept to the grammar less strictly
            continue
        yield as_sampled(prepared, turn, advantage)


def policy_gradient_items(
    model: LocalModel, store: Store, groups: Sequence[Group], pause: Callable[[], None]
) -> list[PolicyGradientItem]:
    return [*_items_of(model, store, distinct_turns(store, groups), pause)]


def train(
    model: LocalModel,
    prepare_sample: Preparer,
    turns: Sequence[PolicyGradientItem],
    replay: Iterator[Sample],
    rng: Random,
    pause: Callable[[], None],
) -> list[float]:
    """Runs the GRPO passes on the adapter in place, and returns the losses. Each step replays one older sample."""
    batches = (
        Batch([(each, None) for each in chunk], prepare_sample.usable([*islice(replay, 1)]))
        for chunk in shuffled_chunks(turns, TURNS_PER_STEP, PASSES, rng)
    )
    return fit(Optimiser(model, pause=pause), batches, constant(LEARNING_RATE))
