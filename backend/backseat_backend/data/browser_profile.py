"""Forgetting in the profile of the browser that `up` opens.

Chromium spreads a site over many files, some of them compressed. So all go but a few, whose form is known.
"""

import contextlib
import json
import re
import sqlite3
from collections.abc import Collection
from pathlib import Path

import psutil

from backseat_backend.data.folders import BROWSER_FOLDER
from backseat_shared.errors import BackseatError
from backseat_shared.store.files import write_atomically
from backseat_shared.store.store import Store

_PENDING_FILE, _EVERY_SITE = "browser-forget.json", "*"
_KEPT = {"Local State", "Bookmarks", "Local Extension Settings"}
"""The key to the cookies, the user's bookmarks, and the extension's id for this profile, under which lessons are."""
_KEPT_FOR_OTHER_SITES = {"Cookies", "Login Data"}


def _is_open(profile: Path) -> bool:
    flag = "--user-data-dir="
    words = (word for process in psutil.process_iter(["cmdline"]) for word in process.info["cmdline"] or ())
    return any(word.startswith(flag) and Path(word.removeprefix(flag)).resolve() == profile.resolve() for word in words)


def _delete_rows(path: Path, sites: Collection[str]) -> None:
    """Deletes each row that names one of the sites. Cookies know no ports."""
    hosts = "|".join(re.escape(re.sub(r":\d+$", "", site)) for site in sites)
    named = re.compile(rf"(?<![\w-])(?:{hosts})(?!\.?[\w-])", re.IGNORECASE)

    def names_a_site(*values: object) -> bool:
        return any(named.search(each.decode("latin-1") if isinstance(each, bytes) else str(each)) for each in values)

    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA foreign_keys = ON")
        database.create_function("names_a_site", -1, names_a_site)
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            columns = database.execute("SELECT name FROM pragma_table_info(?)", [table])
            values = ", ".join(f'CAST("{name}" AS BLOB)' for (name,) in columns)
            database.execute(f'DELETE FROM "{table}" WHERE names_a_site({values})')
        database.execute("VACUUM")


def _clear(profile: Path, sites: Collection[str]) -> None:
    cleaned = set()
    for path in [] if _EVERY_SITE in sites else [e for name in _KEPT_FOR_OTHER_SITES for e in profile.rglob(name)]:
        with contextlib.suppress(sqlite3.DatabaseError):  # a damaged one goes whole
            _delete_rows(path, sites)
            cleaned.add(path)
    for path in sorted(profile.rglob("*"), reverse=True):
        if path in cleaned or not _KEPT.isdisjoint(path.relative_to(profile).parts):
            continue
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        elif not any(path.iterdir()):
            path.rmdir()


def _pending(home: Path) -> list[str]:
    path = home / _PENDING_FILE
    return json.loads(path.read_bytes()) if path.exists() else []


def _clear_unless_open(home: Path) -> bool:
    profile = home / BROWSER_FOLDER
    if _is_open(profile):
        return False
    try:
        _clear(profile, _pending(home))
    except OSError as error:
        raise BackseatError(f"Cannot clear {error.filename}: {error.strerror}. Delete {profile} yourself.") from error
    (home / _PENDING_FILE).unlink()
    return True


def finish_forgetting(store: Store) -> None:
    """Does what had to wait while the browser was open. Call it before the browser starts, and after it has ended."""
    with store.lock():
        if _pending(store.home):
            _clear_unless_open(store.home)


def forget_in_browser(home: Path, sites: Collection[str], everything: bool) -> str:
    """Returns what the user should know, if anything. The caller has the store's lock."""
    wanted = sorted({*_pending(home), *sites, *([_EVERY_SITE] if everything else [])})
    if not wanted or not (home / BROWSER_FOLDER).exists():
        return ""
    is_total = _EVERY_SITE in wanted
    write_atomically(home / _PENDING_FILE, json.dumps([_EVERY_SITE] if is_total else wanted).encode())
    if not _clear_unless_open(home):
        return "The browser that `up` opened still has its history, cookies and cache. Close it, and they are cleared."
    signed_in = "cookies and passwords" if is_total else "and its cookies and passwords for that site"
    return f"Cleared the browser that `up` opens: its history, cache, settings, site data, {signed_in}."
