"""Runs OpenClaw-RL's online update for an agent that uses the chat endpoint."""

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
"""The gate's shipped eval set, never trained on. An adapter that makes it much less likely has lost its language."""


class ChatTrainer(Trainer):
    @cached_property
    def _plain_talk(self) -> list[Prepared]:
        model = self._model
        prepared = []
        for question, answer in PLAIN_TALK.items():
            prompt = encode_conversation(model, [said("user", question)], [], "start: /(?s:.*)/")
            prepared.append(prepare(model, prompt, encode_text(model, model.family.text_lead + answer)))
        return prepared

    def _rewarded_replies(self, index: TurnIndex, entries: Sequence[Entry], most: int) -> list[Prepared]:
        """Prepares the newest rewarded replies since the last remark. Earlier ones may be what the user now rejects."""
        remarked = max((each.created_at for each in index.entries if each.is_correction), default=None)
        since = (each for each in reversed(entries) if remarked is None or each.created_at > remarked)
        found = []
        for entry in islice((each for each in since if (index.merit(each.turn_id).reward or 0) > 0), most):
            self._pause()
            with contextlib.suppress(OutsideGrammar):
                found.append(ChatTurn(self._model, self._store, entry.turn_id).own())
        return found

    def _build_items(
        self, schedule: Schedule, entry: Entry, rng: Random
    ) -> tuple[list[Prepared | OnPolicyItem], list[Prepared]]:
        """Returns one turn's training items, and those of its replies that the gate expects to become likelier."""
        reply, method = ChatTurn(self._model, self._store, entry.turn_id), self._method
        signals = schedule.experience.merit(entry.turn_id)
        reward, hints = signals.reward or 0, signals.hints
        advantage = schedule.experience.advantage(entry.turn_id, reply.turn.episode_id) if method.evaluative else 0
        items: list[Prepared | OnPolicyItem] = []
        right = []
        with contextlib.suppress(OutsideGrammar):
            if method.shown and (target := reply.retold(hints)):
                items, right = [target], [target]
            if entry.sampled_by and entry.sampled_by[0] in schedule.ancestry.recent:
                own = reply.own()
                graded = reply.graded(own, advantage) if advantage else None
                directed = reply.directed(own, hints, method, rng) if hints and method.directive else None
                if graded or directed:
                    items.append((graded, directed))
                if advantage > 0 and not hints:
                    right.append(own)
                    # The clip limits an update's gain, so a rewarded reply of no failed session is an SFT target too.
                    if method.shown and advantage >= reward > 0:
                        items.append(own)
        return items, right

    def _plan(self, schedule: Schedule, rng: Random) -> PlannedUpdate:
        items: list[Prepared | OnPolicyItem] = []
        right, used = list[Prepared](), list[str]()
        for entry in schedule.new:
            self._pause()
            its_items, its_right = self._build_items(schedule, entry, rng)
            items += its_items
            right += its_right
            if its_items:
                used += dict.fromkeys([entry.turn_id, entry.id])
        index = schedule.experience
        held_out = self._rewarded_replies(index, [each for each in index.entries if each.is_held_out], HELD_OUT_IN_EXAM)
        eval_set = EvalSet(right[:NEW_IN_EXAM], self._plain_talk, held_out, per_token=True)
        replayed = self._rewarded_replies(index, schedule.older, REPLAYED)
        return PlannedUpdate(used, eval_set, partial(self._train, items, replayed, rng))

    def _train(
        self, items: Sequence[Prepared | OnPolicyItem], replayed: Sequence[Prepared], rng: Random, caution: float
    ) -> list[float]:
        passes, replay = max(PASSES, ceil(FEWEST_STEPS / ceil(len(items) / PER_STEP))), cycle(replayed)
        batches = (Batch(chunk, [*islice(replay, 1)]) for chunk in shuffled_chunks(items, PER_STEP, passes, rng))
        optimiser = Optimiser(self._model, method=self._method, pause=self._pause)
        return fit(optimiser, batches, constant(LEARNING_RATE * caution))
