"""DAgger (arXiv 1011.0686): the half-trained model drives in generated sites, and the expert labels its states."""

import asyncio
from collections.abc import Iterable

from backseat_backend.policy.base import Reply
from backseat_shared.model.encode import encode
from backseat_shared.model.load import LocalModel
from backseat_shared.model.sample import greedy_calls
from backseat_shared.prompt.context import Context
from backseat_shared.settings import Settings
from scripts.starter.generated.episodes import visit_generated
from scripts.starter.judging import is_right
from scripts.starter.visits import Visit

SEEDS = range(1000, 1070)


async def visit_own_states(model: LocalModel, seeds: Iterable[int] = SEEDS) -> list[Visit]:
    """Returns the states in which the model went wrong, and those that it came to afterwards."""
    replies: dict[int, Reply] = {}

    def reply_to(context: Context) -> Reply:
        return Reply(greedy_calls(model, encode(model, context, Settings().prompt_tokens))[0])

    async def respond(context: Context) -> Reply:
        replies[id(context)] = await asyncio.to_thread(reply_to, context)
        return replies[id(context)]

    kept, has_strayed = [], False
    for visit in await visit_generated(seeds, model=respond):
        reply = replies.get(id(visit.context))
        is_wrong = reply is not None and not is_right(reply.calls, visit.calls, visit.context.observation)
        has_strayed = is_wrong or (has_strayed and bool(visit.context.history))
        kept += [visit] if has_strayed else []
    return kept
