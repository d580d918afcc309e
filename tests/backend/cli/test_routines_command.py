import csv
import io
import json
import signal
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from backseat_backend.cli.main import app
from backseat_backend.harness.local_site import local_site
from backseat_backend.routines.results import Result, results_table
from backseat_backend.routines.rows import Row, read_file
from backseat_shared.errors import BackseatError
from backseat_shared.store.store import Store
from backseat_shared.tables import RoutineRun, RunState
from sample_routines import GUEST_FORM, guest_routine
from support import BACKSEAT, backseat, environment

ORIGIN = "http://127.0.0.1:8000"
CLEAN = "guest,town\nZoë Hall,Leeds\nBo Li,York\n"


@pytest.fixture
def routines(store, monkeypatch, tmp_path):
    """Runs the command in this process, and returns what it printed. A refusal is raised."""
    monkeypatch.setenv("BACKSEAT_HOME", str(store.home))
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, ["routines", *arguments], catch_exceptions=False)


def rows_of(routine, content, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_file(path, routine, {})


def test_a_row_keeps_its_key_however_the_file_is_saved(store, tmp_path):
    routine = store.routines.create(guest_routine())
    clean = {row.key: row.values for row in rows_of(routine, CLEAN, tmp_path)}
    assert [*clean.values()] == [{"guest": "Zoë Hall", "town": "Leeds"}, {"guest": "Bo Li", "town": "York"}]
    for content in (
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").encode("cp1252"),
        "Guests in May\n\nNote, TOWN ,Full Name: *\nx,York,Bo Li\n,,\ny, Leeds ,Zoë Hall",
    ):
        assert {row.key: row.values for row in rows_of(routine, content, tmp_path)} == clean
    assert len({row.key for row in rows_of(routine, "guest,town\nA,B\nA,B\nB,A", tmp_path)}) == 3


def test_a_lone_value_that_reads_like_its_header_is_not_dropped_in_silence(store, tmp_path):
    (path := tmp_path / "rows.csv").write_text("guest\nAnn\nGuest\n")
    with pytest.raises(BackseatError, match="line 3: it repeats the header"):
        read_file(path, store.routines.create(guest_routine()), {"town": "Bath"})


def test_any_file_gives_whole_rows_or_a_refusal(store, tmp_path):
    routine = store.routines.create(guest_routine())

    @given(st.sampled_from(["", "guest,town\n", "town;guest\n"]), st.text('ab,;"\n\r\t {}[]:\0é', max_size=30))
    def check(header, text):
        try:
            rows = rows_of(routine, header + text, tmp_path)
        except BackseatError as error:
            assert "rows.csv" in str(error)
        else:
            assert rows and all(row.values["guest"] and row.values["town"] for row in rows)

    check()


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("Guest;City\nAnn;Bath", [], "no column for town. Needed: guest, town. Found: guest, city"),
        (CLEAN + "\nCy, \n", [], "line 5: The value for town is missing"),
        ("guest,town\n", [], "has 0"),
        (CLEAN, ["--set", "town=Bath"], "Both a column and --set"),
        (CLEAN, ["--set", "city=Bath"], "no parameter city"),
        (CLEAN, ["--output", "rows.csv"], "would overwrite"),
        (CLEAN, ["--yes"], "Step 3 may be impossible to undo.*routines allow"),
        (CLEAN, [], "No backend is running"),
    ],
)
def test_a_run_is_refused_before_any_step(store, routines, tmp_path, content, flags, cause):
    routine = store.routines.create(guest_routine(button="Delete for good"))
    (tmp_path / "rows.csv").write_text(content)
    with pytest.raises(BackseatError, match=cause):
        routines("run", routine.id[:4], "--csv", "rows.csv", "--paired", *flags)


