"""Runs and seeds Django's admin, and defines its workflows."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from faker import Faker
from playwright.async_api import Page

from scripts.benchmarks import apps
from scripts.benchmarks.workflows.database import read_facts, run_sql
from scripts.benchmarks.workflows.development.seeding import draw_until, join_list, make_faker, shuffled, split_list
from scripts.benchmarks.workflows.hands import Hands
from scripts.benchmarks.workflows.workflow import Application, Case, Change, Fact, Workflow

_PAGE_ROWS = 100
_USERS = 130
_KEPT_GROUPS = 30
"""Only this many of the newest groups are kept, so that those of a case are on one page."""


def _read_facts(database: Path) -> list[Fact]:
    return read_facts(
        database,
        "select 'user', username, first_name, last_name, is_active, is_superuser, password from auth_user",
        "select 'email', username, email from auth_user",
        "select 'staff', username from auth_user where is_staff",
        "select 'group', name from auth_group",
        """select 'member', username, name from auth_user_groups
           join auth_user on auth_user.id = user_id join auth_group on auth_group.id = group_id""",
        """select 'user permission', username, codename from auth_user_user_permissions
           join auth_user on auth_user.id = user_id join auth_permission on auth_permission.id = permission_id""",
        """select 'group permission', auth_group.name, codename from auth_group_permissions
           join auth_group on auth_group.id = group_id join auth_permission on auth_permission.id = permission_id""",
    )


def _add_users(database: Path, fake: Faker, usernames: list[str]) -> None:
    cells = [cell for name in usernames for cell in (name, fake.first_name(), fake.last_name(), fake.email())]
    rows = ", ".join(["(?, ?, ?, ?, '!', 1, 0, 0, '2024-03-01 09:00:00')"] * len(usernames))
    columns = "username, first_name, last_name, email, password, is_active, is_staff, is_superuser, date_joined"
    run_sql(database, f"insert or ignore into auth_user ({columns}) values {rows}", *cells)


def _add_like_named_users(database: Path, fake: Faker, is_on_second_page: bool = False) -> str:
    taken = [name for (name,) in run_sql(database, "select username from auth_user")]

    def draw() -> str:
        return fake.user_name() if fake.boolean() else f"{fake.first_name()}.{fake.last_name()}".lower()

    def is_fit(name: str) -> bool:
        rows_before = sum(other < name for other in taken)
        return name not in taken and (not is_on_second_page or _PAGE_ROWS <= rows_before < 2 * _PAGE_ROWS - 1)

    username = draw_until(draw, is_fit)
    lookalikes = [f"{username}2", f"{fake.random_lowercase_letter()}{username}"]
    _add_users(database, fake, shuffled(fake, [username, *lookalikes]))
    return username


def _draw_email_case(database: Path, random: Random) -> Case:
    fake = make_faker(random)
    username = _add_like_named_users(database, fake)
    [(old,)] = run_sql(database, "select email from auth_user where username = ?", username)
    email = draw_until(lambda: f"{fake.user_name()}@{fake.domain_word()}.example", lambda new: new != old)
    change = Change(added={("email", username, email)}, removed={("email", username, old)})
    return Case({"username": username, "email": email}, change)


async def _open_list(hands: Hands, name: str) -> None:
    await hands.click(hands.page.locator("#content-main").get_by_role("link", name=name, exact=True))


async def _click_row(hands: Hands, name: str) -> None:
    await hands.click(hands.page.locator("#result_list").get_by_role("link", name=name, exact=True))


async def _show_email(hands: Hands, case: Case) -> None:
    await _open_list(hands, "Users")
    await hands.type(hands.page.locator("#searchbar"), case.values["username"])
    await hands.press("Enter")
    await _click_row(hands, case.values["username"])
    await hands.type(hands.page.locator("#id_email"), case.values["email"])
    await hands.click(hands.page.locator("[name=_save]"))


def _draw_staff_case(database: Path, random: Random) -> Case:
    username = _add_like_named_users(database, make_faker(random), is_on_second_page=True)
    return Case({"username": username}, Change(added={("staff", username)}))


async def _show_staff(hands: Hands, case: Case) -> None:
    await _open_list(hands, "Users")
    await hands.click(hands.page.locator(".paginator").get_by_role("link", name="2", exact=True))
    await _click_row(hands, case.values["username"])
    await hands.click(hands.page.locator("#id_is_staff"))
    await hands.click(hands.page.locator("[name=_save]"))


def _draw_groups_case(database: Path, random: Random) -> Case:
    fake = make_faker(random)
    newest = "select id from auth_group order by id desc limit ?"
    run_sql(database, f"delete from auth_group where id not in ({newest})", _KEPT_GROUPS)
    taken = {name for (name,) in run_sql(database, "select name from auth_group")}

    def draw() -> str:
        return random.choice([fake.job(), f"{fake.city()} office", f"Shift {random.randint(2, 99)}", fake.color_name()])

    names: list[str] = []
    for _ in range(random.randint(2, 5)):
        names.append(draw_until(draw, lambda name: name not in {*taken, *names} and split_list(name) == [name]))
    for name in shuffled(fake, [*names, f"{names[0]} (old)", f"Former {names[-1]}"]):
        run_sql(database, "insert or ignore into auth_group (name) values (?)", name)
    return Case({"groups": join_list(names)}, Change(removed={("group", name) for name in names}))


async def _show_groups(hands: Hands, case: Case) -> None:
    page = hands.page
    await _open_list(hands, "Groups")
    for name in split_list(case.values["groups"]):
        row = page.locator("#result_list tr", has=page.get_by_role("link", name=name, exact=True))
        await hands.click(row.get_by_role("checkbox"))
    await hands.choose(page.locator("select[name=action]"), "Delete selected groups")
    await hands.click(page.locator("button[name=index]"))
    await hands.click(page.locator("#content [type=submit]"))


def _list_workflows(admin: str, database: Path) -> list[Workflow]:
    return [
        Workflow(
            name="change_email",
            start=admin,
            shown='Change the email address of "{username}" to "{email}"',
            paraphrases=(
                'Set "{email}" as the email for the user "{username}"',
                "{username} has a new address, {email}. Please update the account.",
                "put {email} down as {username}'s e-mail",
                "Ändere die E-Mail-Adresse von {username} auf {email}",
            ),
            near_misses=(
                'Is the email address of "{username}" "{email}"?',
                'Remove the email address of "{username}"',
                'Change the username of "{username}" to "{email}"',
            ),
            case=partial(_draw_email_case, database),
            show=_show_email,
        ),
        Workflow(
            name="grant_staff",
            start=admin,
            shown="Give {username} staff status",
            paraphrases=(
                'Make "{username}" a member of staff',
                "{username} should be marked as staff from now on",
                "Tick the staff box for user {username}",
                "Donne le statut équipe à l'utilisateur {username}",
            ),
            near_misses=(
                "Does {username} have staff status?",
                "Take staff status away from {username}",
                "Give {username} superuser status",
            ),
            case=partial(_draw_staff_case, database),
            show=_show_staff,
        ),
        Workflow(
            name="delete_groups",
            start=admin,
            shown="Delete the groups {groups}",
            paraphrases=(
                'Remove these groups: "{groups}"',
                "{groups} are groups we no longer need, so get rid of them",
                "Please drop {groups} from the list of groups",
                "Elimina los grupos {groups}",
            ),
            near_misses=("Who is in the groups {groups}?", "Create the groups {groups}", "Delete the users {groups}"),
            case=partial(_draw_groups_case, database),
            show=_show_groups,
        ),
    ]


async def _sign_in(admin: str, page: Page) -> None:
    await page.goto(admin)
    if await page.locator("#login-form").count():
        await page.fill("#id_username", "root")
        await page.fill("#id_password", apps.DJANGO_PASSWORD)
        await page.click("[type=submit]")
    await page.wait_for_selector("#user-tools")


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Application]:
    with apps.django_admin(folder) as admin:
        database, fake = folder / "site.db", make_faker(Random(0))
        run_sql(database, "delete from auth_user where username like 'clerk%'")
        _add_users(database, fake, [fake.user_name() for _ in range(_USERS)])
        run_sql(database, "insert into auth_group (name) values ('Editors'), ('Accounts'), ('Support'), ('Warehouse')")
        facts = partial(_read_facts, database)
        yield Application("django_admin", facts, partial(_sign_in, admin), _list_workflows(admin, database))
