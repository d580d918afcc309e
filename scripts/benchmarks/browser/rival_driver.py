"""Runs in browser-use's venv. Answers each line, `open URL` or `click INDEX`, with a sight in JSON.

A step is the part of `Agent.step` that touches the browser. The rest, which builds messages and keeps history,
is left out in browser-use's favour.
"""

import asyncio
import json
import os
import sys
import time
from typing import Any

from browser_use import Browser, Tools

PROMPT_CHARACTERS = 40_000  # where its agent cuts the list of elements off
NAMING_ATTRIBUTES = ("aria-label", "placeholder", "title", "alt", "value")
# Its blank tab fetches a logo from the internet.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


def _names(node: Any) -> list[str]:
    names = [node.ax_node and node.ax_node.name, node.get_all_children_text()]
    return [name for name in [*names, *map(node.attributes.get, NAMING_ATTRIBUTES)] if name]


def _elements(listed: dict[int, Any]) -> dict[int, list[str]]:
    """Returns each element's names. Where a cell and its button are both listed, only the button keeps the name."""
    names = {id(node): _names(node) for node in listed.values()}
    for node in listed.values():
        own, holder = _names(node), node
        while holder := holder.parent_node:
            if id(holder) in names:
                names[id(holder)] = [name for name in names[id(holder)] if name not in own]
    return {index: names[id(node)] for index, node in listed.items()}


async def _step(browser: Any, tools: Any, action: Any) -> dict[str, Any]:
    started = time.perf_counter()
    result = await tools.act(action=action, browser_session=browser)
    state = await browser.get_browser_state_summary(include_screenshot=True)
    text = state.dom_state.llm_representation()[:PROMPT_CHARACTERS]
    seconds = time.perf_counter() - started
    if result.error:
        print(f"browser-use: {result.error}", file=sys.stderr)
    elements = _elements({index: node for index, node in state.dom_state.selector_map.items() if f"[{index}]" in text})
    return {"elements": elements, "text": text, "has_screenshot": bool(state.screenshot), "seconds": seconds}


async def main(chromium: str, viewport: str) -> None:
    browser = Browser(
        executable_path=chromium,
        headless=True,
        viewport=json.loads(viewport),
        device_scale_factor=1,
        chromium_sandbox=os.geteuid() != 0,
        args=[LOOPBACK_ONLY],
    )
    tools = Tools()
    action_type = tools.registry.create_action_model()
    try:
        await browser.start()
        while line := await asyncio.to_thread(sys.stdin.readline):
            command, argument = line.split()
            action = {"navigate": {"url": argument}} if command == "open" else {"click": {"index": int(argument)}}
            print(json.dumps(await _step(browser, tools, action_type(**action))), flush=True)
    finally:
        await browser.kill()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
