"""Runs and seeds Debian's Fossil, and defines its workflows."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from faker import Faker
from playwright.async_api import Locator, Page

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
from scripts.benchmarks.workflows.installing import install_debian, run_command
from scripts.benchmarks.workflows.workflow import Application, Case, Change, Fact, Workflow

_USER = "morgan"
_SEVERITIES = ("Critical", "Severe", "Important", "Minor", "Cosmetic")
_FIELD_DEFAULTS = {
    "type": "Code_Defect",
    "status": "Open",
    "severity": "",
    "priority": "Immediate",
    "resolution": "Open",
    "subsystem": "",
    "foundin": "",
    "private_contact": "",
}
"""A field is a fact only where it differs from this, because Fossil's forms fill some in unasked."""


def _make_variables(repository: Path) -> dict[str, str]:
    return {"FOSSIL_HOME": str(repository.parent), "FOSSIL_USER": _USER}


def _run_fossil(repository: Path, *arguments: str) -> None:
    run_command(["fossil", *arguments, "-R", repository], variables=_make_variables(repository))


def _read_facts(repository: Path) -> list[Fact]:
    return read_facts(
        repository,
        "select 'ticket', title from ticket",
        *(
            f"select '{field}', title, {field} from ticket where {field} not in ('', '{default}')"
            for field, default in _FIELD_DEFAULTS.items()
        ),
        "select 'remark', title, icomment from ticketchng join ticket using (tkt_id) where icomment != ''",
        "select 'wiki revision', substr(tagname, 6) from tagxref join tag using (tagid) where tagname glob 'wiki-*'",
        "select 'user', login, cap from user",
        "select 'setting', name, value from config where name in ('project-name', 'project-description')",
    )


def _is_free(repository: Path, title: str) -> bool:
    return not run_sql(repository, "select 1 from ticket where title = ?", title)


def _add_ticket(repository: Path, fake: Faker, title: str) -> str:
    """Adds a ticket, and returns its contact's address."""
    contact = fake.email()
    fields = {"title": title, "private_contact": contact, "severity": fake.random.choice(_SEVERITIES)}
    fields = _FIELD_DEFAULTS | fields | {"comment": fake.paragraph()}
    _run_fossil(repository, "ticket", "add", *(text for field in fields.items() if field[1] for text in field))
    return contact


def _add_like_named_tickets(repository: Path, fake: Faker) -> tuple[str, str]:
    """Adds three tickets with like titles, and returns the title and the contact of the one that a case is about."""
    titles = draw_like_named(fake, partial(_is_free, repository))
    contacts = {title: _add_ticket(repository, fake, title) for title in shuffled(fake, titles)}
    return titles[0], contacts[titles[0]]


def _draw_reporting_case(repository: Path, random: Random) -> Case:
    fake = make_faker(random)
    title = draw_until(partial(draw_title, fake), partial(_is_free, repository))
    version, severity, details = fake.numerify("%.%#"), random.choice(_SEVERITIES), fake.sentence(random.randint(5, 20))
    added = {("ticket", title), ("foundin", title, version), ("severity", title, severity), ("remark", title, details)}
    values = {"title": title, "version": version, "severity": severity, "details": details}
    return Case(values, Change(added=added))


def _find_link(page: Page, name: str) -> Locator:
    return page.get_by_role("link", name=name, exact=True).first


async def _submit(hands: Hands) -> None:
    await hands.click(hands.page.locator("[name=preview]"))
    await hands.click(hands.page.locator("[name=submit]"))


async def _show_reporting(hands: Hands, case: Case) -> None:
    page = hands.page
    await hands.click(_find_link(page, "Tickets"))
    await hands.click(page.get_by_role("link", name="New ticket").first)
    await hands.type(page.locator("[name=title]"), case.values["title"])
    await hands.type(page.locator("[name=foundin]"), case.values["version"])
    await hands.choose(page.locator("[name=severity]"), case.values["severity"])
    await hands.type(page.locator("[name=icomment]"), case.values["details"])
    await _submit(hands)


def _draw_contact_case(repository: Path, random: Random) -> Case:
    title, contact = _add_like_named_tickets(repository, make_faker(random))
    return Case({"title": title}, answer=contact)


async def _open_ticket(hands: Hands, title: str) -> None:
    page = hands.page
    await hands.click(_find_link(page, "Tickets"))
    await hands.click(_find_link(page, "All Tickets"))
    row = page.locator("table.report tr", has=page.get_by_text(title, exact=True))
    await hands.click(row.get_by_role("link").first)


async def _show_contact(hands: Hands, case: Case) -> None:
    assert case.answer
    await _open_ticket(hands, case.values["title"])
    await hands.select_text(hands.page.locator("td.tktDspLabel:has-text('Contact:') + td"), case.answer)


def _add_release_page(repository: Path, fake: Faker, name: str) -> str:
    """Adds a wiki page about a release, and returns the build that it names."""
    build = fake.hexify(fake.numerify("%.#.#+^^^^^"))
    lines = [fake.paragraph(), f"* Owner: {fake.name()}\n* Build: {build}\n* Date: {fake.date()}", fake.paragraph()]
    source = repository.with_name("page.md")
    source.write_text("\n\n".join(lines))
    _run_fossil(repository, "wiki", "create", name, str(source), "--mimetype", "markdown")
    return build


