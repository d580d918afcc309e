"""Looks for model servers on this computer's usual ports. It runs only when the user asks, and sends no key."""

import asyncio
import json
from collections.abc import Iterable

import httpx2

from backseat_shared.protocol.api import FoundServer
from backseat_shared.providers import Provider

SECONDS = 3
MOST_BYTES, MOST_MODELS = 2**20, 200


async def _models_at(client: httpx2.AsyncClient, address: str) -> list[str]:
    """Returns the models that a server lists. Whatever else is on the port, or nothing, lists none."""
    body = b""
    try:
        async with asyncio.timeout(SECONDS), client.stream("GET", f"{address}/models") as response:
            async for part in response.raise_for_status().aiter_bytes():
                if len(body := body + part) > MOST_BYTES:
                    return []
        names = [each["id"] for each in json.loads(body)["data"]]
    except (httpx2.HTTPError, TimeoutError, ValueError, LookupError, TypeError, RecursionError):
        return []
    return [each for each in names if isinstance(each, str) and each.isprintable() and each][:MOST_MODELS]


async def find_servers(providers: Iterable[Provider]) -> list[FoundServer]:
    local = [each for each in providers if not each.is_hosted]
    async with httpx2.AsyncClient(trust_env=False) as client:
        listed = await asyncio.gather(*(_models_at(client, each.address) for each in local))
    return [
        FoundServer(provider=each.name, title=each.title, address=each.address, models=models)
        for each, models in zip(local, listed, strict=True)
        if models
    ]
