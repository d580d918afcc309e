"""One stored turn of a session, made ready for each term of the objective."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import torch

from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.conversation import encode_conversation
from backseat_shared.model.encode import Encoded
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import Manner, sample
from backseat_shared.model.score import Prepared, prepare, score
from backseat_shared.prompt.conversation import pictures_in, with_hint
from backseat_shared.store.store import Store
from backseat_shared.tables import Turn
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.teacher import LEAST_GAIN, Directed, Graded, as_sampled, directed_by

TRAINED_TOKENS = 256
"""Of a reply. Each takes a row as long as the vocabulary."""


class Reply:
    """Its methods raise `OutsideGrammar` for a turn that cannot be read again as it was, or had no choice in it."""

    def __init__(self, model: LocalModel, store: Store, turn_id: str) -> None:
        with store.session() as session:
            self.turn = session.get_one(Turn, turn_id)
        self._model, self._pictures = model, [*map(store.screenshots.get, pictures_in(self.turn.messages))]

    def _encoded(self, hint: str | None = None) -> Encoded:
        pictures, messages = [*filter(None, self._pictures)], self.turn.messages
        if len(pictures) < len(self._pictures) or (pictures and not self._model.family.vision_name):
            raise OutsideGrammar("a picture is gone, or cannot be shown")
        messages = with_hint(messages, hint) if hint else messages
        return encode_conversation(self._model, messages, pictures, self.turn.grammar or "")

    def own(self) -> Prepared:
        if (encoded := self._encoded()).token_ids != self.turn.prompt_token_ids:
            raise OutsideGrammar("another model read it")
        return prepare(self._model, encoded, self.turn.token_ids[:TRAINED_TOKENS])

    def graded(self, own: Prepared, advantage: float) -> Graded:
        """Blamed for ending, a model learns to run on."""
        graded = as_sampled(own, self.turn, advantage)
        counted_C = (own.chosen_C != self._model.grammar_tokenizer.eos_token) | (advantage > 0)
        return replace(graded, advantages_C=graded.advantages_C * counted_C.to(self._model.device))

    def directed(self, own: Prepared, hints: Sequence[str], method: Method, rng: Random) -> Directed:
        hinted = [prepare(self._model, self._encoded(each), self.turn.token_ids[:TRAINED_TOKENS]) for each in hints]
        return directed_by(self._model, own, hinted, method, rng)

    @torch.no_grad()
    def retold(self, hints: Sequence[str]) -> Prepared | None:
        """What the teacher replies with a hint, if that is new and due to the hint, under the prompt without it."""
        model = self._model
        for hinted in map(self._encoded, hints):
            sampled = sample(model, hinted, 0, manner=Manner(TRAINED_TOKENS))
            target = prepare(model, self._encoded(), sampled.token_ids)
            gain = sum(sampled.logprobs) - score(model, target).sum().item()
            if sampled.token_ids != self.turn.token_ids[:TRAINED_TOKENS] and gain > LEAST_GAIN:
                return target
        return None
