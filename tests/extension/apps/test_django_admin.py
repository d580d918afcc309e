import contextlib
import sqlite3

import pytest

from backseat_shared.protocol.calls import Click, Select, Write
from real_apps import carry_out, free_port, served

PASSWORD = "tulip-harbour-41"
PROJECT = f"""
import sys

import django
from django.conf import settings
from django.core.management import call_command

contrib = "django.contrib."
settings.configure(
    DEBUG=True,
    SECRET_KEY="test",
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={{"default": {{"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}}}},
    INSTALLED_APPS=[contrib + app for app in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")],
    MIDDLEWARE=[
        contrib + "sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        contrib + "auth.middleware.AuthenticationMiddleware",
        contrib + "messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{{
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {{"context_processors": [
            "django.template.context_processors.request",
            contrib + "auth.context_processors.auth",
            contrib + "messages.context_processors.messages",
        ]}},
    }}],
)
django.setup()

from django.contrib import admin
from django.contrib.auth.models import User
from django.urls import path

urlpatterns = [path("admin/", admin.site.urls)]
call_command("migrate")
User.objects.create_superuser("root", password="{PASSWORD}")
User.objects.bulk_create(User(username=f"clerk{{number}}") for number in range(150))
User.objects.create(username="mokafor", first_name="Mina", last_name="Okafor")
call_command("runserver", sys.argv[1], "--noreload")
"""


@pytest.fixture
def admin(tmp_path):
    (tmp_path / "project.py").write_text(PROJECT)
    port = free_port()
    with served(port, tmp_path, "project", f"127.0.0.1:{port}") as origin:
        yield f"{origin}/admin/"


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
