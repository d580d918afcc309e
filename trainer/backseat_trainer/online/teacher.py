"""The teacher of OpenClaw-RL's on-policy distillation: the update's parent adapter, reading a prompt with a hint.

It serves every agent. `browser_turns.py` and `chat_turns.py` build the prompts, and sample its own reply.
`grade` makes the evaluative item of the same reply.

We depart from the paper in one way. Distillation cannot teach a token outside the student's top K, so the teacher's
own reply also becomes a supervised target, if its gain, log p(reply | hint) - log p(reply), is large enough.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import torch

from backseat_shared.model.load import LocalModel
from backseat_shared.model.score import Prepared, chosen_in, distributions
from backseat_shared.tables import Turn
from backseat_trainer.engine.batch import DistillationItem, PolicyGradientItem, as_sampled
from backseat_trainer.objectives.directive import direction, select_hint
from backseat_trainer.objectives.hybrid import Method

LEAST_GAIN = 0.1
"""In nats. A hint that makes its own reply no likelier than this has told the teacher nothing."""


@torch.no_grad()
def is_due_to_hint(model: LocalModel, hinted: Prepared, plain: Prepared) -> bool:
    """Tells whether a reply is likelier under the prompt with the hint than under the one without."""
    hinted_CV, plain_CV = distributions(model, [hinted, plain])
    return (chosen_in(hinted_CV, hinted).sum() - chosen_in(plain_CV, plain).sum()).item() > LEAST_GAIN


@torch.no_grad()
def distil(
    model: LocalModel, own: Prepared, hinted: Sequence[Prepared], method: Method, rng: Random
) -> DistillationItem:
    """Selects a hint, and returns where its teacher would move the student. All arguments hold the same reply."""
    old_CV, *teachers = distributions(model, [own, *hinted])
    best = select_hint(old_CV, torch.stack(teachers)) if method.selects_hints else rng.randrange(len(teachers))
    return DistillationItem(own, direction(old_CV, teachers[best], clip=method.difference_clip))


def grade(
    model: LocalModel, own: Prepared, turn: Turn, advantage: float, blame_from: int | None = None
) -> PolicyGradientItem:
    """Gives the advantage to a reply's tokens, or only to those from the index `blame_from` on.

    Without that index, the token that ends the reply is never blamed: the model would learn to run on.
    """
    item = as_sampled(own, turn, advantage)
    if blame_from is None:
        counted_C = (own.chosen_C != model.grammar_tokenizer.eos_token) | (advantage > 0)
    else:
        counted_C = own.positions_C - (len(turn.prompt_token_ids) - 1) >= blame_from
    return replace(item, advantages_C=item.advantages_C * counted_C.to(model.device))
