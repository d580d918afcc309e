"""Runs and seeds PyPI's OtterWiki, whose pages are files in Git, and defines its workflows."""

import contextlib
import hashlib
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from random import Random

from playwright.async_api import Page

from scripts.benchmarks.apps import free_port, serving
from scripts.benchmarks.workflows.database import query
from scripts.benchmarks.workflows.hands import Hands
from scripts.benchmarks.workflows.held_out.values import Source
from scripts.benchmarks.workflows.installing import install_pypi, run_command
from scripts.benchmarks.workflows.workflow import Application, Case, Change, Fact, Workflow

_EMAIL = "robin@example.org"
_GIT = ("git", "-c", "user.name=Robin", "-c", f"user.email={_EMAIL}", "-c", "commit.gpgsign=false")
# The form saves all of these at once, so they are stored from the start.
_PREFERENCES = {
    "SITE_NAME": "An Otter Wiki",
    "SITE_LANG": "en",
    "ROBOTS_TXT": "allow",
    "HIDE_LOGO": "False",
    "OPEN_LINKS_IN_NEW_TAB": "False",
}
_USERS = "SELECT 'user', name, email, is_approved, is_admin, allow_read, allow_write, allow_upload FROM user"


def _page_fact(name: str, text: str) -> Fact:
    """Makes a page's fact, without blank lines and without the heading, which the editor writes itself."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if lines and lines[0].casefold() == f"# {name}".casefold():
        del lines[0]
    return ("page", name.lower(), "\n".join(lines))


class _OtterWiki:
    def __init__(self, origin: str, password: str, folder: Path) -> None:
        self.origin = origin
        self.password = password
        self.pages = folder / "pages"
        self.database = folder / "db.sqlite"
        self.source = Source()

    def seed(self) -> None:
        salt = secrets.token_hex(8)
        digest = hashlib.pbkdf2_hmac("sha256", self.password.encode(), salt.encode(), 1000).hex()
        query(
            self.database,
            "INSERT INTO user (name, email, password_hash, first_seen, last_seen, is_approved, is_admin,"
            " email_confirmed, allow_read, allow_write, allow_upload)"
            " VALUES ('Robin', ?, ?, datetime(), datetime(), 1, 1, 1, 1, 1, 1)",
            _EMAIL,
            f"pbkdf2:sha256:1000${salt}${digest}",
        )
        for name, value in _PREFERENCES.items():
            query(self.database, "INSERT INTO preferences (name, value) VALUES (?, ?)", name, value)
        names = self.source.draw_new(lambda: ("Home", "Holidays", "Onboarding", "Suppliers", "Travel Policy"))
        self.write_pages({name: self.source.paragraphs(Random(name), 3) for name in names})

    def write_pages(self, texts: Mapping[str, str]) -> None:
        for name, text in texts.items():
            (self.pages / f"{name.lower()}.md").write_text(f"# {name}\n\n{text}\n")
        run_command([*_GIT, "add", "--all"], self.pages)
        run_command([*_GIT, "commit", "--message", "Add pages"], self.pages)

    def facts(self) -> list[Fact]:
        files = self.pages.rglob("*.md")
        return [
            *(_page_fact(str(file.relative_to(self.pages).with_suffix("")), file.read_text()) for file in files),
            *query(self.database, "SELECT 'setting', name, value FROM preferences WHERE value != ''"),
            *query(self.database, _USERS),
        ]

    async def sign_in(self, page: Page) -> None:
        await page.goto(f"{self.origin}/-/login")
        await page.locator("#email").fill(_EMAIL)
        await page.locator("#password").fill(self.password)
        await page.locator("input[value=Login]").click()
        await page.locator("#edit-page-btn").wait_for()

    def create_page(self) -> Workflow:
        def case(random: Random) -> Case:
            name = self.source.title(random)
            while "/" in name:  # That would make a folder.
                name = self.source.title(random)
            text = self.source.line(random)
            return Case({"name": name, "text": text}, Change(added={_page_fact(name, text)}))

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await hands.click(page.locator(".sidebar").get_by_role("link", name="Create page"))
            await hands.type(page.get_by_placeholder("Page name"), case.values["name"])
            await hands.click(page.get_by_role("button", name="Create and open in editor"))
            await hands.append(page.locator(".cm-content"), case.values["text"])
            await hands.click(page.locator("#save-page-btn"))
            await hands.type(page.locator("#commit-message"), "First version")
            await hands.click(page.locator("#saveform input[type=submit]"))

        return Workflow(
            name="create a page",
            start=f"{self.origin}/",
            shown="Create a page called {name} with the text {text}",
            paraphrases=(
                'Start a new wiki page "{name}" and write "{text}" in it',
                "Write {text} on a new page named {name}",
                "we need a page for {name}, it should say {text}",
                "Maak een nieuwe pagina {name} met de tekst {text}",
            ),
            near_misses=(
                "Is there a page called {name} that mentions {text}?",
                "Delete the page called {name}",
                "Create a user called {name}",
            ),
            case=case,
            show=show,
        )

    def rename_page(self) -> Workflow:
        def case(random: Random) -> Case:
            names = self.source.like_names(random)
            texts = {name: self.source.paragraphs(random, 2) for name in names}
            self.write_pages(texts)
            old, new = names[0], self.source.like_names(random)[random.randrange(2)]
            text = f"# {old}\n\n{texts[old]}"
            change = Change(added={_page_fact(new, text)}, removed={_page_fact(old, text)})
            return Case({"old": old, "new": new}, change)

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await hands.click(page.locator(".sidebar").get_by_role("link", name="A - Z"))
            await hands.click(page.locator(".content-wrapper").get_by_role("link", name=case.values["old"], exact=True))
            await hands.click(page.locator("#navbar-dropdown-toggle-btn-1"))
            await hands.click(page.locator(".dropdown-menu a[href$='/rename']"))
            await hands.type(page.locator("#new_pagename"), case.values["new"])
            await hands.click(page.locator("input[value=Rename]"))

        return Workflow(
            name="rename a page",
            start=f"{self.origin}/",
            shown='Rename the page "{old}" to "{new}"',
            paraphrases=(
                'Change the name of "{old}" to "{new}"',
                "{new} is the new name for the {old} page, please update it",
                "move {old} to {new}",
                "Renomme la page {old} en {new}",
            ),
            near_misses=(
                'Was the page "{old}" ever called "{new}"?',
                'Keep the name of the page "{old}", do not change it to "{new}"',
                'Rename the attachment "{old}" to "{new}"',
            ),
            case=case,
            show=show,
        )

    def set_description(self) -> Workflow:
        def case(random: Random) -> Case:
            fake = self.source.faker(random)
            kinds = (
                fake.catch_phrase,
                lambda: f"Notes and how-tos of the {fake.city()} office",
                lambda: f"Everything about {fake.company()} since {fake.random_int(1980, 2024)}",
            )
            (text,) = self.source.draw_new(lambda: [random.choice(kinds)()])
            setting = ("setting", "SITE_DESCRIPTION")
            before = {fact for fact in self.facts() if fact[:2] == setting}
            return Case({"description": text}, Change(added={(*setting, text)}, removed=before))

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await hands.click(page.locator("#navbar-dropdown-toggle-btn-1"))
            await hands.click(page.locator(".dropdown-menu").get_by_role("link", name="Settings"))
            await hands.click(page.get_by_role("link", name="Application Preferences"))
            await hands.type(page.locator("#site_description"), case.values["description"])
            await hands.click(page.get_by_role("button", name="Save Preferences"))

        return Workflow(
            name="change the site's description",
            start=f"{self.origin}/",
            shown='Set the site description to "{description}"',
            paraphrases=(
                'In the settings, change the description of the wiki to "{description}"',
                "Use {description} as our site description from now on",
                "update the wiki's description so it reads {description}",
                "Cambia la descripción del sitio a {description}",
            ),
            near_misses=(
                'Is the site description "{description}"?',
                "Clear the site description",
                'Set the site name to "{description}"',
            ),
            case=case,
            show=show,
        )


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Application]:
    programs = install_pypi("otterwiki==2.26.1", "waitress")
    folder, port = folder.resolve(), free_port()
    (folder / "pages").mkdir(parents=True)
    run_command([*_GIT, "init", "--initial-branch=main"], folder / "pages")
    settings = {
        "REPOSITORY": f"{folder}/pages",
        "SQLALCHEMY_DATABASE_URI": f"sqlite:///{folder}/db.sqlite",
        "SECRET_KEY": secrets.token_hex(16),
        "WRITE_ACCESS": "APPROVED",
        "SESSION_COOKIE_NAME": "otterwiki",
        "SEND_FILE_MAX_AGE_DEFAULT": 86400,
    }
    (folder / "settings.cfg").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    command = (programs / "waitress-serve", f"--listen=127.0.0.1:{port}", "otterwiki.server:app")
    with serving(command, port, folder, {"OTTERWIKI_SETTINGS": f"{folder}/settings.cfg"}) as origin:
        site = _OtterWiki(origin, secrets.token_hex(12), folder)
        site.seed()
        workflows = (site.create_page(), site.rename_page(), site.set_description())
        yield Application("OtterWiki", site.facts, site.sign_in, workflows)
