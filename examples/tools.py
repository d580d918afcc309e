"""A help desk with four tools. It is never told whether it was right: it learns from what the tools return."""

from random import Random
from typing import Any

from examples.session import Agent, Session, main, text

WORDINGS = {
    "order": [
        "Where is my parcel? The order is {}.",
        "I am still waiting for {}. Has it shipped?",
        "Track {} for me, please.",
        "When will order {} arrive?",
        "Could you check on the delivery of {}?",
        "My package {} has not come yet.",
    ],
    "invoice": [
        "How much do I owe on {}?",
        "Is invoice {} paid?",
        "Please look up the bill {}.",
        "What is the amount due for {}?",
        "I got a payment reminder about {}. What do I have to pay?",
        "Tell me the total of invoice {}.",
    ],
    "product": [
        "Do you have {} in stock?",
        "How many of item {} are left?",
        "I want to buy {}. Is it available?",
        "Check the warehouse for product {}.",
        "Is article {} sold out?",
        "Can I still get {} from your stock?",
    ],
    "ticket": [
        "Any news on my complaint {}?",
        "Has support answered {} yet?",
        "What is the state of ticket {}?",
        "I reported a problem as {}. Is it solved?",
        "Who is working on my support case {}?",
        "Please follow up on the ticket {}.",
    ],
}
HELD_OUT = 1_000_000
"""From this seed on, the tasks are in the last two wordings of each kind, which earlier seeds never use."""


def _code(rng: Random) -> str:
    return f"{rng.choice('BCDFGHKMPRSTVXZ')}{rng.choice('BCDFGHKMPRSTVXZ')}-{rng.randrange(1000, 10_000)}"


def play(agent: Agent, seed: int) -> bool:
    """Answer a customer by calling the right tool with the right code."""
    rng, kind = Random(seed), [*WORDINGS][seed % len(WORDINGS)]
    records, fetched = {each: {_code(rng): rng.randrange(2, 90)} for each in WORDINGS}, []
    (wanted,) = records[kind]

    def look_up(table: str, code: str, field: str) -> dict[str, Any]:
        if code not in records[table]:
            return {"error": f"There is no {table} {code}."}
        fetched.append((table, code))
        return {"ok": True, field: records[table][code]}

    def track_order(code: str) -> dict[str, Any]:
        """When an order will be delivered."""
        return look_up("order", code, "hours_to_go")

    def get_invoice(code: str) -> dict[str, Any]:
        """What is due on an invoice."""
        return look_up("invoice", code, "euros_due")

    def check_stock(code: str) -> dict[str, Any]:
        """How many of a product are in stock."""
        return look_up("product", code, "in_stock")

    def read_ticket(code: str) -> dict[str, Any]:
        """The state of a support ticket."""
        return look_up("ticket", code, "place_in_queue")

    task = rng.choice(WORDINGS[kind][-2:] if seed >= HELD_OUT else WORDINGS[kind][:-2]).format(wanted)
    tools = (track_order, get_invoice, check_stock, read_ticket)
    session = Session(agent, task, [(each, {"code": text(16)}) for each in tools])
    session.step()
    session.end()
    return fetched == [(kind, wanted)]


if __name__ == "__main__":
    main(play, "tools")
