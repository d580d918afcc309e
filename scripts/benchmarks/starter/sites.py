"""Opens the test applications and Formasaurus's held-out hosts, one browser for each."""

import contextlib
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

from playwright.async_api import Page

from backseat_backend.harness.local_site import local_site
from scripts.benchmarks.workflows import held_out
from scripts.benchmarks.workflows.session import Session, open_session
from scripts.benchmarks.workflows.workflow import Application
from scripts.starter.saved_pages import SENT, saved_pages
from scripts.starter.visits import LOOPBACK_ONLY

SAVED = "saved pages"
SITES = (*held_out.NAMES, SAVED)


def site_of_page(page_id: str) -> str:
    name = page_id.partition(" ")[0].lower()
    return name if name in held_out.NAMES else SAVED


@dataclass(frozen=True)
class OpenSite:
    session: Session
    origin: str

    @property
    def tab(self) -> Page:
        return self.session.browser.page

    async def sign_in(self) -> None:
        await self.session.browser.context.clear_cookies()
        await self.session.application.sign_in(self.tab)

    async def open(self, path: str) -> None:
        await self.tab.bring_to_front()
        await self.tab.goto(self.origin + path)


async def _stay_signed_out(_page: Page) -> None:
    pass


@contextlib.asynccontextmanager
async def open_site(name: str) -> AsyncIterator[OpenSite]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="starter-", ignore_cleanup_errors=True)))
        if name == SAVED:
            site = stack.enter_context(local_site())
            site.pages = {f"/{each.file}": each.html for each in saved_pages("test")}
            site.put(SENT, "<title>Thank you</title><p>We have received that.</p>")
            application, origin = Application(name, list, _stay_signed_out, ()), site.origin
        else:
            (folder / "application").mkdir()
            running = import_module(f"{held_out.__name__}.{name}").running(folder / "application")
            application = stack.enter_context(running)
            origin = f"http://{urlsplit(application.workflows[0].start).netloc}"
        async with open_session(application, folder / "home", has_model=False, flags=LOOPBACK_ONLY) as session:
            opened = OpenSite(session, origin)
            opened.tab.on("dialog", lambda dialog: dialog.accept() if dialog.type == "beforeunload" else None)
            await opened.sign_in()
            yield opened
