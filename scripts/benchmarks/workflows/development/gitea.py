"""Runs and seeds conda-forge's Gitea, and defines its workflows."""

import contextlib
import os
import pwd
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import httpx2
from faker import Faker
from playwright.async_api import Page

from scripts.benchmarks.apps import free_port, serving
from scripts.benchmarks.workflows.database import read_facts, run_sql
from scripts.benchmarks.workflows.development.seeding import (
    PASSWORD,
    draw_like_named,
    draw_title,
    draw_until,
    make_faker,
    shuffled,
)
from scripts.benchmarks.workflows.hands import Hands
from scripts.benchmarks.workflows.installing import install_conda, install_debian, run_command
from scripts.benchmarks.workflows.workflow import Application, Case, Change, Fact, Workflow

_USER = "morgan"
_REPOSITORY = f"{_USER}/storefront"
_LABELS = ("bug", "debug tools", "documentation", "help wanted", "needs design", "performance", "question", "security")
_WIKI_UNIT = "5"
"""Gitea's number for the wiki among a repository's units."""
_SETTINGS = """
RUN_USER = {system_user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass(frozen=True)
class _Gitea:
    origin: str
    database: Path
    api: httpx2.Client

    def post(self, path: str, **fields: object) -> Any:
        return self.api.post(path, json=fields).raise_for_status().json()

    def add_issue(self, title: str, body: str) -> int:
        return int(self.post(f"repos/{_REPOSITORY}/issues", title=title, body=body)["number"])

    def is_free(self, title: str) -> bool:
        return not run_sql(self.database, "select 1 from issue where name = ?", title)


def _read_facts(database: Path) -> list[Fact]:
    return read_facts(
        database,
        """select 'issue', repository.name, issue.name, content, iif(is_closed, 'closed', 'open')
           from issue join repository on repository.id = repo_id""",
        "select 'comment', name, comment.content from comment join issue on issue.id = issue_id where type = 0",
        """select 'labelled', issue.name, label.name from issue_label
           join issue on issue.id = issue_id join label on label.id = label_id""",
        """select 'assigned', issue.name, user.name from issue_assignees
           join issue on issue.id = issue_id join user on user.id = assignee_id""",
        "select 'locked', name from issue where is_locked",
        "select 'label', name, color from label",
        "select 'milestone', name from milestone",
        """select 'repository', name, description, website, is_private, is_archived, is_template, num_stars
           from repository""",
        "select 'unit', name, type from repo_unit join repository on repository.id = repo_id",
        "select 'user', name, full_name, email from user",
    )


def _draw_filing_case(gitea: _Gitea, random: Random) -> Case:
    fake = make_faker(random)
    title = draw_until(partial(draw_title, fake), gitea.is_free)
    description, label = fake.paragraph(random.randint(1, 3)), random.choice(_LABELS)
    added = {("issue", "storefront", title, description, "open"), ("labelled", title, label)}
    return Case({"title": title, "description": description, "label": label}, Change(added=added))


async def _open_issues(hands: Hands) -> None:
    await hands.click(hands.page.locator(f".secondary-nav a[href='/{_REPOSITORY}/issues']"))


async def _show_filing(hands: Hands, case: Case) -> None:
    page = hands.page
    await _open_issues(hands)
    await hands.click(page.get_by_role("link", name="New Issue"))
    await hands.type(page.locator("#issue_title"), case.values["title"])
    await hands.type(page.locator("textarea[name=content]"), case.values["description"])
    labels = page.locator(".issue-sidebar-combo", has=page.locator("[name=label_ids]"))
    await hands.click(labels.get_by_text("Labels", exact=True))
    await hands.click(labels.locator(".menu").get_by_text(case.values["label"], exact=True))
    await hands.click(page.get_by_role("button", name="Create Issue"))


def _draw_closing_case(gitea: _Gitea, random: Random) -> Case:
    fake = make_faker(random)
    titles, body, comment = draw_like_named(fake, gitea.is_free), fake.paragraph(), fake.sentence(8)
    for title in shuffled(fake, titles):
        gitea.add_issue(title, body)
    issue = ("issue", "storefront", titles[0], body)
    change = Change(added={(*issue, "closed"), ("comment", titles[0], comment)}, removed={(*issue, "open")})
    return Case({"title": titles[0], "comment": comment}, change)


async def _show_closing(hands: Hands, case: Case) -> None:
    page = hands.page
    await _open_issues(hands)
    await hands.click(page.locator("#issue-list").get_by_role("link", name=case.values["title"], exact=True))
    await hands.type(page.locator("#comment-form textarea[name=content]"), case.values["comment"])
    await hands.click(page.locator("#status-button"))


def _draw_report(fake: Faker, version: str) -> str:
    details = [f"Customer: {fake.company()}", f"Version: {version}", f"Time zone: {fake.timezone()}"]
    items = "\n".join(f"- {detail}" for detail in details)
    folded = f"<details><summary>Environment</summary>\n\n{items}\n\n</details>"
    return "\n\n".join([*fake.paragraphs(fake.random_int(1, 3)), folded])


def _draw_version_case(gitea: _Gitea, random: Random) -> Case:
    fake = make_faker(random)
    version = fake.numerify(random.choice(("%.#.#", "%.%#.#-rc%", "202#.%")))
    number = gitea.add_issue(draw_until(partial(draw_title, fake), gitea.is_free), _draw_report(fake, version))
    return Case({"number": str(number)}, answer=version)


async def _show_version(origin: str, hands: Hands, case: Case) -> None:
    assert case.answer
    await hands.open(f"{origin}/{_REPOSITORY}/issues/{case.values['number']}")
    await hands.click(hands.page.locator(".render-content summary"))
    await hands.select_text(hands.page.locator(".render-content li", has_text="Version:"), case.answer)


def _draw_wiki_case(gitea: _Gitea, random: Random) -> Case:
    fake = make_faker(random)
    taken = [name for (name,) in run_sql(gitea.database, "select name from repository")]
    name = draw_until(
        lambda: random.choice((fake.slug(), f"{fake.domain_word()}-api", f"{fake.word()}_{fake.word()}")),
        lambda name: not any(name in other for other in taken),
    )
    for like_named in shuffled(fake, [name, random.choice((f"{name}-v2", f"old-{name}"))]):
        gitea.post("user/repos", name=like_named, description=fake.catch_phrase())
    return Case({"repository": name}, Change(removed={("unit", name, _WIKI_UNIT)}))


async def _show_wiki(hands: Hands, case: Case) -> None:
    page, name = hands.page, case.values["repository"]
    await hands.type(page.locator("#dashboard-repo-list input[type=search]"), name)
    await hands.click(page.locator(f"#dashboard-repo-list a[href$='/{_USER}/{name}']"))
    await hands.click(page.locator(".secondary-nav").get_by_role("link", name="Settings"))
    box = page.locator("[name=enable_wiki]")
    await hands.click(box)
    await hands.click(page.locator("form", has=box).get_by_role("button", name="Update Settings"))


def _list_workflows(gitea: _Gitea) -> list[Workflow]:
    repository = f"{gitea.origin}/{_REPOSITORY}"
    return [
        Workflow(
            name="file_issue",
            start=repository,
            shown='File an issue titled "{title}" with the description "{description}" and the label "{label}"',
            paraphrases=(
                'Open a new "{label}" issue called "{title}" that says "{description}"',
                "Report {title} under the label {label}. As the text, write: {description}",
                "New ticket please, tagged {label}, body: {description} Its heading is {title}",
                'Crea una incidencia con el título "{title}", la etiqueta "{label}" y la descripción "{description}"',
            ),
            near_misses=(
                'Is there an issue titled "{title}" with the label "{label}"?',
                'Delete the issue titled "{title}" with the label "{label}"',
                'Create a milestone titled "{title}" with the description "{description}"',
            ),
            case=partial(_draw_filing_case, gitea),
            show=_show_filing,
        ),
        Workflow(
            name="close_issue",
            start=repository,
            shown='Close the issue "{title}" with the comment "{comment}"',
            paraphrases=(
                'Reply "{comment}" on "{title}" and close it',
                "{title} is resolved, so shut it and leave this note: {comment}",
                "Write {comment} under the issue {title}, then mark it as closed",
                "Schließe das Issue „{title}“ mit dem Kommentar „{comment}“",
            ),
            near_misses=(
                'Was the issue "{title}" closed with the comment "{comment}"?',
                'Reopen the issue "{title}" with the comment "{comment}"',
                'Close the pull request "{title}" with the comment "{comment}"',
            ),
            case=partial(_draw_closing_case, gitea),
            show=_show_closing,
        ),
        Workflow(
            name="ask_version",
            start=repository,
            shown="Which version is issue {number} about?",
            paraphrases=(
                'Tell me the version given in issue "{number}"',
                "Look up #{number} and say what version the customer runs",
                "I need the affected version from issue number {number}",
                "Quelle version est concernée par le ticket {number} ?",
            ),
            near_misses=(
                "Which customer is issue {number} about?",
                "Remove the version from issue {number}",
                "Which version is pull request {number} about?",
            ),
            case=partial(_draw_version_case, gitea),
            show=partial(_show_version, gitea.origin),
        ),
        Workflow(
            name="disable_wiki",
            start=f"{gitea.origin}/",
            shown="Turn off the wiki of the repository {repository}",
            paraphrases=(
                'Disable the wiki for "{repository}"',
                "{repository} doesn't need a wiki, switch that feature off",
                "In the settings of {repository}, untick the wiki",
                "Disattiva la wiki del repository {repository}",
            ),
            near_misses=(
                "Is the wiki of the repository {repository} turned off?",
                "Turn on the wiki of the repository {repository}",
                "Turn off the issue tracker of the repository {repository}",
            ),
            case=partial(_draw_wiki_case, gitea),
            show=_show_wiki,
        ),
    ]


async def _sign_in(origin: str, page: Page) -> None:
    await page.goto(f"{origin}/user/login")
    if await page.locator("#user_name").count():
        await page.fill("#user_name", _USER)
        await page.fill("#password", PASSWORD)
        await page.press("#password", "Enter")
    await page.wait_for_selector("#dashboard-repo-list")


def _seed(gitea: _Gitea) -> None:
    fake = make_faker(Random(0))
    gitea.post("user/repos", name="storefront", description="The web shop", auto_init=True)
    for label in _LABELS:
        gitea.post(f"repos/{_REPOSITORY}/labels", name=label, color=fake.hex_color())
    for _ in range(7):
        gitea.add_issue(draw_title(fake), _draw_report(fake, fake.numerify("%.#.#")))


@contextlib.contextmanager
def _installed(port: int) -> Iterator[tuple[Path, list[str]]]:
    """Gives a temporary home with Gitea and its settings, and the command that runs it.

    Gitea does not run as root, so root runs it as nobody, who cannot reach root's cache or folders.
    """
    install_debian("git")
    program, is_root = install_conda("gitea") / "gitea", os.geteuid() == 0
    user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="gitea-") as name:
        home = Path(name)
        shutil.copy(program, home)
        (home / "app.ini").write_text(_SETTINGS.format(system_user=user.pw_name, folder=home, port=port))
        command = [str(home / "gitea"), "--config", str(home / "app.ini")]
        if is_root:
            for path in (home, *home.iterdir()):
                os.chown(path, user.pw_uid, user.pw_gid)
            command = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups", *command]
        yield home, ["env", f"--chdir={home}", f"HOME={home}", f"USER={user.pw_name}", *command]


def _add_account(command: list[str]) -> str:
    """Creates the database and the simulated user's account, and returns a token for the API."""
    run_command([*command, "migrate"])
    account = ["--username", _USER, "--password", PASSWORD, "--email", f"{_USER}@example.com", "--access-token"]
    return str(re.findall("[0-9a-f]{40}", run_command([*command, "admin", "user", "create", "--admin", *account]))[0])


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Application]:
    folder.mkdir(parents=True, exist_ok=True)
    port = free_port()
    with _installed(port) as (home, command):
        headers = {"Authorization": f"token {_add_account(command)}"}
        with (
            serving([*command, "web"], port, folder) as origin,
            httpx2.Client(base_url=f"{origin}/api/v1/", headers=headers, timeout=60, trust_env=False) as api,
        ):
            gitea = _Gitea(origin, home / "gitea.db", api)
            _seed(gitea)
            facts = partial(_read_facts, gitea.database)
            yield Application("gitea", facts, partial(_sign_in, origin), _list_workflows(gitea))