def _draw_copying_case(repository: Path, random: Random) -> Case:
    fake = make_faker(random)
    title, _ = _add_like_named_tickets(repository, fake)
    taken = [tag for (tag,) in run_sql(repository, "select tagname from tag")]
    name = draw_until(
        lambda: random.choice((f"Release {random.randint(2, 999)}", f"{fake.city()} rollout", fake.color_name())),
        lambda name: not any(name in tag for tag in taken),
    )
    builds = {page: _add_release_page(repository, fake, page) for page in shuffled(fake, [name, f"{name} draft"])}
    return Case({"page": name, "title": title}, Change(added={("foundin", title, builds[name])}))


async def _show_copying(hands: Hands, case: Case) -> None:
    page = hands.page
    await hands.click(_find_link(page, case.values["page"]))
    line = page.locator(".content li", has_text="Build:")
    await hands.select_text(line, (await line.inner_text()).removeprefix("Build:").strip())
    await hands.press("Control+c")
    await _open_ticket(hands, case.values["title"])
    await hands.click(_find_link(page, "Edit"))
    await hands.click(page.locator("[name=foundin]"))
    await hands.press("Control+v")
    await _submit(hands)


def _list_workflows(origin: str, repository: Path) -> list[Workflow]:
    return [
        Workflow(
            name="report_bug",
            start=f"{origin}/timeline",
            shown="Report the bug {title} in version {version} with severity {severity} and the details {details}",
            paraphrases=(
                'Create a ticket "{title}" for version "{version}", severity "{severity}", described as "{details}"',
                "Log a {severity} defect against {version}. Call it {title} and explain: {details}",
                "{details} That is what happens in {version}; raise it as {title}, rated {severity}",
                "Melde den Fehler „{title}“ in Version {version} mit Schweregrad {severity} und dem Text „{details}“",
            ),
            near_misses=(
                "Has the bug {title} been reported in version {version} with severity {severity}?",
                "Withdraw the report of the bug {title} in version {version} with severity {severity}",
                "Write the wiki page {title} about version {version} with the details {details}",
            ),
            case=partial(_draw_reporting_case, repository),
            show=_show_reporting,
        ),
        Workflow(
            name="ask_contact",
            start=f"{origin}/timeline",
            shown='Who is the contact for the ticket "{title}"?',
            paraphrases=(
                'Give me the contact address on "{title}"',
                "I want to write to whoever reported {title}, what's their email?",
                "Look up the ticket {title} and tell me its contact",
                "Qual é o contato do ticket {title}?",
            ),
            near_misses=(
                'What is the severity of the ticket "{title}"?',
                'Remove the contact from the ticket "{title}"',
                'Who is the contact for the wiki page "{title}"?',
            ),
            case=partial(_draw_contact_case, repository),
            show=_show_contact,
        ),
        Workflow(
            name="copy_build",
            start=f"{origin}/wcontent",
            shown='Copy the build from the wiki page "{page}" into the version of the ticket "{title}"',
            paraphrases=(
                'Set the version of "{title}" to the build listed on "{page}"',
                "The ticket {title} was found in the build that {page} names, so fill that in",
                "Take the build number off the page {page} and enter it as the version on {title}",
                "Copia la build de la página {page} en la versión del ticket {title}",
            ),
            near_misses=(
                'Is the build on the wiki page "{page}" the version of the ticket "{title}"?',
                'Copy the version of the ticket "{title}" into the build on the wiki page "{page}"',
                'Copy the owner from the wiki page "{page}" into the contact of the ticket "{title}"',
            ),
            case=partial(_draw_copying_case, repository),
            show=_show_copying,
        ),
    ]


async def _sign_in(origin: str, page: Page) -> None:
    await page.goto(f"{origin}/login")
    if not await page.locator("[name=out]").count():
        await page.fill("[name=u]", _USER)
        await page.fill("[name=p]", PASSWORD)
        await page.click("[name=in]")
    await page.locator(".status", has_text=_USER).wait_for()


def _seed(repository: Path) -> None:
    create = ["fossil", "init", "--admin-user", _USER, "--project-name", "Storefront", str(repository)]
    run_command(create, variables=_make_variables(repository))
    _run_fossil(repository, "user", "password", _USER, PASSWORD)
    fake = make_faker(Random(0))
    for _ in range(3):
        _add_like_named_tickets(repository, fake)
    for name in ("Storefront", "Release 1"):
        _add_release_page(repository, fake, name)


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Application]:
    install_debian("fossil")
    folder.mkdir(parents=True, exist_ok=True)
    repository, port = folder.resolve() / "storefront.fossil", free_port()
    repository.unlink(missing_ok=True)
    _seed(repository)
    command = ["fossil", "server", "--localhost", "--port", str(port), str(repository)]
    with serving(command, port, folder, _make_variables(repository)) as origin:
        facts = partial(_read_facts, repository)
        yield Application("fossil", facts, partial(_sign_in, origin), _list_workflows(origin, repository))
