"""Serves applications that we did not write, on loopback, for benchmarks and tests."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

START_SECONDS = 120
DJANGO_PASSWORD = "tulip-harbour-41"
DJANGO_PROJECT = f"""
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
User.objects.create_superuser("root", password="{DJANGO_PASSWORD}")
User.objects.bulk_create(User(username=f"clerk{{number}}") for number in range(150))
User.objects.create(username="mokafor", first_name="Mina", last_name="Okafor")
User.objects.bulk_create(User(username=name) for name in sys.argv[2:])
call_command("runserver", sys.argv[1], "--noreload")
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def served(port: int, folder: Path, *module_and_arguments: str, **variables: str) -> Iterator[str]:
    """Runs a Python module in `folder`, and gives its address once it listens on `port`."""
    log = folder / "server.log"
    command = [sys.executable, "-m", *module_and_arguments]
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_listening(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(15)
            process.kill()


@contextlib.contextmanager
def django_admin(folder: Path, usernames: Sequence[str] = (), port: int = 0) -> Iterator[str]:
    """With a fresh `site.db` in `folder`, which has these users beside its usual ones."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "site.db").unlink(missing_ok=True)
    (folder / "project.py").write_text(DJANGO_PROJECT)
    port = port or free_port()
    with served(port, folder, "project", f"127.0.0.1:{port}", *usernames) as origin:
        yield f"{origin}/admin/"
