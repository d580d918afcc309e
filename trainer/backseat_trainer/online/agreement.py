"""RL on a turn that a routine, an endpoint or the user made. The model is sampled there, and does not act.

Its replies are a GRPO group, whose reward is their agreement with the step that was approved.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch

from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.prompt.hints import Hint
from backseat_shared.protocol.calls import Call
from backseat_shared.tables import Turn
from backseat_trainer.data.examples import Attempt
from backseat_trainer.data.samples import Sample
from backseat_trainer.engine.batch import OnPolicyItem
from backseat_trainer.objectives.group import group_advantages
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.browser_turns import BrowserTurns

GROUP_SIZE, TEMPERATURE = 4, 1.0


def agreement(calls: Sequence[Call], approved: Sequence[Call]) -> float:
    """Returns 1 for the same calls, and otherwise half the share of all their calls that both have."""
    own, wanted = ({each.model_dump_json() for each in reply} for reply in (calls, approved))
    is_same = own == wanted and len(calls) == len(approved) and calls[-1:] == approved[-1:]
    return 1.0 if is_same else len(own & wanted) / len(own | wanted) / 2


@dataclass(frozen=True)
class Tried:
    items: list[OnPolicyItem]
    is_known: bool
    """Whether every reply agreed, so that the turn has nothing to teach."""


def try_unacted(turns: BrowserTurns, target: Sample, method: Method, rng: Random) -> Tried:
    """Samples a group for the target's prompt. The likeliest reply that disagrees is also distilled."""
    replies = turns.sampled(target.context, GROUP_SIZE, TEMPERATURE, rng)
    rewards = [agreement(each.calls, target.calls) for each in replies]
    sums: dict[str, tuple[Turn, float]] = {}
    for reply, advantage in zip(replies, group_advantages(torch.tensor(rewards)).tolist(), strict=True):
        sums[repr(reply.token_ids)] = reply, sums.get(repr(reply.token_ids), (reply, 0.0))[1] + advantage / GROUP_SIZE
    items: list[OnPolicyItem] = []
    for reply, advantage in sums.values() if method.evaluative and len({*rewards}) > 1 else ():
        with contextlib.suppress(OutsideGrammar):
            items.append((turns.graded(Attempt(reply, target.context, advantage * len(sums)), target.calls), None))
    wrong = [reply for reply, reward in zip(replies, rewards, strict=True) if reward < 1]
    if wrong and method.directive:
        likeliest, hints = max(wrong, key=lambda each: sum(each.logprobs)), [Hint(call=each) for each in target.calls]
        with contextlib.suppress(OutsideGrammar):
            if turns.helps(hints, target):
                items.append((None, turns.directed_by(likeliest, target.context, [hints], method, rng)))
    return Tried(items, is_known=not wrong)
