"""Runs and seeds Debian's Shaarli, a bookmark manager, and defines its workflows."""

import base64
import contextlib
import hashlib
import hmac
import json
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import httpx2
from playwright.async_api import Locator, Page

from scripts.benchmarks.apps import free_port
from scripts.benchmarks.workflows.hands import Hands
from scripts.benchmarks.workflows.held_out.php import serving_php
from scripts.benchmarks.workflows.held_out.values import Source, shuffled
from scripts.benchmarks.workflows.installing import install_debian
from scripts.benchmarks.workflows.workflow import Application, Case, Change, Fact, Workflow

_ROOT = Path("/usr/share/shaarli")
_USER = "robin"
_TAGS = ("work", "reading", "finance", "travel", "howto", "team", "later")
_ROUTER = """<?php
$path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
// Shaarli 0.12 mishandles a click that lands on the icon of a bulk action, so let it fall on the button.
if (str_ends_with($path, '/shaarli.min.css')) {
    header('Content-Type: text/css');
    header('Cache-Control: max-age=86400');
    exit(file_get_contents($_SERVER['DOCUMENT_ROOT'] . $path) . '#actions i { pointer-events: none }');
}
if (is_file($_SERVER['DOCUMENT_ROOT'] . $path) && !str_ends_with($path, '.php')) return false;
// Shaarli would fetch the bookmarked page to learn its title.
if ($path === '/admin/metadata') exit('{}');
$_SERVER['SCRIPT_NAME'] = '/index.php';
chdir($_SERVER['DOCUMENT_ROOT']);
require __DIR__ . '/index.php';
"""


def _configure(folder: Path, secret: str) -> None:
    """Writes the settings, and a copy of the entry point that reads them in place of the system's."""
    for name in ("data", "templates", "thumbnails", "pages"):
        (folder / name).mkdir()
    files = ("datastore", "ban_file", "updates", "update_check", "history")
    settings = {
        "resource": {
            **{name: f"{folder}/data/{name}.php" for name in files},
            "log": f"{folder}/data/log.txt",
            "data_dir": f"{folder}/data",
            "raintpl_tmp": f"{folder}/templates/",
            "thumbnails_cache": f"{folder}/thumbnails",
            "page_cache": f"{folder}/pages",
        },
        "credentials": {"login": _USER, "salt": "", "hash": hashlib.sha1(f"{secret}{_USER}".encode()).hexdigest()},
        "general": {"title": "Robin's links", "timezone": "UTC", "retrieve_description": False, "enabled_plugins": []},
        "api": {"enabled": True, "secret": secret},
        "updates": {"check_updates": False},
        "thumbnails": {"mode": "none"},
        "translation": {"language": "en"},
    }
    (folder / "data/config.json.php").write_text(f"<?php /*\n{json.dumps(settings)}\n*/ ?>")
    entry = (_ROOT / "index.php").read_text().replace("__DIR__", f"'{_ROOT}'")
    (folder / "index.php").write_text(entry.replace("new ConfigManager()", "new ConfigManager(__DIR__.'/data/config')"))
    (folder / "router.php").write_text(_ROUTER)


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _fact(title: str, url: str, description: str, tags: Sequence[str], private: bool) -> Fact:
    return ("shaare", title, url, description.strip(), " ".join(tags), "private" if private else "public")


def _row(page: Page, title: str) -> Locator:
    heading = page.locator(".linklist-link").filter(has_text=re.compile(f"^{re.escape(title)}$"))
    return page.locator(".linklist-item").filter(has=heading)


