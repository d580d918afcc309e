"""Builds a chat turn's prompts, with a hint and without, for the teacher and the evaluative term."""

from collections.abc import Sequence
from random import Random

from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.conversation import encode_conversation
from backseat_shared.model.encode import Encoded
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import Manner, sample
from backseat_shared.model.score import Prepared, prepare
from backseat_shared.prompt.conversation import pictures_in, with_hint
from backseat_shared.store.store import Store
from backseat_shared.tables import Turn
from backseat_trainer.engine.batch import DistillationItem, PolicyGradientItem
from backseat_trainer.objectives.hybrid import Method
from backseat_trainer.online.teacher import distil, grade, is_due_to_hint

TRAINED_TOKENS = 256
"""How many of a reply's first tokens are trained on. Each takes a row of logits as long as the vocabulary."""


class ChatTurn:
    """One stored chat turn. Its methods raise `OutsideGrammar` if it cannot be encoded as it was, or held no choice."""

    def __init__(self, model: LocalModel, store: Store, turn_id: str) -> None:
        with store.session() as session:
            self.turn = session.get_one(Turn, turn_id)
        self._model, self._pictures = model, [*map(store.screenshots.get, pictures_in(self.turn.messages))]

    def _encode(self, hint: str | None = None) -> Encoded:
        pictures, messages = [*filter(None, self._pictures)], self.turn.messages
        if len(pictures) < len(self._pictures) or (pictures and not self._model.family.vision_name):
            raise OutsideGrammar("a picture is gone, or cannot be shown")
        messages = with_hint(messages, hint) if hint else messages
        return encode_conversation(self._model, messages, pictures, self.turn.grammar or "")

    def own(self) -> Prepared:
        """Prepares the sampled reply under the prompt that it was sampled with."""
        if (encoded := self._encode()).token_ids != self.turn.prompt_token_ids:
            raise OutsideGrammar("another model read it")
        return prepare(self._model, encoded, self.turn.token_ids[:TRAINED_TOKENS])

    def graded(self, own: Prepared, advantage: float) -> PolicyGradientItem:
        return grade(self._model, own, self.turn, advantage)

    def directed(self, own: Prepared, hints: Sequence[str], method: Method, rng: Random) -> DistillationItem:
        hinted = [prepare(self._model, self._encode(each), self.turn.token_ids[:TRAINED_TOKENS]) for each in hints]
        return distil(self._model, own, hinted, method, rng)

    def retold(self, hints: Sequence[str]) -> Prepared | None:
        """Returns the teacher's own reply as a target on the plain prompt, if it is new and due to a hint."""
        model = self._model
        for hinted in map(self._encode, hints):
            reply_ids = sample(model, hinted, 0, manner=Manner(TRAINED_TOKENS)).token_ids
            if reply_ids == self.turn.token_ids[:TRAINED_TOKENS]:
                continue
            target = prepare(model, self._encode(), reply_ids)
            if is_due_to_hint(model, prepare(model, hinted, reply_ids), target):
                return target
        return None
