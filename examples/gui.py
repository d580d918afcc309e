"""A screenshot-and-click agent, on a page of its own that can load nothing. It needs Playwright and a Chromium."""

import base64
import os
import shutil
from random import Random
from typing import Any

from playwright.sync_api import sync_playwright

from examples.session import Agent, Session, main

SIDE, CELLS = 256, 2
COLOURS = ("red", "green", "blue", "orange")
PAGE = """<body style="margin: 0">
<button style="position: absolute; left: {left}px; top: {top}px; width: 120px; height: 120px; background: {colour};
  color: white; font-size: 32px" onclick="document.title = 'pressed'">{label}</button>"""


def play(agent: Agent, seed: int) -> bool:
    """Click a button that can only be found in the screenshot."""
    rng, cell = Random(seed), SIDE // CELLS
    place = {"left": seed % CELLS * cell + rng.randrange(8), "top": seed // CELLS % CELLS * cell + rng.randrange(8)}
    chromium = os.environ.get("BACKSEAT_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": SIDE, "height": SIDE}, offline=True)
        page.set_content(PAGE.format(**place, colour=rng.choice(COLOURS), label=rng.choice(["OK", "Go", "Next"])))

        def click(row: str, column: str) -> dict[str, Any]:
            """Clicks the middle of one quarter of the screen."""
            page.mouse.click(cell * (0.5 + (column == "right")), cell * (0.5 + (row == "bottom")))
            return {"ok": True} if page.title() == "pressed" else {"error": "Nothing is there."}

        screenshot = {"url": f"data:image/png;base64,{base64.b64encode(page.screenshot()).decode()}"}
        task = [{"type": "image_url", "image_url": screenshot}, {"type": "text", "text": "Click the button."}]
        arguments = {"row": {"enum": ["top", "bottom"]}, "column": {"enum": ["left", "right"]}}
        session = Session(agent, task, [(click, arguments)])
        session.step()
        session.end()
        return page.title() == "pressed"


if __name__ == "__main__":
    main(play, "gui")
