"""The trainer of one agent that chats."""

import contextlib
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import cycle, islice
from math import ceil
from random import Random

from backseat_shared.model.constraint import OutsideGrammar
from backseat_shared.model.conversation import encode_conversation
from backseat_shared.model.encode import encode_text
from backseat_shared.model.score import Prepared, prepare
from backseat_shared.prompt.conversation import said
from backseat_trainer.data.index import Entry, TurnIndex
from backseat_trainer.engine.batch import Batch, OnPolicyItem
from backseat_trainer.engine.fit import constant, fit, shuffled_chunks
from backseat_trainer.engine.gate import EvalSet
from backseat_trainer.engine.optimiser import Optimiser
from backseat_trainer.online.chat_turns import ChatTurn
from backseat_trainer.service.schedule import Schedule
from backseat_trainer.service.trainer import PlannedUpdate, Trainer

LEARNING_RATE = 3e-4
PASSES, PER_STEP, FEWEST_STEPS = 2, 4, 8
NEW_IN_EXAM, HELD_OUT_IN_EXAM, REPLAYED = 24, 6, 4
PLAIN_TALK = {
    "Why do we have seasons?": "The Earth's axis is tilted, so each half gets more sunlight for a part of the year.",
    "How do I boil an egg?": "Put the egg in boiling water for about eight minutes, and then cool it in cold water.",
    "What does a compiler do?": "A compiler translates source code into machine code that a computer can run.",
    "What is the capital of Japan?": "The capital of Japan is Tokyo, which is also its largest city.",
    "Translate 'thank you' into French.": "In French, 'thank you' is 'merci'.",
    "How many minutes are in two hours?": "There are 60 minutes in an hour, so there are 120 minutes in two hours.",
}
"""Never trained on. An adapter under which these become much less likely has lost its language."""


class ChatTrainer(Trainer):
    @cached_property
    def _plain_talk(self) -> list[Prepared]:
        model = self._model
        return [
            prepare(
                model,
                encode_conversation(model, [said("user", question)], [], "start: /(?s:.*)/"),
                encode_text(model, model.family.text_lead + answer),
            )
            for question, answer in PLAIN_TALK.items()
        ]

    def _good(self, experience: TurnIndex, entries: Sequence[Entry], most: int) -> list[Prepared]:
        """The newest replies that did well. Those from before a remark may be just what the user no longer wants."""
        remarked = max((each.created_at for each in experience.entries if each.is_correction), default=None)
        since = (each for each in reversed(entries) if remarked is None or each.created_at > remarked)
        found = []
        for entry in islice((each for each in since if (experience.merit(each.turn_id).reward or 0) > 0), most):
            self._pause()
            with contextlib.suppress(OutsideGrammar):
                found.append(ChatTurn(self._model, self._store, entry.turn_id).own())
        return found

    def _items(
        self, agenda: Schedule, entry: Entry, rng: Random
    ) -> tuple[list[Prepared | OnPolicyItem], list[Prepared]]:
        """What is trained on of one turn, and which of that ought to become likelier."""
        reply, method = ChatTurn(self._model, self._store, entry.turn_id), self._method
        merit = agenda.experience.merit(entry.turn_id)
        advantage = agenda.experience.advantage(entry.turn_id, reply.turn.episode_id) if method.evaluative else 0
        items: list[Prepared | OnPolicyItem] = []
        right = []
        with contextlib.suppress(OutsideGrammar):
            if method.shown and (target := reply.retold(merit.hints)):
                items, right = [target], [target]
            if entry.sampled_by and entry.sampled_by[0] in agenda.ancestry.recent:
                own = reply.own()
                graded = reply.graded(own, advantage) if advantage else None
                directed = reply.directed(own, merit.hints, method, rng) if merit.hints and method.directive else None
                items += [(graded, directed)] if graded or directed else []
                right += [own] if advantage > 0 and not merit.hints else []
                # The clip lets a reply gain little in one update. One that worked, in no failed session, is an example.
                items += [own] if method.shown and advantage >= (merit.reward or 0) > 0 and not merit.hints else []
        return items, right

    def _plan(self, agenda: Schedule, rng: Random) -> PlannedUpdate:
        items: list[Prepared | OnPolicyItem] = []
        right, used = list[Prepared](), list[str]()
        for entry in agenda.new:
            self._pause()
            its_items, its_right = self._items(agenda, entry, rng)
            items += its_items
            right += its_right
            used += dict.fromkeys([entry.turn_id, entry.id]) if its_items else []
        experience = agenda.experience
        held_out = self._good(experience, [each for each in experience.entries if each.is_held_out], HELD_OUT_IN_EXAM)
        exam = EvalSet(right[:NEW_IN_EXAM], self._plain_talk, held_out, per_token=True)
        return PlannedUpdate(
            used, exam, partial(self._train, items, self._good(experience, agenda.older, REPLAYED), rng)
        )

    def _train(
        self, items: Sequence[Prepared | OnPolicyItem], replayed: Sequence[Prepared], rng: Random, caution: float
    ) -> list[float]:
        passes, replay = max(PASSES, ceil(FEWEST_STEPS / ceil(len(items) / PER_STEP))), cycle(replayed)
        batches = (Batch(chunk, [*islice(replay, 1)]) for chunk in shuffled_chunks(items, PER_STEP, passes, rng))
        optimiser = Optimiser(self._model, method=self._method, pause=self._pause)
        return fit(optimiser, batches, constant(LEARNING_RATE * caution))
