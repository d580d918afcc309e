import contextlib
import re
import sqlite3
from random import Random

import pytest

from backseat_shared.protocol.calls import Click, Done, Select, Write
from real_apps import carry_out
from scripts.benchmarks.apps import free_port, served

PORTS = ("Bergen", "Cadiz", "Gdansk", "Genoa", "Tallinn")
CARGOES = ("coffee", "grain", "steel", "timber")


@pytest.fixture
def shipments():
    rng = Random(0)
    return [
        (f"SH-{number}", rng.choice(PORTS), rng.choice(CARGOES), rng.randrange(2015, 2025), tonnes)
        for number, tonnes in enumerate(rng.sample(range(100, 9000), 600), start=1000)
    ]


@pytest.fixture
def datasette(tmp_path, shipments):
    with contextlib.closing(sqlite3.connect(tmp_path / "harbour.db")) as database, database:
        database.execute("create table shipments (code text, port text, cargo text, year integer, tonnes integer)")
        database.executemany("insert into shipments values (?, ?, ?, ?, ?)", shipments)
    port = free_port()
    with served(port, tmp_path, "datasette", "harbour.db", "--host=127.0.0.1", f"--port={port}") as origin:
        yield origin


def script(eyes):
    yield [Click(target=eyes.find("link", "shipments"))]
    yield [
        Select(target=eyes.find("select", ".*column"), option="year"),
        Select(target=eyes.find("select", ".*op"), option="<"),
        Write(target=eyes.find("textbox", ".*value"), message="2020"),
        Click(target=eyes.find("button", "Apply")),
    ]
    yield [Click(target=eyes.find("link", "port"))]
    yield [Click(target=eyes.find("link", "Genoa"))]
    yield [Click(target=eyes.find("button", ".*tonnes"))]
    yield [Click(target=eyes.find("link", "Sort descending"))]
    yield [Done(response=re.search(r"SH-\d+", eyes.observation.text)[0])]


@pytest.mark.slow
async def test_a_table_is_filtered_and_sorted_to_answer_a_question(rig, datasette, shipments):
    task = "Which of the shipments to the port of Genoa before the year 2020 had the most tonnes? Give its code."
    assert len(await carry_out(rig, datasette, task, script)) >= 5
    matching = [(tonnes, code) for code, port, _, year, tonnes in shipments if port == "Genoa" and year < 2020]
    assert rig.episode.answer == max(matching)[1]
