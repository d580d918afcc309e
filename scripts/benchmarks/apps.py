"""Serves third-party applications on loopback, for benchmarks and tests."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

START_SECONDS, STOP_SECONDS = 120, 10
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


Command = Sequence[str | Path]


class ApplicationError(RuntimeError):
    """An application could not be installed or started."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(command: Command, port: int, folder: Path, variables: Mapping[str, str] | None = None) -> Iterator[str]:
    """Runs a server in `folder`, and yields its origin once it listens on `port`."""
    log, env = folder / "server.log", {**os.environ, **(variables or {})}
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise ApplicationError(f"{command[0]} did not start:\n{log.read_text(errors='replace')[-2000:]}")
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        # Signal the whole group, because some servers fork workers.
        for request in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, request)
                process.wait(STOP_SECONDS)


def served(port: int, folder: Path, *arguments: str, **variables: str) -> contextlib.AbstractContextManager[str]:
    """Serves a Python module, which the first of `arguments` names."""
    return serving([sys.executable, "-m", *arguments], port, folder, variables)


@contextlib.contextmanager
def django_admin(folder: Path, usernames: Sequence[str] = (), port: int = 0) -> Iterator[str]:
    """Serves Django's admin from a fresh `site.db` in `folder`, with `usernames` added to its usual users."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "site.db").unlink(missing_ok=True)
    (folder / "project.py").write_text(DJANGO_PROJECT)
    port = port or free_port()
    with served(port, folder, "project", f"127.0.0.1:{port}", *usernames) as origin:
        yield f"{origin}/admin/"
