"""The policy that samples from the local model."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from math import exp
from typing import Any

from backseat_backend.policy._dead_ends import DeadEnds
from backseat_backend.policy.base import Reply, Respond, stored_message, stored_messages
from backseat_backend.policy.rejections import Rejections, is_worth_a_guess
from backseat_backend.policy.runners_up import greedy_and_runners_up
from backseat_backend.policy.sampler import Sampler
from backseat_shared.lessons.dictation import dictated_in
from backseat_shared.model.encode import Encoded, encode
from backseat_shared.model.load import LocalModel, Weights
from backseat_shared.model.prefix_cache import shared_length
from backseat_shared.model.sample import Sampled
from backseat_shared.prompt.choosing.confidence import CALIBRATION_FILE, Calibration
from backseat_shared.prompt.choosing.grammar import NO_DICTATION, Dictation
from backseat_shared.prompt.compact import MalformedReply
from backseat_shared.prompt.context import Context, Step
from backseat_shared.prompt.forms import COMPACT, Form
from backseat_shared.prompt.replies import part_thinking, read_reply
from backseat_shared.settings import Settings
from backseat_shared.store.adapters import Published, serving_adapter, starter
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor


def _calibration_of(model: LocalModel) -> Calibration | None:
    shipped = starter(model.revision) if model.foundation else None
    return Calibration.model_validate_json((shipped.folder / CALIBRATION_FILE).read_bytes()) if shipped else None


class LocalPolicy:
    actor, is_small, remote = Actor.POLICY, True, False

    def __init__(self, model: LocalModel, store: Store, settings: Settings) -> None:
        self.name, self.sampler = model.name, Sampler(model)
        self._model, self._store, self._settings = model, store, settings
        self._newest: Weights = {}
        self._calibration = _calibration_of(model)

    async def begin(self) -> Respond:
        return await self.begin_with(serving_adapter(self._store, self._model.revision))

    async def begin_with(self, adapter: Published | None, heat: float = 0.0) -> Respond:
        """Starts an episode with this adapter, or with the base model. `heat` is added to the temperature."""
        weights = self._model.read_adapter(adapter.folder if adapter else None)
        if not self._newest or not all(each.equal(self._newest[name]) for name, each in weights.items()):
            self._newest = weights  # otherwise this episode shares the sampler's work with the last
        version = adapter.version if adapter else None
        return partial(self._respond, version, self._newest, self._settings.temperature + heat)

    def _is_sure(self, reply: Reply, sampled: Sampled) -> bool | None:
        """Judges a greedy reply. Above a temperature of 0 the log-probabilities are not those that were calibrated."""
        if self._calibration is None or reply.record["temperature"]:
            return None
        least = self._settings.least_confidence
        confidence = self._calibration.confidence(reply.calls, sum(sampled.logprobs))
        return bool(reply.calls) and confidence >= (self._calibration.threshold if least is None else least)

    def _encode(self, context: Context, dictation: Dictation = NO_DICTATION) -> Encoded:
        return encode(self._model, context, self._settings.prompt_tokens, dictation=dictation)

    async def _likeliest_first(
        self, version: str | None, weights: Weights, context: Context
    ) -> AsyncIterator[tuple[Reply, Sampled]]:
        form, encode = self._model.form, partial(self._encode, context)
        async for encoded, sampled in greedy_and_runners_up(self.sampler, weights, encode, int(form.most_tokens)):
            yield reply_of(encoded, sampled, version, 0.0, form), sampled

    async def _out_of_loop(self, version: str | None, weights: Weights, context: Context, greedy: Reply) -> Reply:
        """Returns a runner-up in place of a step that has only led back from here. Neither is sure."""
        dead_ends = DeadEnds(context)
        if (penalty := dead_ends.penalty(greedy.calls)) == 1:
            return greedy
        async for reply, sampled in self._likeliest_first(version, weights, context):
            if reply.calls and is_worth_a_guess(reply.calls[0]) and dead_ends.penalty(reply.calls) == 1:
                is_better = exp(sum(sampled.logprobs) - sum(greedy.record["logprobs"])) > penalty
                return replace(reply if is_better else greedy, is_sure=False)
        return replace(greedy, is_sure=False)

    async def _instead(self, version: str | None, weights: Weights, context: Context, rejected: Rejections) -> Reply:
        """Returns the likeliest step that the user has not rejected."""
        replies: list[Reply] = []
        async for reply, sampled in self._likeliest_first(version, weights, context):
            replies.append(reply)
            calls = rejected.left_of(reply.calls)
            if calls and (len(replies) == 1 or is_worth_a_guess(calls[0])):
                reply = replace(reply, is_sure=self._is_sure(reply, sampled))
                return reply if calls == reply.calls else reply.with_calls(calls)
        return replace(replies[0], is_sure=False if self._calibration else None)

    async def _respond(self, version: str | None, weights: Weights, temperature: float, context: Context) -> Reply:
        if (rejected := Rejections(context)) and not temperature and not self._model.form.is_conversation:
            return await self._instead(version, weights, context, rejected)
        sample = partial(self._sample, version, weights, temperature, context)
        dictation = await asyncio.to_thread(dictated_in, context) if self._model.foundation else NO_DICTATION
        if dictation and not dictation.is_plain:  # a doubtful reading is only better than the same proposal again
            reply, turned_down = await sample(NO_DICTATION), (each for each in context.history if each.is_turned_down)
            if all(reply.calls != each.calls for each in turned_down):
                return reply
        reply = await sample(dictation)
        if dictation or temperature or not self._calibration:  # only a model that can be unsure may guess
            return reply
        return await self._out_of_loop(version, weights, context, reply)

    async def _sample(
        self, version: str | None, weights: Weights, temperature: float, context: Context, dictation: Dictation
    ) -> Reply:
        encoded, sampled = await self.sampler.sample(weights, partial(self._encode, context, dictation), temperature)
        reply = reply_of(encoded, sampled, version, temperature, self._model.form)
        # The pages model's prompt begins with the next page, so none of it is known yet.
        if reply.calls and reply.calls[-1].name != "done" and not encoded.form:
            self.sampler.look_ahead(weights, partial(self._next_prefix, context, reply))
        # The calibration does not hold under a narrowed grammar, and the remark may have been misread.
        return replace(reply, is_sure=False if dictation else self._is_sure(reply, sampled))

    def _next_prefix(self, context: Context, reply: Reply) -> list[int]:
        """Returns the prefix of the next prompt's tokens that does not depend on the calls' results."""
        made = Step(reply.calls, observation=context.observation, rationale=reply.rationale)
        steps = (replace(made, feedback=[feedback] * len(reply.calls)) for feedback in ("a", "b"))
        one, other = (self._encode(replace(context, history=[*context.history, step])).token_ids for step in steps)
        picture = getattr(self._model.network.config, "image_token_id", None)
        return [*takewhile(lambda token: token != picture, one[: shared_length(one, other)])]


def reply_of(
    encoded: Encoded, sampled: Sampled, adapter: str | None, temperature: float, form: Form = COMPACT
) -> Reply:
    record: dict[str, Any] = {
        "messages": stored_messages(encoded.prompt.messages) or [stored_message(encoded.prompt)],
        "reply": sampled.text,
        "adapter": adapter,
        "grammar": encoded.grammar,
        "temperature": temperature,
        "prompt_token_ids": encoded.token_ids,
        "token_ids": sampled.token_ids,
        "logprobs": sampled.logprobs,
    }
    rationale = part_thinking(sampled.text) if form.is_conversation else None
    if not sampled.finished:
        return Reply([], "the reply was too long", record, rationale=rationale)
    try:
        if not form.is_conversation:
            return Reply((encoded.form or form).parse(sampled.text), None, record)
        calls, rationale = read_reply(sampled.text)
        return Reply(calls, None, record, rationale=rationale)
    except MalformedReply as error:
        return Reply([], str(error), record, rationale=rationale)
