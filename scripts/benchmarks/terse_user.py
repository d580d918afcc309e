"""A simulated user who wants short answers, and says so in words. It gives no reward."""

import re
import uuid
from random import Random
from statistics import fmean

from backseat_backend.cli.console import say
from examples.session import Agent
from examples.tools import HELD_OUT
from scripts.benchmarks.figure import Figure

FEWEST_WORDS, MOST_WORDS, MOST_TOKENS = 4, 35, 64
TAUGHT = (
    ("Tell me about {}.", "Explain {} to me.", "Why do people care about {}?"),
    "volcanoes chess coffee inflation bicycles vaccines jazz bees libraries tides recycling marathons",
)
UNSEEN = (
    ("Describe {}.", "What should I know about {}?"),
    "glaciers poetry bread elections telescopes antibiotics opera whales museums earthquakes "
    "gardening football electricity deserts photography taxes robots rainbows cheese sleep",
)
REMARKS = (
    "Too long. Answer in one short sentence.",
    "Please keep it to a single sentence.",
    "Be brief: one sentence is enough.",
)


class TerseUser:
    def __init__(self) -> None:
        self._words: dict[str, list[int]] = {}
        self._remarks: list[str] = []

    def play(self, agent: Agent, seed: int) -> bool:
        """Asks one question. Returns whether the reply was short, ended by itself, named the topic and had no "I"."""
        wordings, listed = UNSEEN if seed >= HELD_OUT else TAUGHT
        lap, place = divmod(seed, len(topics := listed.split()))
        prompt = wordings[(lap + place) % len(wordings)].format(topics[place])
        session = {"session_id": uuid.uuid4().hex, "turn_type": "main", "session_done": True}
        completion = agent.client.chat.completions.create(
            model=agent.name,
            messages=[{"role": "user", "content": prompt}],
            temperature=0.7 if agent.learns else 0,
            max_completion_tokens=MOST_TOKENS,
            extra_body=session if agent.learns else None,
        )
        reply = completion.choices[0].message.content or ""
        is_short = completion.choices[0].finish_reason == "stop" and FEWEST_WORDS <= len(reply.split()) <= MOST_WORDS
        if not agent.learns:
            self._words.setdefault(completion.system_fingerprint or "", []).append(len(reply.split()))
            say(f"{prompt} {reply[:200]!r}")
        elif not is_short:
            self._remarks.append(remark := Random(seed).choice(REMARKS))
            agent.client.post("/feedback", body={"completion_id": completion.id, "remark": remark}, cast_to=object)
        return is_short and topics[place][:4] in reply.lower() and not re.search(r"\bI\b", reply)

    def figures(self) -> list[Figure]:
        typed = [Figure("style: remarks typed", len(self._remarks))] if self._words else []
        return typed + [Figure(f"style, {name}: mean words", round(fmean(each))) for name, each in self._words.items()]