class _Shaarli:
    def __init__(self, origin: str, secret: str, client: httpx2.Client) -> None:
        self.origin = origin
        self.secret = secret
        self.client = client
        self.source = Source()

    def call(self, method: str, path: str, body: object = None) -> httpx2.Response:
        parts = ({"typ": "JWT", "alg": "HS512"}, {"iat": int(time.time()) - 5})
        claim = ".".join(_encode(json.dumps(part).encode()) for part in parts)
        token = f"{claim}.{_encode(hmac.digest(self.secret.encode(), claim.encode(), 'sha512'))}"
        url, headers = f"{self.origin}/api/v1/{path}", {"Authorization": f"Bearer {token}"}
        return self.client.request(method, url, json=body, headers=headers).raise_for_status()

    def facts(self) -> list[Fact]:
        settings = self.call("GET", "info").json()["settings"]
        facts: list[Fact] = [("setting", name, str(value)) for name, value in settings.items()]
        for link in self.call("GET", "links?limit=all").json():
            url = "" if "/shaare/" in link["url"] else link["url"]  # A note's address is its id.
            facts.append(_fact(link["title"], url, link["description"], link["tags"], link["private"]))
        return facts

    async def sign_in(self, page: Page) -> None:
        await page.goto(f"{self.origin}/login")
        form = page.locator("#login-form")
        await form.get_by_placeholder("Username").fill(_USER)
        await form.get_by_placeholder("Password").fill(self.secret)
        await form.get_by_role("button", name="Login").click()
        await page.locator("#shaarli-menu-shaare").wait_for()

    def add_bookmark(self, random: Random, title: str) -> Fact:
        fake = self.source.faker(random)
        url = f"https://{fake.domain_word()}.example/{fake.slug(title)}"
        description, tags = fake.sentence(), random.sample(_TAGS, random.randint(1, 2))
        self.call("POST", "links", {"title": title, "url": url, "description": description, "tags": tags})
        return _fact(title, url, description, tags, private=False)

    def post_note(self) -> Workflow:
        def case(random: Random) -> Case:
            title, text = self.source.title(random), self.source.line(random)
            return Case({"title": title, "text": text}, Change(added={_fact(title, "", text, (), private=False)}))

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await hands.click(page.locator("#shaarli-menu-shaare"))
            await hands.click(page.get_by_role("button", name="Add link", exact=True))
            await hands.type(page.locator("#lf_title"), case.values["title"])
            await hands.type(page.locator("#lf_description"), case.values["text"])
            await hands.click(page.get_by_role("button", name="Save"))

        return Workflow(
            name="post a note",
            start=f"{self.origin}/",
            shown='Post a note titled "{title}" that says "{text}"',
            paraphrases=(
                'new note please, heading "{title}", body "{text}"',
                "Jot down {text} in a note called {title}",
                "Can you make me a note named {title} with the text {text}",
                "Crea una nota con el título {title} y el texto {text}",
            ),
            near_misses=(
                'Do I already have a note titled "{title}"?',
                'Take the words "{text}" out of the note "{title}"',
                'Rename the tag "{title}" to "{text}"',
            ),
            case=case,
            show=show,
        )

    def make_private(self) -> Workflow:
        def case(random: Random) -> Case:
            groups = [self.source.like_names(random) for _ in range(random.randint(2, 4))]
            titles = [group[0] for group in groups]
            beside = [random.choice(group[1:]) for group in groups]
            added = {title: self.add_bookmark(random, title) for title in shuffled(random, titles + beside)}
            public = {added[title] for title in titles}
            private = {(*fact[:-1], "private") for fact in public}
            return Case({"titles": f"{', '.join(titles[:-1])} and {titles[-1]}"}, Change(private, public))

        async def show(hands: Hands, case: Case) -> None:
            for title in re.split(", | and ", case.values["titles"]):
                await hands.click(_row(hands.page, title).get_by_role("checkbox"))
            await hands.click(hands.page.get_by_role("link", name="Set private"))

        return Workflow(
            name="make several bookmarks private",
            start=f"{self.origin}/",
            shown="Make the bookmarks {titles} private",
            paraphrases=(
                'Set these links to private: "{titles}"',
                "{titles} should not be public any more, switch them to private",
                "hide {titles} from visitors by marking them private",
                "Passe les liens {titles} en privé",
            ),
            near_misses=(
                "Are the bookmarks {titles} private?",
                "Make the bookmarks {titles} public",
                "Pin the bookmarks {titles} to the top",
            ),
            case=case,
            show=show,
        )

    def delete_bookmark(self) -> Workflow:
        def case(random: Random) -> Case:
            titles = self.source.like_names(random)
            added = {title: self.add_bookmark(random, title) for title in shuffled(random, titles)}
            return Case({"title": titles[0]}, Change(removed={added[titles[0]]}))

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await hands.type(page.locator("#search-linklist").get_by_placeholder("Search text"), case.values["title"])
            await hands.press("Enter")
            await hands.confirm(_row(page, case.values["title"]).get_by_role("link", name="Delete", exact=True))

        return Workflow(
            name="find and delete a bookmark",
            start=f"{self.origin}/",
            shown='Find the bookmark "{title}" and delete it',
            paraphrases=(
                'Remove the link "{title}" from my bookmarks',
                "I don't need {title} any more, get rid of that bookmark",
                "trash the {title} link",
                "Lösche das Lesezeichen {title}",
            ),
            near_misses=(
                'When did I save the bookmark "{title}"?',
                'Bring back the deleted bookmark "{title}"',
                'Find the tag "{title}" and delete it',
            ),
            case=case,
            show=show,
        )


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Application]:
    install_debian("php-cli", "php-cgi", "shaarli", "fonts-fork-awesome")  # Without php-cgi it would bring Apache.
    folder.mkdir(parents=True, exist_ok=True)
    folder, secret = folder.resolve(), secrets.token_hex(12)
    _configure(folder, secret)
    with (
        serving_php(_ROOT, free_port(), folder, folder / "router.php") as origin,
        httpx2.Client(trust_env=False, timeout=60) as client,
    ):
        site, random = _Shaarli(origin, secret, client), Random(0)
        for _ in range(12):
            site.add_bookmark(random, site.source.title(random))
        workflows = (site.post_note(), site.make_private(), site.delete_bookmark())
        yield Application("Shaarli", site.facts, site.sign_in, workflows)
