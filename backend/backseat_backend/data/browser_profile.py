"""Forgetting in the profile of the browser that `up` opens.

Chromium spreads a site over many files, some compressed and most shared with other sites. So if the profile names a
forgotten site at all, every file goes but those that are listed here. That must wait until the browser is closed.
"""

import contextlib
import mmap
import re
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path

import psutil
from pydantic import BaseModel, ValidationError

from backseat_backend.data.folders import BROWSER_FOLDER
from backseat_shared.errors import BackseatError
from backseat_shared.files import read_if_there, write_atomically
from backseat_shared.store.store import Store

_PENDING_FILE = "browser-forget.json"
_KEPT = {"Local State", "Bookmarks", "Local Extension Settings"}
"""What always stays: the cookies' key, the bookmarks, and the extension's profile id, under which lessons are."""
_SIGN_INS = {"Cookies", "Login Data", "Login Data For Account"}
"""Databases from which one site can be taken."""
_SITE_DATA = {"Preferences", "Secure Preferences", "Local Storage", "IndexedDB", "WebStorage", "File System"}
"""Settings, and what sites keep. They are no record of one task, and go only with a whole site."""


class _Pending(BaseModel):
    sites: set[str] = set()
    """Those that are forgotten whole."""
    visited: set[str] = set()
    """Those that a forgotten task saw."""
    everything: bool = False


def _is_open(profile: Path) -> bool:
    flag = "--user-data-dir="
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        named = [Path(word.removeprefix(flag)).resolve() for word in words if word.startswith(flag)]
        # On Linux, Chromium rewrites its arguments as one line, in which a path's spaces cannot be told apart.
        if profile.resolve() in named or f"{flag}{profile} " in " ".join([*words, ""]):
            return True
    return False


def _hosts_of(sites: Iterable[str]) -> set[bytes]:
    """Returns the sites without their ports, since cookies know no ports."""
    return {re.sub(r":\d+$", "", site).encode() for site in sites}


def _files_in(profile: Path) -> list[Path]:
    """Lists the profile's files. It follows no link, since one may lead to the user's own files."""
    return [path for path in profile.rglob("*") if path.is_file() and not path.is_symlink()]


def _has_seen(profile: Path, sites: Collection[str]) -> bool:
    """Tells whether a file names one of the sites, even with letters beside it, as SQLite runs its columns together."""
    hosts = _hosts_of(sites)
    for path in _files_in(profile) if hosts else ():
        if path.stat().st_size and _KEPT.isdisjoint(path.relative_to(profile).parts):
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if any(content.find(host) >= 0 for host in hosts):
                    return True
    return False


def _delete_rows(path: Path, sites: Collection[str]) -> None:
    """Deletes each row that names one of the sites or a subdomain, on any port."""
    hosts = b"|".join(map(re.escape, _hosts_of(sites))) or b"(?!)"
    named = re.compile(rb"(?<![a-z0-9-])(?:%b)(?!\.?[a-z0-9-])" % hosts)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA foreign_keys = ON")
        database.create_function("names_a_site", -1, lambda *values: any(named.search(e or b"") for e in values))
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            columns = database.execute("SELECT name FROM pragma_table_info(?)", [table])
            values = ", ".join(f'CAST("{name}" AS BLOB)' for (name,) in columns)
            database.execute(f'DELETE FROM "{table}" WHERE names_a_site({values})')
        database.execute("VACUUM")


def _delete_files(profile: Path, kept_names: set[str], kept_paths: Collection[Path] = ()) -> None:
    for path in sorted(profile.rglob("*"), reverse=True):
        if path in kept_paths or not kept_names.isdisjoint(path.relative_to(profile).parts):
            continue
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        elif not any(path.iterdir()):
            path.rmdir()


def _clear(profile: Path, pending: _Pending) -> str:
    """Clears the profile of what is pending, and returns what was cleared, in words."""
    if pending.everything:
        _delete_files(profile, _KEPT)
        return "all but its bookmarks"
    sign_ins = [path for path in _files_in(profile) if path.name in _SIGN_INS]
    if _has_seen(profile, pending.sites):
        for path in sign_ins:
            try:
                _delete_rows(path, pending.sites)
            except sqlite3.DatabaseError:  # a damaged one goes whole
                path.unlink()
        _delete_files(profile, _KEPT, sign_ins)
        return "its history, cache, settings and site data, and its cookies and passwords for that site"
    if _has_seen(profile, pending.visited):
        _delete_files(profile, _KEPT | _SITE_DATA | _SIGN_INS | {f"{name}-journal" for name in _SIGN_INS})
        return "its history, cache and form entries. Its sign-ins stay, and what sites keep in it"
    return ""


def _read_pending(home: Path) -> _Pending | None:
    try:
        return _Pending.model_validate_json(content) if (content := read_if_there(home / _PENDING_FILE)) else None
    except ValidationError as error:
        raise BackseatError(f"{home / _PENDING_FILE} is damaged. Delete it, and forget again.") from error


def note_forgetting(home: Path, sites: Collection[str], visited: Collection[str], everything: bool) -> None:
    """Writes down what is to be cleared, while the rows still say so. The caller has the store's lock."""
    if (sites or visited or everything) and (home / BROWSER_FOLDER).exists():
        pending = _read_pending(home) or _Pending()
        pending.sites.update(sites)
        pending.visited.update(visited)
        pending = _Pending(everything=True) if everything or pending.everything else pending
        write_atomically(home / _PENDING_FILE, pending.model_dump_json().encode())


def clear_noted(home: Path) -> str:
    """Clears what was noted, if it can. Returns what the user should know. The caller has the store's lock."""
    profile = home / BROWSER_FOLDER
    if (pending := _read_pending(home)) is None:
        return ""
    if profile.is_symlink():
        said = f"{profile} is a link to a profile of your own, so it was left. Clear that in the browser's settings."
    elif _is_open(profile):
        remedy = "Close it, and they are cleared."
        return f"The browser that `up` opened may still have it in its history and cache. {remedy}"
    else:
        try:
            cleared = _clear(profile, pending)
            said = f"Cleared the browser that `up` opens: {cleared}." if cleared else ""
        except OSError as error:
            return f"Cannot clear {error.filename}: {error.strerror}. Delete {profile} yourself."
    (home / _PENDING_FILE).unlink()
    return said


def finish_forgetting(store: Store) -> str:
    """Does what had to wait while the browser was open. Call it before the browser starts, and after it has ended."""
    with store.lock():
        return clear_noted(store.home)
