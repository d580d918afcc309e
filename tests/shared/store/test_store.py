import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from backseat_backend.signals.extractor import extract
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.compact import format_reply
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.store import adapters
from backseat_shared.store.store import Store
from backseat_shared.tables import Actor, Episode, EpisodeStatus, Event, Lineage, Outcome
from support import choice_page, jpeg, store_correction

PAGE = choice_page("Tea", "Coffee")


def lineage(**fields):
    return Lineage(**{"base_model": "m", "base_revision": "r", "prompt_version": PROMPT_VERSION, **fields})


def test_the_migrations_build_exactly_the_tables(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_turn_comes_back_whole_after_reopening(store):
    screenshot = store.screenshots.put(jpeg())
    turn = store_correction(store, 'click("Tea")', PAGE, screenshot=screenshot, token_ids=[5, 7], logprobs=[-0.1, 0.0])
    again, context = Store(store.home).turn_in_context(turn.id)
    assert again.model_dump() == turn.model_dump()
    assert (context.task, context.observation, context.screenshot) == ("Order a coffee", PAGE, jpeg())


def test_only_the_owner_can_read_the_data(store):
    assert stat.S_IMODE(store.home.stat().st_mode) == 0o700


def test_a_folder_with_odd_characters_works(tmp_path):
    assert Store(tmp_path / "100% mine? é #1").episodes() == []


def test_a_store_from_a_later_release_is_refused(store):
    with sqlite3.connect(store.home / "backseat.db") as database:
        database.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(BackseatError, match="newer Backseat"):
        Store(store.home)


def test_a_broken_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "backseat.db").write_text("not a database, but somebody's file" * 10)
    with pytest.raises(BackseatError, match=r"backseat\.db"):
        Store(tmp_path)
    assert (tmp_path / "backseat.db").read_text().startswith("not a database")


def test_an_event_sent_twice_is_stored_once(store):
    store.save(episode := Episode(task="t", model="m"))
    assert [store.add_event(Event(id="e", episode_id=episode.id, payload={})) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("actor", "outcome", "status", "reward", "is_shown"),
    [
        (Actor.USER, Outcome.SHOWN, EpisodeStatus.STOPPED, None, True),
        (Actor.USER, Outcome.NOTED, EpisodeStatus.DONE, 1, False),
        (Actor.POLICY, Outcome.UNATTENDED, EpisodeStatus.DONE, 1, False),
        (Actor.DEMONSTRATOR, Outcome.UNATTENDED, EpisodeStatus.DONE, 1, True),
        (Actor.DEMONSTRATOR, Outcome.UNATTENDED, EpisodeStatus.DONE, -1, False),
        (Actor.DEMONSTRATOR, Outcome.UNATTENDED, EpisodeStatus.FAILED, 1, False),
        (Actor.DEMONSTRATOR, Outcome.CORRECTED, EpisodeStatus.DONE, 1, False),
    ],
)
def test_only_corrections_and_successful_demonstrations_teach(store, actor, outcome, status, reward, is_shown):
    turn = store_correction(store, 'click("Tea")', PAGE, actor=actor, outcome=outcome)
    store.save(store.episodes()[0].sqlmodel_update({"status": status, "reward": reward}))
    assert store.shown_turn_ids() == [turn.id] * is_shown


def test_the_newest_adapter_that_fits_model_and_prompt_serves(store):
    assert adapters.serving_adapter(store, "r") is None
    for content, fields in [(b"1", {}), (b"2", {}), (b"3", {"base_revision": "x"}), (b"4", {"prompt_version": 0})]:
        adapters.publish(store, {"weights": content}, lineage(**fields))
    serving = adapters.serving_adapter(store, "r")
    assert (serving.version, (serving.folder / "weights").read_bytes()) == ("v2", b"2")


def test_a_publication_that_dies_halfway_changes_nothing(store):
    adapters.publish(store, {"weights": b"good"}, lineage())
    with pytest.raises(TypeError):
        adapters.publish(store, {"weights": b"half", "config": None}, lineage())
    assert (adapters.serving_adapter(store, "r").folder / "weights").read_bytes() == b"good"


def test_a_store_of_format_2_opens_whole_and_its_correction_becomes_a_lesson(tmp_path):
    with closing(sqlite3.connect(tmp_path / "backseat.db")) as database:
        database.executescript((Path(__file__).parent / "format_2.sql").read_text())
    store = Store(tmp_path)
    (episode,), (turn_id,) = store.episodes(), store.shown_turn_ids()
    assert (episode.files, episode.sites, store.sites.granted()) == (["a.txt"], ["shop.test"], {"shop.test"})
    assert [turn.events for turn in store.turns(episode.id)] == [[], ["e1"]]
    assert adapters.serving_adapter(store, "r").lineage.trained_on == [turn_id]
    extract(store, episode)
    assert [each.kind for each in store.signals.of(episode.id)] == ["done differently"]
    assert [each.call.target for each in store.lessons.all()] == ["Large"]


def test_a_store_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "backseat.db")) as database:
        database.executescript((Path(__file__).parent / "format_1.sql").read_text())
    store = Store(tmp_path)
    (episode,) = store.episodes()
    (turn_id,) = store.shown_turn_ids()
    turn, context = store.turn_in_context(turn_id)
    assert format_reply(turn.calls[:2]) == 'click("Tea")\nwrite("Note", "é")' and turn.calls[2].end_point_2d == [3, 4]
    assert (context.task, len(context.observation.elements)) == ("Order a coffee", 3)
    assert [event.id for event in store.events(episode.id)] == ["e1"]
    store.sites.switch("shop.test", train=False)
    assert store.shown_turn_ids() == []
