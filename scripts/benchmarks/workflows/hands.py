"""The simulated user's mouse and keyboard. Playwright sends the input, so the page gets trusted events."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from playwright.async_api import Error, Locator, Page, Position, Request

OVERLAY = "backseat-overlay"
_QUIET_SECONDS = 0.35
"""A page is at rest after this long without a change, which is longer than the recorder waits after a click."""
_RESTLESS_SECONDS = 5
"""The longest wait for quiet. A page that polls or animates is never quiet, and a person goes on all the same."""
_PATIENCE_SECONDS = 60

_IDLE_SECONDS = """() => {
  const key = Symbol.for("hands.changed");
  if (!window[key]) {
    window[key] = performance.now();
    new MutationObserver(() => { window[key] = performance.now(); })
      .observe(document, { subtree: true, childList: true, characterData: true });
  }
  return document.readyState === "complete" ? (performance.now() - window[key]) / 1000 : -1;
}"""

_FREE_POINT = """(element) => {
  for (const block of ["nearest", "center", "start", "end"]) {
    element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
    const [outer, box] = [element.getBoundingClientRect(), element.getClientRects()[0]];
    for (const [across, down] of box ? [[0.5, 0.5], [0.5, 0.1], [0.1, 0.5], [0.9, 0.5]] : []) {
      const [x, y] = [box.x + box.width * across, box.y + box.height * down];
      if (element.contains(element.getRootNode().elementFromPoint(x, y)))
        return { x: x - outer.x - element.clientLeft, y: y - outer.y - element.clientTop };
    }
  }
  return null;
}"""

_IS_BUTTON_UNDER = """(element, tag) => {
  const { x, y, width, height } = element.getBoundingClientRect();
  const above = document.elementFromPoint(x + width / 2, y + height / 2);
  return element.matches("button, [type=submit]") && above?.localName === tag;
}"""

_OPTION_INDEX = """(list, label) => [...list.options]
  .filter((option) => !option.disabled && !option.hidden)
  .findIndex((option) => option.label.replace(/\\s+/g, " ").trim() === label)"""

_TEXT_ENDS = """(element, text) => {
  const letters = [];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); )
    for (let at = 0; at < node.length; at++) if (node.data[at].trim()) letters.push([node, at]);
  const wanted = text.replace(/\\s/g, "");
  const start = letters.map(([node, at]) => node.data[at]).join("").indexOf(wanted);
  if (start < 0 || !wanted) return null;
  letters[start][0].parentElement.scrollIntoView({ block: "center", behavior: "instant" });
  const [first, last] = [letters[start], letters[start + wanted.length - 1]].map(([node, at]) => {
    const range = new Range();
    range.setStart(node, at);
    range.setEnd(node, at + 1);
    return range.getBoundingClientRect();
  });
  const { x, y } = element.getBoundingClientRect();
  return [
    [first.left + 0.5 - x, first.top + first.height / 2 - y],
    [last.right - 0.5 - x, last.top + last.height / 2 - y],
  ];
}"""


class ShowingError(RuntimeError):
    """The simulated user could not do what a workflow's script says."""


