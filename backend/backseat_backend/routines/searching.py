"""What a routine tries before it says that a step does not fit: waiting, scrolling, and a list's further pages."""

from backseat_shared.protocol.calls import Call, Click, GotoUrl, PressKeys, Scroll, Wait
from backseat_shared.routines.page import Page
from backseat_shared.routines.paging import next_page
from backseat_shared.routines.rows import Missing

MAX_PAGES, MAX_SCROLLS = 30, 40
_WAITS = (1.0, 2.0)
_LAST_SCROLL = 20


class Search:
    """Chooses the calls that look for one step's control, and remembers which it has tried."""

    def __init__(self, first_page: str | None = None) -> None:
        """`first_page` is where to begin, if an earlier item's row has led further into the list."""
        self._first_page = first_page
        self._waits = [*_WAITS]
        self._nudges = ["down", "up", "escape"]
        self._pages: list[int] = []
        self._scrolled: list[int] = []

    def wait(self) -> Call | None:
        return Wait(seconds=self._waits.pop(0)) if self._waits else None

    def _page_or_scroll(self, page: Page, may_leave: bool) -> Call | None:
        seen, content = page.observation, hash(tuple(page.cells.values()))
        first, self._first_page = self._first_page, None
        if may_leave and first and first != page.url:
            return GotoUrl(url=first)
        pager = next_page(page) if may_leave and content not in self._pages and len(self._pages) < MAX_PAGES else None
        if pager and not (seen.omitted_elements and seen.screens_below):
            self._pages.append(content)
            return Click(target=pager.name)
        # A list may hold only the rows near the view, or load more at its end. One that does neither is left at once.
        is_still = content in self._scrolled and not seen.omitted_elements
        may_scroll = len(self._scrolled) < MAX_SCROLLS and (not is_still or self._scrolled.count(content) < 2)
        if seen.screens_below > 0 and may_scroll:
            self._scrolled.append(content)
            return Scroll(amount=_LAST_SCROLL if is_still else 0.9)
        return None

    def _nudge(self, page: Page) -> Call | None:
        """Returns a small scroll or an Escape: a control under a sticky bar or behind a pop-up is not listed."""
        seen = page.observation
        has_popup = any("[dialog]" in page.selector(node) or page.tag(node) == "dialog" for node in page.nodes)
        ways: dict[str, Call | None] = {
            "down": Scroll(amount=0.3) if seen.screens_below > 0 else None,
            "up": Scroll(direction="up", amount=0.6) if seen.screens_above > 0 else None,
            "escape": PressKeys(keys=["Escape"]) if has_popup else None,
        }
        while self._nudges:
            if call := ways[self._nudges.pop(0)]:
                return call
        return None

    def next_call(self, missing: Missing, page: Page, *, may_leave: bool) -> Call | None:
        """Returns the next call to try. `may_leave` is false once fields are filled, which paging would lose."""
        if page.observation.dialog:
            return None
        return (missing.wants_row and self._page_or_scroll(page, may_leave)) or self._nudge(page) or self.wait()
