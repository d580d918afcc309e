"""Builds a browser turn's prompts, with a hint and without, for the teacher and the evaluative term."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from random import Random
from typing import Any

from backseat_shared.lessons.dictation import dictated
from backseat_shared.lessons.grounding import same_slot
from backseat_shared.model.constraint import OutsideGrammar, spell_calls
from backseat_shared.model.encode import Encoded, encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.prefix_cache import PrefixCache
from backseat_shared.model.sample import Manner, Writing, advance, calls_of, greedy_calls
from backseat_shared.model.score import Prepared, prepare, prepare_shown
from backseat_shared.prompt.choosing.grammar import NO_DICTATION
from backseat_shared.prompt.choosing.names import one_line
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.hints import Hint
from backseat_shared.prompt.steps import is_secret
from backseat_shared.protocol.calls import Call, target_of
from backseat_shared.tables import Turn
from backseat_trainer.data._showing import _texts_read_by
from backseat_trainer.data.examples import Attempt, Example
from backseat_trainer.data.samples import Sample
from backseat_trainer.engine.batch import DistillationItem, PolicyGradientItem
from backseat_trainer.objectives.credit import first_difference
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.teacher import distil, grade, is_due_to_hint


def _is_sound(calls: Sequence[Call], context: Context) -> bool:
    """Tells whether a reply sets each control at most once, and types no secret."""
    page = context.observation
    twice = any(same_slot(one, other, page) for one, other in combinations(calls, 2))
    return not twice and not any(is_secret(call, page) for call in calls)


class BrowserTurns:
    def __init__(self, model: LocalModel, prompt_tokens: int) -> None:
        self._model, self._prompt_tokens = model, prompt_tokens

    def _encode(self, context: Context, hints: Sequence[Hint], calls: Sequence[Call]) -> Encoded:
        names = {name for name in map(target_of, calls) if name and not self._model.foundation}  # as `Preparer` does
        return encode(self._model, replace(context, hints=hints), self._prompt_tokens, names)

    def _prepare(self, context: Context, hints: Sequence[Hint], calls: Sequence[Call]) -> Prepared:
        prompt = self._encode(context, hints, calls)
        return prepare_shown(self._model, prompt, spell_calls(self._model, prompt, calls, context.observation))

    def answered(self, example: Example) -> Example:
        """Gives an example with no target the teacher's own reply, if that is valid, new, and due to a hint."""
        model, context = self._model, example.context
        for hint in example.hints if example.target is None else ():
            dictation = dictated(hint.words, example.proposed, context.task, context.observation)
            dictation = dictation if dictation.is_plain else NO_DICTATION
            hinted = encode(model, replace(context, hints=[hint]), self._prompt_tokens, dictation=dictation)
            calls, _ = greedy_calls(model, hinted)
            if not calls or calls in example.wrong or not _is_sound(calls, context):
                continue
            with contextlib.suppress(OutsideGrammar):
                if is_due_to_hint(model, self._prepare(context, [hint], calls), self._prepare(context, [], calls)):
                    return replace(example, target=Sample(context, calls))
        return example

    def _would_memorise(self, example: Example) -> bool:
        """Tells whether the target gives a text that was read off a page, and that its prompt has no room for."""
        if example.target is None or example.routine is None:
            return False
        calls = example.target.calls
        said = [getattr(each, "response" if each.name == "done" else "message", "") for each in calls]
        copied = [text for text in _texts_read_by(example.routine) if any(text in each for each in said)]
        return any(one_line(each) not in self._encode(example.context, [], calls).prompt.text for each in copied)

    def helps(self, hints: Sequence[Hint], right: Sample) -> bool:
        """Tells whether hints make the right reply likelier. A teacher who cannot follow them would only mislead."""
        hinted, plain = (self._prepare(right.context, each, right.calls) for each in (hints, []))
        return is_due_to_hint(self._model, hinted, plain)

    def sampled(self, context: Context, count: int, temperature: float, rng: Random) -> list[Turn]:
        """Samples replies that are never performed. They come as turns, which are not stored."""
        model, prompt, prefills = self._model, self._encode(context, [], ()), PrefixCache(self._model.device.type)
        manners = (Manner(int(model.form.most_tokens), seed=rng.getrandbits(32)) for _ in range(count))
        writings = [Writing(model, prompt, temperature, manner=each) for each in manners]
        while not all(each.is_over for each in writings):
            advance(model, writings, prefills)
        asked: dict[str, Any] = {
            "prompt_token_ids": prompt.token_ids,
            "grammar": prompt.grammar,
            "temperature": temperature,
        }
        return [
            Turn(**asked, calls=calls_of(model, prompt, each), token_ids=each.token_ids, logprobs=each.logprobs)
            for each in (writing.sampled for writing in writings)
        ]

    def graded(self, attempt: Attempt, right: Sequence[Call] = ()) -> PolicyGradientItem:
        """Returns the evaluative item. If the `right` calls are known, blame begins where the reply left them."""
        model, turn, context = self._model, attempt.turn, attempt.context
        prompt = self._encode(context, turn.hints, ())
        if (prompt.token_ids, prompt.grammar) != (turn.prompt_token_ids, turn.grammar):
            raise OutsideGrammar("the prompt was built with other settings")
        blame_from = None
        if right and attempt.advantage < 0:
            shown = spell_calls(model, self._encode(context, turn.hints, right), right, context.observation)
            blame_from = first_difference(turn.token_ids, shown)
        return grade(model, prepare(model, prompt, turn.token_ids), turn, attempt.advantage, blame_from)

    def directed(self, attempt: Attempt, hints: Sequence[Hint], method: Method, rng: Random) -> DistillationItem:
        """Returns the directive item. The student reads the prompt without any lesson."""
        return self.directed_by(attempt.turn, attempt.context, [[each] for each in hints], method, rng)

    def directed_by(
        self, turn: Turn, context: Context, teachings: Sequence[Sequence[Hint]], method: Method, rng: Random
    ) -> DistillationItem:
        """As `directed`, but each teacher may read several hints."""
        model, student = self._model, self._encode(context, [], turn.calls)
        hinted = [replace(self._encode(context, each, turn.calls), grammar=student.grammar) for each in teachings]
        own, *teachers = (prepare(model, each, turn.token_ids) for each in [student, *hinted])
        return distil(model, own, teachers, method, rng)