class Hands:
    """Makes the user's gestures. Each returns once the page and the recorder have caught up.

    With `is_recorded`, each gesture waits until the overlay is in the page, since the recorder starts with it.
    Without it, no extension is needed. `on_use` is given each control before it is used.
    """

    def __init__(
        self, page: Page, is_recorded: bool = False, on_use: Callable[[Locator], Awaitable[None]] | None = None
    ) -> None:
        self.page, self._is_recorded, self._on_use = page, is_recorded, on_use
        self._loading: set[Request] = set()
        self._active_at = time.monotonic()
        page.on("request", self._note_start)
        page.on("requestfinished", self._note_end)
        page.on("requestfailed", self._note_end)

    def close(self) -> None:
        self.page.remove_listener("request", self._note_start)
        self.page.remove_listener("requestfinished", self._note_end)
        self.page.remove_listener("requestfailed", self._note_end)

    async def click(self, target: Locator) -> None:
        await self._click(target)
        await self.settle()

    async def hover(self, target: Locator) -> None:
        await target.hover(position=await self._aim(target))
        await self.settle()

    async def type(self, target: Locator, text: str) -> None:
        """Clicks the field, selects what it holds, and types over that."""
        await self._click(target)
        await self.page.keyboard.press("Control+a")
        await (self.page.keyboard.type(text) if text else self.page.keyboard.press("Backspace"))
        await self.settle()

    async def append(self, target: Locator, text: str) -> None:
        """Clicks the field, goes to its end, and types."""
        await self._click(target)
        await self.page.keyboard.press("Control+End")
        await self.page.keyboard.type(text)
        await self.settle()

    async def choose(self, target: Locator, option: str) -> None:
        """Picks from a native drop-down list, by keyboard."""
        if (index := await target.evaluate(_OPTION_INDEX, option)) < 0:
            raise ShowingError(f"{target} has no option {option!r}.")
        await self._click(target)
        for key in ["Home", *["ArrowDown"] * index, "Enter"]:
            await self.page.keyboard.press(key)
        await self.settle()

    async def press(self, keys: str) -> None:
        await self.page.keyboard.press(keys)
        await self.settle()

    async def select_text(self, target: Locator, text: str) -> None:
        """Drags the mouse over that text inside the element, as one does to point at an answer."""
        if await target.evaluate("(element, text) => element.value === text", text):
            await target.click(position=await self._aim(target), click_count=3)
            return await self.settle()
        ends, box = await target.evaluate(_TEXT_ENDS, text), await target.bounding_box()
        if ends is None or box is None:
            raise ShowingError(f"{target} does not show {text!r}.")
        (start_x, start_y), (end_x, end_y) = ends
        await self.page.mouse.move(box["x"] + start_x, box["y"] + start_y)
        await self.page.mouse.down()
        await self.page.mouse.move(box["x"] + end_x, box["y"] + end_y, steps=4)
        await self.page.mouse.up()
        return await self.settle()

    async def open(self, url: str) -> None:
        """Goes to an address as the address bar does."""
        session = await self.page.context.new_cdp_session(self.page)
        answer = await session.send("Page.navigate", {"url": url, "transitionType": "typed"})
        await session.detach()
        if answer.get("errorText"):
            raise ShowingError(f"Cannot open {url}: {answer['errorText']}")
        await self.settle()

    async def confirm(self, target: Locator) -> None:
        """Clicks, and accepts the browser's dialog that this brings up."""
        async with self.page.expect_event("dialog") as coming:
            clicking = asyncio.create_task(self._click(target))
        await (await coming.value).accept()
        await clicking
        await self.settle()

    async def settle(self) -> None:
        """Waits until the page has loaded and come to rest."""
        self._active_at = started = time.monotonic()
        while not await self._is_ready(is_patient=time.monotonic() - started < _RESTLESS_SECONDS):
            if time.monotonic() - started > _PATIENCE_SECONDS:
                raise ShowingError(f"{self.page.url} did not finish loading, or the recorder did not start there.")
            await asyncio.sleep(0.1)
        self._loading.clear()

    async def _is_ready(self, is_patient: bool) -> bool:
        if any(is_patient or request.is_navigation_request() for request in self._loading):
            return False
        with contextlib.suppress(Error):  # in mid-navigation
            idle = min(await self.page.evaluate(_IDLE_SECONDS), time.monotonic() - self._active_at)
            is_at_rest = idle >= (_QUIET_SECONDS if is_patient else 0)
            return is_at_rest and (not self._is_recorded or await self.page.locator(OVERLAY).count() > 0)
        return False

    async def _aim(self, target: Locator) -> Position | None:
        """Scrolls until a point of the target is free of the overlay's bar and of the page's own."""
        await target.wait_for()
        point: Position | None = await target.evaluate(_FREE_POINT)
        return point

    async def _click(self, target: Locator) -> None:
        position = await self._aim(target)
        if self._on_use:
            await self._on_use(target)
        if position is None and await target.evaluate(_IS_BUTTON_UNDER, OVERLAY):
            await target.press("Space")  # It is fixed under the bar, where only the keyboard reaches it.
        else:
            await target.click(position=position)

    def _note_start(self, request: Request) -> None:
        if request.resource_type not in ("eventsource", "websocket"):
            self._loading.add(request)

    def _note_end(self, request: Request) -> None:
        self._loading.discard(request)
        self._active_at = time.monotonic()