def test_a_routine_travels_to_another_site_without_its_grant_and_only_once(store, routines, tmp_path):
    routine = store.routines.create(guest_routine(), name="New \x1b[2Jguest")
    store.routines.add_wording(routine, "Invite {guest} from {town}")
    routines("allow", "new \x1b[2jGUEST")
    routines("export", "--output", "all.json")
    assert (tmp_path / "all.json").stat().st_mode & 0o077 == 0
    for flags in ([], ["--site", "guests.test:443"], ["--site", "https://Guests.test/"]):
        routines("import", "all.json", *flags)
    moved, first = store.routines.all()
    assert (moved.body, moved.templates) == (guest_routine("https://guests.test"), first.templates)
    assert (moved.is_granted, first.is_granted, len(moved.templates)) == (False, True, 2)
    assert [each["id"] for each in json.loads(routines("--site", "guests.test", "--json").stdout)] == [moved.id]
    shown = routines("show", moved.id).stdout
    assert "Invite [guest] from [town]" in shown and "\x1b" not in shown + routines().stdout
    with pytest.raises(BackseatError, match="fits 2 routines"):
        routines("delete", moved.name)
    routines("delete", moved.id)
    routines("allow", first.id, "--revoke")
    assert [(each.id, each.is_granted) for each in store.routines.all()] == [(first.id, False)]


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ('"message":"{town}"', '"message":"{city}"', "step 2 has the slot city"),
        ('"message":"{town}"', '"message":"{town:backwards}"', "unknown spelling"),
        ('"start":"http:', '"start":"file:', "not http or https"),
        ("127.0.0.1:8000/saved", "{town}/saved", "slot in its host"),
        ('{"target":"Add","name":"click"}', '{"name":"goto_url","url":"javascript:go()"}', "not http or https"),
        ('"name":"click"', '"name":"upload","file":"a"', "step 3 is `upload`"),
        ('"name":"town"', '"name":"guest"', "two parameters"),
        ('"writes":true', f'"writes":{"[" * 5000}{"]" * 5000}', "recursion limit"),
    ],
    ids=lambda text: text[:30],
)
def test_nothing_of_a_bad_file_is_imported(store, routines, tmp_path, good, bad, cause):
    body = guest_routine().model_dump_json(exclude_defaults=True)
    body = body.replace('"target":"Add"', '"target":"Add","name":"click"').replace(
        '"message"', '"name":"write","message"'
    )
    entries = ",".join(f'{{"routine":{each}}}' for each in (body, body.replace(good, bad)))
    (tmp_path / "bad.json").write_text(f'{{"format":"backseat-routines","version":1,"routines":[{entries}]}}')
    with pytest.raises(BackseatError, match=cause):
        routines("import", "bad.json")
    assert not store.routines.all()


def test_results_hold_no_formula():
    rows = [Row({"status": "=1+1", "sum": "-2.50"}, "key", 2)]
    table = results_table(rows, [Result(status="done", answer=" @SUM(A1)", reason="-1+cmd")])
    assert [*csv.reader(io.StringIO(table))] == [
        ["line", "status", "sum", "run_status", "answer", "reason"],
        ["2", "'=1+1", "-2.50", "done", "' @SUM(A1)", "'-1+cmd"],
    ]


@pytest.mark.slow
def test_a_killed_command_resumes_and_sends_no_row_twice(tmp_path):
    store, guests = Store(tmp_path / "home"), ["Partly", "Failed", "Killed", "Twin", "Twin"]
    with local_site() as site:
        site.put("/new", GUEST_FORM)
        site.put("/saved", "<!doctype html><title>Guests</title><p>Saved</p><a href=/new>Add another</a>")
        routine = store.routines.create(guest_routine(site.origin))
        store.routines.grant(routine)
        rows = rows_of(routine, "guest,town\n" + "".join(f"{each},York\n" for each in guests), tmp_path)
        store.routines.begin_run(RoutineRun(routine_id=routine.id, version=1, key=rows[0].key, sent=[3]))
        store.routines.begin_run(RoutineRun(routine_id=routine.id, version=1, key=rows[1].key, state=RunState.FAILED))
        arguments = ["routines", "run", routine.id, "--csv", str(tmp_path / "rows.csv"), "--headless", "--yes"]

        with subprocess.Popen([*BACKSEAT, *arguments], env=environment(store.home)) as first:
            while len(site.posted) < 2 and first.poll() is None:
                time.sleep(0.01)
            first.kill()
        assert first.returncode == -signal.SIGKILL
        rows_of(routine, "Town;Guest\n" + "".join(f"York;{each}\n" for each in reversed(guests)), tmp_path)
        second = backseat(store.home, *arguments, "--json")

    assert [each["guest"] for each in site.posted] == guests[1:], second.stderr
    twin, other_twin, killed, *rest = (row["status"] for row in json.loads(second.stdout)["rows"])
    assert (twin, other_twin, *rest, second.returncode) == ("done", "done", "skipped", "partly", 1)
    assert killed in ("unknown", "partly", "skipped")
