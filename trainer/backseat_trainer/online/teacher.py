"""The teacher: the adapter in use, reading a turn's prompt with a hint added. The student reads it with none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random

import torch

from backseat_shared.lessons.grounding import same_slot
from backseat_shared.model.constraint import OutsideGrammar, spell
from backseat_shared.model.encode import Encoded, encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import sample as generate
from backseat_shared.model.score import Prepared, distributions, prepare, prepare_shown, score
from backseat_shared.prompt.compact import MalformedReply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.steps import is_secret
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.tables import Turn
from backseat_trainer.data.examples import Attempt, Example
from backseat_trainer.data.samples import Sample
from backseat_trainer.objectives.credit import first_difference
from backseat_trainer.objectives.directive import Direction, direction, select_hint
from backseat_trainer.objectives.hybrid import Method

LEAST_GAIN = 0.1
"""In nats. A hint that makes its own reply no likelier than this has told the teacher nothing."""


@dataclass(frozen=True)
class Graded:
    """A sampled reply under the very prompt, grammar and temperature that it was sampled with."""

    prepared: Prepared
    temperature: float
    old_logprobs_C: torch.Tensor
    advantages_C: torch.Tensor


@dataclass(frozen=True)
class Directed:
    """A sampled reply under the prompt without lessons, and where the teacher would move it."""

    prepared: Prepared
    towards: Direction


def as_sampled(prepared: Prepared, turn: Turn, advantage: float) -> Graded:
    """`prepared` is of the turn's own tokens."""
    device = prepared.hidden_TD.device
    old_C = torch.tensor(turn.logprobs)[prepared.positions_C - (len(turn.prompt_token_ids) - 1)].to(device)
    return Graded(prepared, turn.temperature or 0.0, old_C, torch.full_like(old_C, advantage))


@torch.no_grad()
def directed_by(model: LocalModel, own: Prepared, hinted: Sequence[Prepared], method: Method, rng: Random) -> Directed:
    """All are of the same reply."""
    old_CV, *teachers = distributions(model, [own, *hinted])
    best = select_hint(old_CV, torch.stack(teachers)) if method.selects_hints else rng.randrange(len(teachers))
    return Directed(own, direction(old_CV, teachers[best], clip=method.difference_clip))


def _is_sound(calls: Sequence[Call], context: Context) -> bool:
    """It decides nothing twice, and types no secret."""
    page = context.observation
    twice = any(same_slot(one, other, page) for one, other in combinations(calls, 2))
    return not twice and not any(is_secret(call, page) for call in calls)


class Teacher:
    def __init__(self, model: LocalModel, prompt_tokens: int) -> None:
        self._model, self._prompt_tokens = model, prompt_tokens

    def _encoded(self, context: Context, hints: Sequence[Hint], calls: Sequence[Call]) -> Encoded:
        names = {name for name in map(target_of, calls) if name}
        return encode(self._model, replace(context, hints=hints), self._prompt_tokens, names)

    @torch.no_grad()
    def _gain(self, context: Context, hint: Hint, calls: Sequence[Call]) -> float:
        """The reply's log-probability with the hint, less without."""
        totals = []
        for hints in ([hint], []):
            encoded = self._encoded(context, hints, calls)
            reply_ids = spell(self._model, encoded.grammar, self._model.form.format(calls))
            totals.append(score(self._model, prepare_shown(self._model, encoded, reply_ids)).sum().item())
        return totals[0] - totals[1]

    def answered(self, example: Example) -> Example:
        """Where nobody showed the right reply, the teacher's own serves, if it is valid, new, and due to the hint.

        Distillation alone cannot teach a token that is outside the student's top K.
        """
        for hint in example.hints if example.target is None else ():
            sampled = generate(self._model, self._encoded(example.context, [hint], ()), temperature=0)
            try:
                calls = self._model.form.parse(sampled.text)
                is_new = sampled.finished and calls not in example.wrong and _is_sound(calls, example.context)
                if is_new and self._gain(example.context, hint, calls) > LEAST_GAIN:
                    return replace(example, target=Sample(example.context, calls))
            except (MalformedReply, OutsideGrammar):
                continue
        return example

    def graded(self, attempt: Attempt, right: Sequence[Call] = ()) -> Graded:
        """Where the `right` calls are known, blame begins at the first token that differs from them."""
        turn, context = attempt.turn, attempt.context
        shown = encode(self._model, replace(context, hints=turn.hints), self._prompt_tokens)
        if (shown.token_ids, shown.grammar) != (turn.prompt_token_ids, turn.grammar):
            raise OutsideGrammar("the prompt was built with other settings")
        prepared = prepare(self._model, shown, turn.token_ids)
        indexes_C = prepared.positions_C - (len(shown.token_ids) - 1)
        start = 0
        if right and attempt.advantage < 0:
            grammar = self._encoded(context, turn.hints, right).grammar
            start = first_difference(turn.token_ids, spell(self._model, grammar, self._model.form.format(right)))
        counted_C = indexes_C >= start
        if attempt.advantage < 0 and not right:  # blamed for ending, a model learns to repeat its wrong call
            counted_C &= prepared.chosen_C != self._model.grammar_tokenizer.eos_token
        graded = as_sampled(prepared, turn, attempt.advantage)
        return replace(graded, advantages_C=graded.advantages_C * counted_C.to(self._model.device))

    @torch.no_grad()
    def directed(self, attempt: Attempt, hints: Sequence[Hint], method: Method, rng: Random) -> Directed:
        turn = attempt.turn
        student = self._encoded(attempt.context, [], turn.calls)
        prepared = prepare(self._model, student, turn.token_ids)
        hinted = (
            replace(self._encoded(attempt.context, [each], turn.calls), grammar=student.grammar) for each in hints
        )
        teachers = [prepare(self._model, each, turn.token_ids) for each in hinted]
        return directed_by(self._model, prepared, teachers, method, rng)
