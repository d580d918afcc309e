"""The next likeliest replies after the greedy one, by best-first search.

Each departs from an earlier one in one token, and goes on greedily. Sampling would not do: a model that is sure and
wrong gives the same reply at any usable temperature.
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace

from backseat_backend.chores import together
from backseat_backend.policy.sampler import Sampler
from backseat_shared.model.encode import Encoded
from backseat_shared.model.load import Weights
from backseat_shared.model.sample import Alternatives, Manner, Sampled

ALTERNATIVES, MOST, AT_ONCE = 8, 24, 3


@dataclass(frozen=True)
class _Beginning:
    token_ids: list[int]
    logprobs: list[float]


async def greedy_and_runners_up(
    sampler: Sampler, weights: Weights, encode: Callable[[], Encoded], most_tokens: int
) -> AsyncIterator[tuple[Encoded, Sampled]]:
    """Yields the greedy reply, and then others, the likeliest beginning first. They are decoded as they are needed."""
    waiting: list[_Beginning] = []

    async def finish(beginning: _Beginning, encode: Callable[[], Encoded]) -> tuple[Encoded, Sampled]:
        seen, start = list[Alternatives](), len(beginning.token_ids)

        def note(_token: int, _logprob: float, alternatives: Alternatives) -> bool:
            seen.append(alternatives)
            return False

        manner = Manner(most_tokens, alternatives=ALTERNATIVES, stops_at=note)
        encoded, own = await sampler.sample(weights, encode, 0, manner, beginning=beginning.token_ids)
        own = replace(own, logprobs=[*beginning.logprobs, *own.logprobs[start:]])
        waiting.extend(
            _Beginning([*own.token_ids[:at], token], [*own.logprobs[:at], logprob])
            for at, alternatives in enumerate(seen[start:], start)
            for token, logprob in alternatives
            if token != own.token_ids[at]
        )
        return encoded, own

    encoded, greedy = await finish(_Beginning([], []), encode)
    yield encoded, greedy
    for _ in range(MOST // AT_ONCE):
        waiting.sort(key=lambda each: -sum(each.logprobs))
        likeliest, waiting[:AT_ONCE] = waiting[:AT_ONCE], []
        found = await together([finish(each, lambda: encoded) for each in likeliest])
        for each in sorted(found, key=lambda pair: -sum(pair[1].logprobs)):
            yield each
