"""Forgetting in the browser that `up` opens."""

import sqlite3
from contextlib import closing

from backseat_backend.data.browser_profile import finish_forgetting
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.harness.chromium import paired_browser
from backseat_backend.harness.local_site import local_site
from backseat_backend.server.app import serving
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from stored_tasks import task_on
from support import ScriptedPolicy, files_holding

KEEPING = "<title>{0}</title><script>document.cookie = '{0}=1; max-age=9999'; localStorage.note = '{0}'</script>"


async def test_a_site_leaves_the_profile_once_the_browser_is_closed_and_other_sign_ins_stay(tmp_path):
    store = Store(tmp_path / "a folder with spaces")
    profile = store.home / "browser"
    options = {"headless": True, "chromium": Settings().chromium, "profile": profile}
    with local_site() as site:
        bank = site.put("/bank", KEEPING.format("overdraft")).replace("127.0.0.1", "bank.localhost")
        shop = site.put("/shop", KEEPING.format("marmalade")).replace("127.0.0.1", "shop.localhost")
        async with serving(store, ScriptedPolicy()) as server:
            async with paired_browser(server, **options) as browser:
                await browser.open(bank)
                await browser.open(shop)
                own_id = browser.connection.profile
                assert "Close it" in str(forget(store, Scope(sites=["bank.localhost"])))
            assert files_holding(profile, "overdraft")

            assert finish_forgetting(store).startswith("Cleared")

            assert files_holding(store.home, "overdraft") == files_holding(store.home, "bank.localhost") == []
            async with paired_browser(server, **options) as browser:
                assert [each["name"] for each in await browser.context.cookies()] == ["marmalade"]
                assert browser.connection.profile == own_id


def made_up_profile(folder):
    files = {"History": "http://bank.test/", "Bookmarks": "http://bank.test/", "Local Storage/1.log": "a draft"}
    for name, text in files.items():
        (folder / "Default" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "Default" / name).write_text(text)
    with closing(sqlite3.connect(folder / "Default/Cookies", isolation_level=None)) as database:
        database.execute("CREATE TABLE cookies (host_key)")
        database.execute("INSERT INTO cookies VALUES ('.my.bank.test'), ('databank.test')")
    return folder


def names_in(folder):
    return {path.name for path in folder.rglob("*") if path.is_file()}


def test_no_more_is_cleared_than_the_scope_needs(store):
    profile = made_up_profile(store.home / "browser")
    assert forget(store, Scope(sites=["wiki.test"])).notes == [] and len(names_in(profile)) == 4
    forget(store, Scope([task_on(store, "bank.test", "a")[0].id]))
    assert names_in(profile) == {"Bookmarks", "Cookies", "1.log"}
    forget(store, Scope(sites=["bank.test"]))
    assert names_in(profile) == {"Bookmarks", "Cookies"}
    assert files_holding(profile, "databank.test") and not files_holding(profile, "my.bank.test")
    forget(store, Scope(everything=True))
    assert names_in(profile) == {"Bookmarks"}


def test_no_link_is_followed_to_the_users_own_profile(store, tmp_path):
    own, profile = made_up_profile(tmp_path / "own"), store.home / "browser"
    profile.symlink_to(own)
    assert "was left" in str(forget(store, Scope(everything=True)))
    profile.unlink()
    made_up_profile(profile)
    (profile / "Other").symlink_to(own / "Default")
    (profile / "Cookies").symlink_to(own / "Default/Cookies")
    forget(store, Scope(sites=["bank.test"]))
    assert len(names_in(own)) == 4 and files_holding(own, "my.bank.test")
