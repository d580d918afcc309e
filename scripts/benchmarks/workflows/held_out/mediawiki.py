"""Runs and seeds Debian's MediaWiki, and defines its workflows."""

import contextlib
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from random import Random

import httpx2
from playwright.async_api import Page

from scripts.benchmarks.apps import ApplicationError, free_port
from scripts.benchmarks.workflows.database import query
from scripts.benchmarks.workflows.hands import Hands
from scripts.benchmarks.workflows.held_out.php import serving_php
from scripts.benchmarks.workflows.held_out.values import Source, shuffled
from scripts.benchmarks.workflows.installing import install_debian, run_command, unpack_debian
from scripts.benchmarks.workflows.workflow import Application, Case, Change, Fact, Workflow

_USER = "Robin"
_DURATIONS = ("2 hours", "1 day", "3 days", "1 week", "2 weeks", "1 month", "3 months", "6 months", "1 year")
_SETTINGS = """
$wgPingback = $wgUseInstantCommons = $wgEnableEmail = $wgDBerrorLog = false;
$wgDebugLogGroups = $wgRateLimits = [];
$wgJobRunRate = 0;
$wgCacheDirectory = __DIR__ . '/cache';
$wgDefaultUserOptions['watchdefault'] = $wgDefaultUserOptions['watchcreations'] = 0;
$wgObjectCacheSessionExpiry = 86400;
"""
_PAGES = """
SELECT 'page', page_namespace, replace(page_title, '_', ' '), old_text FROM page
JOIN slots ON slot_revision_id = page_latest JOIN content ON content_id = slot_content_id
JOIN text ON old_id = CAST(substr(content_address, 4) AS INTEGER)
"""
_OTHER_FACTS = (
    "SELECT 'user', user_name, user_real_name FROM user",
    "SELECT 'group', user_name, ug_group FROM user_groups JOIN user ON user_id = ug_user",
    "SELECT 'preference', up_property, up_value FROM user_properties",
    "SELECT 'watched', wl_namespace, wl_title FROM watchlist",
    "SELECT 'protected', page_title, pr_type, pr_level FROM page_restrictions JOIN page ON page_id = pr_page",
)
_ADD_USER = """
INSERT INTO user (user_name, user_password, user_newpassword, user_email, user_touched)
VALUES (?, '', '', '', strftime('%Y%m%d%H%M%S'))
"""
_ADD_ACTOR = "INSERT INTO actor (actor_user, actor_name) SELECT user_id, user_name FROM user WHERE user_name = ?"
# A block holds only the time of its end. The duration that was chosen is in the log.
_BLOCKS = """
SELECT ipb_address, comment_text, (
    SELECT log_params FROM logging WHERE CAST(log_type AS TEXT) = 'block'
    AND replace(log_title, '_', ' ') = CAST(ipb_address AS TEXT) ORDER BY log_id DESC
) FROM ipblocks JOIN comment ON comment_id = ipb_reason_id
"""


