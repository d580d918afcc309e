"""Runs and seeds PyPI's Wagtail, with a page type for news, and defines its workflows."""

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import httpx2
from playwright.async_api import Page

from scripts.benchmarks.apps import free_port, serving
from scripts.benchmarks.workflows.database import query
from scripts.benchmarks.workflows.hands import Hands
from scripts.benchmarks.workflows.held_out.values import Source, shuffled
from scripts.benchmarks.workflows.installing import install_pypi, run_command
from scripts.benchmarks.workflows.workflow import Application, Case, Change, Fact, Workflow

_USER = "robin"
_CATEGORIES = ("Company", "Events", "Hiring", "Press release", "Product update", "Research")
_MODELS = f"""
from wagtail.admin.panels import FieldPanel


class NewsPage(Page):
    category = models.CharField(max_length=40, choices=[(name, name) for name in {_CATEGORIES}])
    summary = models.TextField()
    content_panels = Page.content_panels + [FieldPanel("category"), FieldPanel("summary")]
    subpage_types = []
    template = "base.html"


HomePage.subpage_types = ["home.NewsPage"]
"""
# A case's pages are made inside the server, since starting Django for each would take seconds.
_SEEDING = """
import json
from django.http import HttpResponse
from django.views.decorators.csrf import csrf_exempt
from home.models import HomePage, NewsPage


@csrf_exempt
def seed(request):
    for fields in json.loads(request.body):
        HomePage.objects.first().add_child(instance=NewsPage(**fields)).save_revision().publish()
    return HttpResponse()


urlpatterns.insert(0, path(settings.SEEDING_PATH, seed))
"""
# Saving drafts by itself is off, or a task that rightly stops halfway would have written something.
_SETTINGS = """
from .base import *

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1"]
WAGTAIL_ENABLE_UPDATE_CHECK = WAGTAIL_ENABLE_WHATS_NEW_BANNER = False
WAGTAIL_GRAVATAR_PROVIDER_URL = None
WAGTAIL_AUTOSAVE_INTERVAL = 0
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "wagtail_session", "wagtail_csrf"
MIDDLEWARE.insert(1, "whitenoise.middleware.WhiteNoiseMiddleware")
WHITENOISE_USE_FINDERS, WHITENOISE_MAX_AGE, STATIC_ROOT = True, 86400, None
DATABASES["default"]["OPTIONS"] = {
    "init_command": "PRAGMA synchronous=OFF", "transaction_mode": "IMMEDIATE", "timeout": 30
}
"""
_PREPARE = """
import os
import django
from django.core.management import call_command

django.setup()
call_command("makemigrations", "home")
call_command("migrate")
django.contrib.auth.get_user_model().objects.create_superuser(os.environ["LOGIN"], password=os.environ["PASSWORD"])
"""
_FACTS = (
    """SELECT 'page', draft_title, coalesce(category, ''), coalesce(summary, ''),
    CASE WHEN NOT live THEN 'draft' WHEN has_unpublished_changes THEN 'live and draft' ELSE 'live' END
    FROM wagtailcore_page LEFT JOIN home_newspage ON page_ptr_id = id""",
    "SELECT 'redirect', old_path, redirect_link, is_permanent FROM wagtailredirects_redirect",
    "SELECT 'user', username, email, is_active, is_superuser FROM auth_user",
    "SELECT 'group', name FROM auth_group",
    "SELECT 'site', hostname, site_name FROM wagtailcore_site",
)


