import contextlib
import sqlite3

import pytest

from backseat_shared.protocol.calls import Click, Select, Write
from real_apps import carry_out
from scripts.benchmarks.apps import DJANGO_PASSWORD as PASSWORD
from scripts.benchmarks.apps import django_admin


@pytest.fixture
def admin(tmp_path):
    with django_admin(tmp_path) as address:
        yield address


def script(eyes):
    yield [
        Write(target=eyes.find("textbox", "Username"), message="root"),
        Write(target=eyes.find("textbox", "Password"), message=PASSWORD),
        Click(target=eyes.find("button", "Log in")),
    ]
    yield [Click(target=eyes.find("link", "Add.*Group"))]
    yield [
        Write(target=eyes.find("textbox", "Name"), message="Auditors"),
        Write(target=eyes.find("textbox|searchbox", ".*filter.*available permissions"), message="view log"),
    ]
    yield [Click(target=eyes.find("button", "Choose all"))]
    yield [Click(target=eyes.find("button", "Save(?! and)"))]
    yield [Click(target=eyes.find("link", "Users"))]
    yield [
        Write(target=eyes.find("textbox|searchbox", "Search"), message="Okafor"),
        Click(target=eyes.find("button", "Search")),
    ]
    yield [Click(target=eyes.find("link", "mokafor"))]
    yield [
        Click(target=eyes.find("checkbox", "Staff status")),
        Select(target=eyes.find("select|listbox", "Available groups"), option="Auditors"),
    ]
    yield [Click(target=eyes.find("button", "Choose selected groups"))]
    yield [Click(target=eyes.find("button", "Save(?! and)"))]


@pytest.mark.slow
async def test_a_group_is_made_and_given_to_a_user(rig, admin, tmp_path):
    task = (
        f"Log in as root with the password {PASSWORD}. Add a group Auditors that can view log entries, "
        "then give Mina Okafor staff status and that group."
    )
    assert len(await carry_out(rig, admin, task, script)) >= 5
    with contextlib.closing(sqlite3.connect(tmp_path / "site.db")) as database:
        grants = database.execute(
            """select username, is_staff, auth_group.name, codename from auth_user
            join auth_user_groups on user_id = auth_user.id
            join auth_group on auth_group.id = auth_user_groups.group_id
            join auth_group_permissions on auth_group_permissions.group_id = auth_group.id
            join auth_permission on auth_permission.id = permission_id"""
        ).fetchall()
    assert grants == [("mokafor", 1, "Auditors", "view_logentry")]
