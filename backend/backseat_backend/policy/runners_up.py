"""The next likeliest replies after the greedy one. Each departs from it in one token, and goes on greedily.

Sampling would not do: a model that is sure and wrong gives the same reply at any usable temperature.
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from itertools import accumulate

from backseat_backend.chores import together
from backseat_backend.policy.sampler import Sampler
from backseat_shared.model.encode import Encoded
from backseat_shared.model.load import Weights
from backseat_shared.model.sample import Alternatives, Manner, Sampled

ALTERNATIVES, MOST, AT_ONCE = 8, 15, 3


async def greedy_and_runners_up(
    sampler: Sampler, weights: Weights, encode: Callable[[], Encoded], most_tokens: int
) -> AsyncIterator[tuple[Encoded, Sampled]]:
    """Yields the greedy reply, and then others, the likeliest beginning first. They are decoded as they are needed."""
    seen: list[Alternatives] = []

    def note(_token: int, _logprob: float, alternatives: Alternatives) -> bool:
        seen.append(alternatives)
        return False

    manner = Manner(most_tokens, alternatives=ALTERNATIVES, stops_at=note)
    encoded, greedy = await sampler.sample(weights, encode, 0, manner)
    yield encoded, greedy

    async def fork(at: int, token: int, logprob: float) -> Sampled:
        _, own = await sampler.sample(weights, lambda: encoded, 0, beginning=[*greedy.token_ids[:at], token])
        return replace(own, logprobs=[*greedy.logprobs[:at], logprob, *own.logprobs[at + 1 :]])

    before = [*accumulate(greedy.logprobs, initial=0.0)]
    forks = [(at, *each) for at, own in enumerate(seen) for each in own if each[0] != greedy.token_ids[at]]
    forks = sorted(forks, key=lambda each: -before[each[0]] - each[2])[:MOST]
    for start in range(0, len(forks), AT_ONCE):
        for each in await together([fork(*each) for each in forks[start : start + AT_ONCE]]):
            yield encoded, each