def _page_facts(title: str, text: str) -> list[Fact]:
    """Gives a fact for each line that is not blank, so that a line may be added with a gap before it or without."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return [("line", title, str(number), line) for number, line in enumerate(lines)]


async def _go_to_page(hands: Hands, title: str) -> None:
    await hands.type(hands.page.locator("#searchInput"), title)
    await hands.press("Enter")


class _MediaWiki:
    def __init__(self, origin: str, password: str, database: Path, client: httpx2.Client) -> None:
        self.origin = origin
        self.start = f"{origin}/index.php?title=Main_Page"
        self.password = password
        self.database = database
        self.client = client
        self.source = Source()

    def facts(self) -> list[Fact]:
        facts = [fact for statement in _OTHER_FACTS for fact in query(self.database, statement)]
        for _, namespace, title, text in query(self.database, _PAGES):
            facts += [("page", namespace, title), *_page_facts(title, text)]
        for user, reason, logged in query(self.database, _BLOCKS):
            duration = re.search(r'duration";s:\d+:"([^"]*)"', logged)
            facts.append(("block", user, duration[1] if duration else "", reason))
        return facts

    async def sign_in(self, page: Page) -> None:
        await page.goto(f"{self.origin}/index.php?title=Special:UserLogin")
        await page.locator("#wpName1").fill(_USER)
        await page.locator("#wpPassword1").fill(self.password)
        await page.locator("#wpLoginAttempt").click()
        await page.locator("#pt-logout").wait_for()

    def write_page(self, title: str, text: str) -> None:
        form = {"action": "edit", "format": "json", "title": title, "text": text, "token": "+\\"}
        reply = self.client.post(f"{self.origin}/api.php", data=form).raise_for_status().json()
        if "edit" not in reply:
            raise ApplicationError(f"MediaWiki did not save the page {title}: {reply}")

    def append_line(self) -> Workflow:
        def case(random: Random) -> Case:
            title, other, _ = self.source.like_names(random)
            sections = ("Background", "Decisions", "Open points")
            text = "\n\n".join(f"== {name} ==\n{self.source.paragraphs(random, 4)}" for name in sections)
            self.write_page(title, text)
            self.write_page(other, self.source.paragraphs(random, 2))
            line = self.source.line(random)
            last = _page_facts(title, f"{text}\n{line}")[-1]
            return Case({"title": title, "line": line}, Change(added={last}))

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await _go_to_page(hands, case.values["title"])
            await hands.click(page.locator("#ca-edit a"))
            await hands.append(page.locator("#wpTextbox1"), case.values["line"])
            await hands.click(page.get_by_role("button", name="Save changes"))

        return Workflow(
            name="add a line to a page",
            start=self.start,
            shown='Add the line "{line}" at the end of the page "{title}"',
            paraphrases=(
                'On "{title}", append "{line}"',
                "Put {line} at the bottom of the {title} article",
                "edit {title} so that it ends with a new line saying {line}",
                "Aggiungi in fondo alla pagina {title} la riga {line}",
            ),
            near_misses=(
                'Does the page "{title}" end with the line "{line}"?',
                'Remove the line "{line}" from the end of the page "{title}"',
                'Add "{line}" to my signature',
            ),
            case=case,
            show=show,
        )

    def look_up_contact(self) -> Workflow:
        def case(random: Random) -> Case:
            titles = self.source.like_names(random)[:2]
            contacts = {}
            for title in shuffled(random, titles):
                fake = self.source.faker(random)
                contacts[title] = fake.name()
                rows = {
                    "Sponsor": fake.name(),
                    "Contact": contacts[title],
                    "Office": fake.city(),
                    "Cost centre": fake.bothify("CC-####"),
                }
                table = "\n|-\n".join(f"! {name}\n| {value}" for name, value in rows.items())
                before, after = self.source.paragraphs(random, random.randint(1, 2)), self.source.paragraphs(random, 2)
                self.write_page(title, f'{before}\n\n{{| class="wikitable"\n{table}\n|}}\n\n== Details ==\n{after}')
            return Case({"title": titles[0]}, answer=contacts[titles[0]])

        async def show(hands: Hands, case: Case) -> None:
            await _go_to_page(hands, case.values["title"])
            row = hands.page.locator(".wikitable tr", has_text="Contact")
            await hands.select_text(row.locator("td"), case.answer or "")

        return Workflow(
            name="look up a page's contact",
            start=self.start,
            shown="Who is the contact for {title}?",
            paraphrases=(
                'Tell me the contact person listed on "{title}"',
                "I have a question about {title}, who do I contact?",
                "look up {title} and give me the name of its contact",
                "Wer ist der Ansprechpartner für {title}?",
            ),
            near_misses=(
                "When was {title} last edited?",
                "Take the contact off {title}",
                "Who is the sponsor of {title}?",
            ),
            case=case,
            show=show,
        )

    def block_user(self) -> Workflow:
        def case(random: Random) -> Case:
            fake = self.source.faker(random)

            def draw() -> list[str]:
                name = random.choice((fake.user_name().capitalize(), f"{fake.first_name()} {fake.last_name()}"))
                return [name, f"{name}{random.randint(2, 99)}"]

            users = self.source.draw_new(draw)
            for user in shuffled(random, users):
                query(self.database, _ADD_USER, user)
                query(self.database, _ADD_ACTOR, user)
            reasons = (
                "spam",
                "repeated vandalism",
                f"advertising {fake.last_name()} Ltd",
                f"edit warring on the {fake.city()} page",
                f"ignored {random.randint(2, 9)} warnings from {fake.first_name()}",
            )
            values = {"user": users[0], "duration": random.choice(_DURATIONS), "reason": random.choice(reasons)}
            return Case(values, Change(added={("block", *values.values())}))

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await hands.click(page.get_by_role("link", name="Special pages"))
            await hands.click(page.get_by_role("link", name="Block user", exact=True))
            await hands.type(page.locator("#mw-bi-target input"), case.values["user"])
            await hands.press("Tab")
            await hands.click(page.locator("#mw-input-wpExpiry .oo-ui-dropdownWidget-handle"))
            await hands.click(page.get_by_role("option", name=case.values["duration"], exact=True))
            await hands.type(page.locator("input[name=wpReason-other]"), case.values["reason"])
            await hands.click(page.get_by_role("button", name="Block this user"))

        return Workflow(
            name="block a user",
            start=self.start,
            shown="Block the user {user} for {duration} with the reason {reason}",
            paraphrases=(
                'Give "{user}" a block of "{duration}", reason "{reason}"',
                "ban {user} for {duration}, reason: {reason}",
                "Because of {reason}, suspend the account {user} for {duration}",
                "Bloqueie o usuário {user} por {duration} com o motivo {reason}",
            ),
            near_misses=(
                "Was the user {user} ever blocked for {reason}?",
                "Unblock the user {user} with the reason {reason}",
                "Protect the Main Page for {duration} with the reason {reason}",
            ),
            case=case,
            show=show,
        )


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Application]:
    install_debian("php-cli", "php-sqlite3", "php-intl", "php-mbstring", "php-xml")
    root = unpack_debian("mediawiki", "mediawiki-classes") / "usr/share/mediawiki"
    folder = folder.resolve()
    (folder / "cache").mkdir(parents=True)
    port, password, settings = free_port(), secrets.token_hex(12), folder / "LocalSettings.php"
    variables = {"MW_CONFIG_FILE": str(settings)}
    options = {
        "dbtype": "sqlite",
        "dbname": "wiki",
        "dbpath": folder / "data",
        "confpath": folder,
        "server": f"http://127.0.0.1:{port}",
        "scriptpath": "",
        "skins": "Vector",
        "pass": password,
    }
    arguments = [f"--{name}={value}" for name, value in options.items()]
    run_command(["php", root / "maintenance/install.php", *arguments, "Team Wiki", _USER], folder, variables)
    settings.write_text(settings.read_text() + _SETTINGS)
    with (
        serving_php(root, port, folder, variables=variables) as origin,
        httpx2.Client(trust_env=False, timeout=120) as client,
    ):
        site = _MediaWiki(origin, password, folder / "data/wiki.sqlite", client)
        site.write_page("Main Page", f"Welcome to the team's wiki.\n\n{site.source.paragraphs(Random(0), 2)}")
        workflows = (site.append_line(), site.look_up_contact(), site.block_user())
        yield Application("MediaWiki", site.facts, site.sign_in, workflows)