class _Wagtail:
    def __init__(self, origin: str, secret: str, database: Path, client: httpx2.Client) -> None:
        self.origin = origin
        self.secret = secret
        self.database = database
        self.client = client
        self.source = Source()
        ((home,),) = query(database, "SELECT page_ptr_id FROM home_homepage")
        self.listing = f"{origin}/admin/pages/{home}/"

    def facts(self) -> list[Fact]:
        return [fact for statement in _FACTS for fact in query(self.database, statement)]

    async def sign_in(self, page: Page) -> None:
        await page.goto(f"{self.origin}/admin/login/")
        await page.locator("#id_username").fill(_USER)
        await page.locator("#id_password").fill(self.secret)
        await page.get_by_role("button", name="Sign in").click()
        await page.wait_for_url(f"{self.origin}/admin/")

    def add_pages(self, random: Random, titles: Sequence[str]) -> dict[str, Fact]:
        fake = self.source.faker(random)
        pages = [
            {"title": title, "category": random.choice(_CATEGORIES), "summary": fake.sentence()} for title in titles
        ]
        self.client.post(f"{self.origin}/{self.secret}", json=pages).raise_for_status()
        return {page["title"]: ("page", *page.values(), "live") for page in pages}

    def publish_news(self) -> Workflow:
        def case(random: Random) -> Case:
            title, summary = self.source.title(random), self.source.line(random)
            values = {"title": title, "category": random.choice(_CATEGORIES), "summary": summary}
            return Case(values, Change(added={("page", *values.values(), "live")}))

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await hands.click(page.get_by_role("link", name="Add child page").first)
            await hands.type(page.locator("#id_title"), case.values["title"])
            await hands.choose(page.locator("#id_category"), case.values["category"])
            await hands.type(page.locator("#id_summary"), case.values["summary"])
            await hands.click(page.get_by_role("button", name="More actions"))
            await hands.click(page.get_by_role("button", name="Publish", exact=True))

        return Workflow(
            name="publish a news page",
            start=self.listing,
            shown='Publish a news page "{title}" in the category {category} with the summary "{summary}"',
            paraphrases=(
                'Add a news item and make it live: title "{title}", summary "{summary}", category "{category}"',
                "Under {category}, post a story headlined {title} whose summary is {summary}",
                "put up a new article called {title}, summary {summary}, and file it under {category}",
                "Veröffentliche eine Nachricht mit dem Titel {title} in der Kategorie {category}, Kurztext: {summary}",
            ),
            near_misses=(
                'Have we published a news page "{title}" in the category {category}?',
                'Delete the news page "{title}" from the category {category}',
                'Upload a document "{title}" to the collection {category}',
            ),
            case=case,
            show=show,
        )

    def unpublish_page(self) -> Workflow:
        def case(random: Random) -> Case:
            titles = self.source.like_names(random)
            live = self.add_pages(random, shuffled(random, titles))[titles[0]]
            return Case({"title": titles[0]}, Change(added={(*live[:-1], "draft")}, removed={live}))

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            row = page.get_by_role("row").filter(has=page.get_by_role("link", name=case.values["title"], exact=True))
            await hands.hover(row)
            await hands.click(row.get_by_role("button", name="More options"))
            await hands.click(page.get_by_role("link", name="Unpublish"))
            await hands.click(page.get_by_role("button", name="Yes, unpublish it"))

        return Workflow(
            name="unpublish a page",
            start=self.listing,
            shown="Unpublish the page {title}",
            paraphrases=(
                'Take "{title}" offline',
                "{title} shouldn't be live any more, turn it back into a draft",
                "pull {title} from the live site but keep the page",
                "Cofnij publikację strony {title}",
            ),
            near_misses=(
                "Is the page {title} still published?",
                "Publish the existing page {title} again",
                "Deactivate the user {title}",
            ),
            case=case,
            show=show,
        )

    def look_up_redirect(self) -> Workflow:
        def case(random: Random) -> Case:
            fake = self.source.faker(random)

            def draw() -> list[str]:
                path = random.choice((f"/{fake.slug()}", f"/{fake.word()}/{fake.random_int(2, 99)}", f"/{fake.word()}"))
                return [path, f"{path}-old", f"/archive{path}"]

            paths = self.source.draw_new(draw)
            links = {path: f"https://{fake.domain_word()}.example/{fake.word()}" for path in shuffled(random, paths)}
            for path, link in links.items():
                query(
                    self.database,
                    "INSERT INTO wagtailredirects_redirect (old_path, redirect_link, is_permanent,"
                    " redirect_page_route_path, automatically_created) VALUES (?, ?, 1, '', 0)",
                    path,
                    link,
                )
            return Case({"path": paths[0]}, answer=links[paths[0]])

        async def show(hands: Hands, case: Case) -> None:
            page = hands.page
            await hands.click(page.get_by_role("button", name="Settings"))
            await hands.click(page.get_by_role("link", name="Redirects"))
            await hands.type(page.locator("#id_q"), case.values["path"])
            await hands.press("Enter")  # Or the list would load again, in the middle of the drag.
            await page.wait_for_url("**/*q=*")
            row = page.get_by_role("row").filter(has=page.get_by_role("link", name=case.values["path"], exact=True))
            await hands.select_text(row, case.answer or "")

        return Workflow(
            name="look up a redirect",
            start=f"{self.origin}/admin/",
            shown="Where does {path} redirect to?",
            paraphrases=(
                'What is the target of the redirect from "{path}"?',
                "If someone opens {path} which address do they get sent to",
                "check the redirects and tell me where {path} points",
                "Vers quelle adresse {path} est-il redirigé ?",
            ),
            near_misses=(
                "Is the redirect from {path} permanent or temporary?",
                "Stop redirecting {path}",
                "Which pages link to {path}?",
            ),
            case=case,
            show=show,
        )


def _create_project(programs: Path, folder: Path, secret: str, variables: dict[str, str]) -> None:
    run_command([programs / "wagtail", "start", "newsroom", folder])
    for name, addition in (("home/models.py", _MODELS), ("newsroom/urls.py", _SEEDING)):
        (folder / name).write_text((folder / name).read_text() + addition)
    settings = f"{_SETTINGS}SECRET_KEY = {secrets.token_hex(32)!r}\nSEEDING_PATH = {secret!r}\n"
    (folder / "newsroom/settings/dev.py").write_text(settings)
    run_command([programs / "python", "-c", _PREPARE], folder, {**variables, "LOGIN": _USER, "PASSWORD": secret})


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Application]:
    programs = install_pypi("wagtail==8.1.1", "waitress", "whitenoise")
    folder, port, secret = folder.resolve(), free_port(), secrets.token_hex(12)
    folder.mkdir(parents=True, exist_ok=True)
    variables = {"DJANGO_SETTINGS_MODULE": "newsroom.settings.dev"}
    _create_project(programs, folder, secret, variables)
    command = (programs / "waitress-serve", f"--listen=127.0.0.1:{port}", "newsroom.wsgi:application")
    with serving(command, port, folder, variables) as origin, httpx2.Client(trust_env=False, timeout=120) as client:
        site, random = _Wagtail(origin, secret, folder / "db.sqlite3", client), Random(0)
        site.add_pages(random, [site.source.title(random) for _ in range(5)])
        workflows = (site.publish_news(), site.unpublish_page(), site.look_up_redirect())
        yield Application("Wagtail", site.facts, site.sign_in, workflows)
