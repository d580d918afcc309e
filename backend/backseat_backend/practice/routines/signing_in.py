"""The user's opt-in for a site, and their one sign-in for practice."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from playwright.async_api import Error, Page, async_playwright
from pydantic import ValidationError

from backseat_backend.harness.chromium import find_chromium, has_display, is_root
from backseat_backend.practice.routines.questions import Ask
from backseat_backend.practice.routines.wordings import WRITER_GB
from backseat_shared.errors import BackseatError, summarise
from backseat_shared.protocol.api import PracticeQuestion
from backseat_shared.store.consent import SignIn

MAX_FILE_BYTES = 64 << 20
WHAT_IT_DOES = [
    "Only your routine visits the site, and only requests that you approve go through. The model tries on a recording.",
    "The fence cannot stop what the site does when it is read: it may mark a mail as read, lock a page that is opened "
    "for editing, count a visit, or note the sign-in. It cannot tell if a request that you approve changes something.",
    "Your data folder keeps the sign-in until you withdraw it, and the pages that practice sees. It is not encrypted.",
    f"The first practice downloads a model of {WRITER_GB} GB, which writes other wordings of your tasks.",
]


def read_sign_in(path: Path) -> SignIn:
    """Reads a storage state as Playwright saves it."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise BackseatError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB for a sign-in.")
        return SignIn.model_validate_json(content.decode("utf-8-sig"))
    except OSError as error:
        raise BackseatError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BackseatError(f"{path} is not UTF-8 text.") from error
    except ValidationError as error:
        raise BackseatError(f"{path} is not a storage state of Playwright's: {summarise(error)}") from error


@contextlib.asynccontextmanager
async def sign_in_window(url: str, chromium: Path | None, headless: bool = False) -> AsyncIterator[Page]:
    """Opens a browser that keeps nothing, and has no extension and no fence. Only the user acts in it."""
    async with async_playwright() as playwright:
        try:
            program = find_chromium(chromium, playwright.chromium.executable_path)
            browser = await playwright.chromium.launch(
                executable_path=program, headless=headless, chromium_sandbox=not is_root(), handle_sigint=False
            )
            page = await (await browser.new_context(no_viewport=True)).new_page()
            await page.goto(url, wait_until="commit")
            yield page
        except Error as error:
            raise BackseatError(f"Signing in failed: {error.message.splitlines()[0]}") from error


async def sign_in_of(page: Page) -> SignIn:
    state = await page.context.storage_state(indexed_db=True)
    blank = await page.context.new_page()
    return SignIn.model_validate({**state, "user_agent": await blank.evaluate("navigator.userAgent")})


async def ask_for_sign_in(site: str, url: str, chromium: Path | None, ask: Ask, is_expired: bool) -> SignIn | None:
    """Returns the sign-in, which may be empty, or None if the user does not want practice on the site."""
    choices = {"sign in": "Yes, open a browser to sign in", "signed out": "Yes, it needs no sign-in", "no": "No"}
    question = PracticeQuestion(text=f"Practise on {site}?", lines=WHAT_IT_DOES, choices=choices)
    if is_expired:
        del choices["signed out"]
        question = PracticeQuestion(text=f"Practice is no longer signed in to {site}. Sign in again?", choices=choices)
    if (answer := await ask(question)) != "sign in":
        return SignIn(cookies=[]) if answer == "signed out" else None
    if not has_display():
        raise BackseatError("There is no display on which to sign in. Give a saved sign-in with --sign-in-file.")
    async with sign_in_window(url, chromium) as page:
        text = f"Sign in to {site} in the browser that has opened, and leave it open."
        done = PracticeQuestion(text=text, choices={"done": "I have signed in", "no": "Cancel"})
        return await sign_in_of(page) if await ask(done) == "done" else None
