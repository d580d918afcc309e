import json

import pytest

from backseat_backend.agent.attachments import read_attachments
from backseat_backend.server.switches import site_named
from backseat_shared.errors import BackseatError
from backseat_shared.protocol.messages import MAX_FILE_BYTES
from backseat_shared.sites import covers
from support import backseat


@pytest.mark.parametrize(
    ("typed", "site"),
    [
        (" HTTPS://www.Bank.test/login?a=b\r\n", "bank.test"),
        ("*.bank.test", "bank.test"),
        ("bank.test.", "bank.test"),
        ("bücher.test", "xn--bcher-kva.test"),
        ("localhost:8000", "localhost:8000"),
    ],
)
def test_a_site_is_read_as_people_write_it(typed, site):
    assert site_named(typed) == site


@pytest.mark.parametrize("typed", ["", "my bank", "file:///tmp", "bank.test:port"])
def test_what_is_no_site_is_refused(typed):
    with pytest.raises(BackseatError, match="not a site"):
        site_named(typed)


def test_a_rule_covers_subdomains_and_ports_and_no_lookalike():
    assert all(covers("bank.test", site) for site in ("bank.test", "login.bank.test", "bank.test:8443"))
    assert not any(covers("bank.test", site) for site in ("mybank.test", "bank.test.other.test"))
    assert not covers("localhost:8000", "localhost:8001")


def test_the_command_sets_lists_and_enforces_switches(store):
    store.sites.grant("shop.test", "profile")
    store.sites.grant("localhost", "profile")
    backseat(store.home, "sites", "localhost", "--block")
    assert "not a site" in backseat(store.home, "sites", "shop.test", "my bank", "--block").stderr
    listed = json.loads(backseat(store.home, "sites", "https://shop.test/a", "--no-train", "--json").stdout)
    assert [(row["site"], row["autopilot"], row["blocked"], row["train"]) for row in listed] == [
        ("localhost", False, True, True),
        ("shop.test", True, False, False),
    ]
    refused = backseat(store.home, "run", "Go", "--url", "localhost:8000", "--headless", "--yes")
    assert refused.returncode == 1 and "blocked" in refused.stderr and "Loading" not in refused.stderr
    table = backseat(store.home, "sites", "localhost", "--unblock").stdout
    assert "shop.test" in table and "localhost" not in table


def test_attachments_are_refused_with_the_cause(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "cv.pdf").write_bytes(b"%PDF")
    (tmp_path / "big").write_bytes(bytes(MAX_FILE_BYTES))
    assert read_attachments([tmp_path / "a/cv.pdf"])[0].media_type == "application/pdf"
    assert read_attachments([tmp_path / "big"])
    for names, cause in [
        (["missing"], "No such file"),
        (["a"], "directory"),
        (["a/cv.pdf", "b/cv.pdf"], "Two files"),
        (["big", "a/cv.pdf"], "10 MB"),
    ]:
        with pytest.raises(BackseatError, match=cause):
            read_attachments([tmp_path / name for name in names])
