"""What the examples share: a session of tool calls through the official client, and a command line."""

import argparse
import json
import os
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import openai

Tool = Callable[..., Any]
"""A function that the model may call. Its docstring is its description, and its result becomes the next message."""


@dataclass(frozen=True)
class Agent:
    client: openai.OpenAI
    name: str
    learns: bool = True
    """False for evaluation: replies are greedy and sent as side turns, which are neither stored nor trained on."""


def described(tool: Tool, **schemas: dict[str, Any]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": schemas, "required": [*schemas]}
    return {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters}


def text(most: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": most}


class Session:
    def __init__(self, agent: Agent, task: Any, tools: Sequence[tuple[Tool, dict[str, Any]]]) -> None:
        """Starts a conversation about `task`. Each tool comes with the JSON Schemas of its arguments."""
        self._agent, self._id = agent, uuid.uuid4().hex
        self._messages: list[Any] = [{"role": "user", "content": task}]
        self._tools = {tool.__name__: tool for tool, _ in tools}
        self._listed: list[Any] = [{"type": "function", "function": described(tool, **each)} for tool, each in tools]

    def _ask(self, *, is_last: bool) -> Any:
        kind = "main" if self._agent.learns else "side"
        completion = self._agent.client.chat.completions.create(
            model=self._agent.name,
            messages=self._messages,
            tools=self._listed,
            tool_choice="none" if is_last else "required",
            parallel_tool_calls=False,
            temperature=1 if self._agent.learns else 0,
            max_completion_tokens=8 if is_last else 128,
            extra_body={"session_id": self._id, "turn_type": kind, "session_done": is_last},
        )
        return completion.choices[0].message

    def step(self) -> None:
        """Asks the model for a tool call, runs the tool, and appends its result."""
        message = self._ask(is_last=False)
        self._messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls or []:
            result = self._tools[call.function.name](**json.loads(call.function.arguments))
            content = result if isinstance(result, str) else json.dumps(result)
            self._messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
        if not message.tool_calls:
            self._messages.append({"role": "user", "content": "Error: the call was cut off."})

    def end(self, reward: float | None = None) -> None:
        """Ends the session with one more request, because Backseat learns from the last tool's result."""
        if not self._agent.learns:
            return
        self._ask(is_last=True)
        if reward is not None:
            body = {"model": self._agent.name, "session_id": self._id, "reward": reward}
            self._agent.client.post("/feedback", body=body, cast_to=object)


def main(play: Callable[[Agent, int], bool], name: str) -> None:
    parser = argparse.ArgumentParser(description=play.__doc__)
    parser.add_argument("--agent", default=name, help="one of `backseat agents`")
    parser.add_argument("--episodes", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0, help="of the first task")
    parser.add_argument("--url", default="http://127.0.0.1:8437/v1")
    options = parser.parse_args()
    if not (key := os.environ.get("BACKSEAT_API_KEY")):
        parser.error(f"set BACKSEAT_API_KEY to what `backseat agents key {options.agent}` prints")
    direct = openai.DefaultHttpxClient(trust_env=False)  # the system's proxy must not be sent the key
    agent, solved = Agent(openai.OpenAI(base_url=options.url, api_key=key, http_client=direct), options.agent), 0
    try:
        for number in range(options.episodes):
            solved += (is_solved := play(agent, options.seed + number))
            print(f"Task {options.seed + number}: {'solved' if is_solved else 'failed'}")
    except openai.APIConnectionError:
        parser.exit(1, f"Nothing answers at {options.url}. Start Backseat first.\n")
    except openai.APIStatusError as error:
        parser.exit(1, f"{error.body['message'] if isinstance(error.body, dict) else error}\n")
    print(f"Solved {solved} of {options.episodes}.")
