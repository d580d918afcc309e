from datetime import timedelta

import pytest

from backseat_backend.signals.extractor import extract
from backseat_shared.tables import Keep
from backseat_trainer.service import schedule, watcher
from backseat_trainer.service.schedule import Schedule
from backseat_trainer.service.watcher import Watcher
from support import choice_page, publish_knowing, store_episode

PAGE = choice_page("Small", "Large")


@pytest.fixture
def watching(store, monkeypatch):
    monkeypatch.setattr(schedule, "CORRECTION_WAIT", timedelta())
    monkeypatch.setattr(watcher, "NEWEST_EPISODES", 1)
    monkeypatch.setattr(watcher, "NEWEST_SIGNALS", 1)
    episode, (_, shown) = store_episode(store, "Order", PAGE, ("corrected", "done()"), ("shown", 'click("Large")'))
    extract(store, episode)
    publish_knowing(store, shown.id)
    readings = []
    watching = Watcher(store, lambda: readings.append(1) or Schedule(store, "test", "r"))
    for _ in range(3):
        extract(store, store_episode(store, "Order", PAGE, ("unattended", "done()"))[0])
        assert not watching.is_due()
    assert len(readings) == 1
    return watching


def test_a_new_correction_is_found_and_is_due_until_it_is_learned(watching, store):
    _, (shown,) = store_episode(store, "Order", PAGE, ("shown", 'click("Small")'))
    assert watching.is_due() and watching.is_due()
    publish_knowing(store, *store.shown_turn_ids(), parent="v1")
    assert shown.id in store.shown_turn_ids() and not watching.is_due()


def test_an_old_lesson_that_is_discarded_is_noticed(watching, store):
    store.lessons.keep(store.lessons.all()[0].id, Keep.DISCARD)
    assert watching.is_due()


def test_what_slips_past_is_found_when_everything_is_read_again(watching, store, monkeypatch):
    store_episode(store, "Order", PAGE, ("shown", 'click("Small")'))
    store_episode(store, "Order", PAGE, ("unattended", "done()"))
    assert not watching.is_due()
    monkeypatch.setattr(watcher, "READ_ALL_SECONDS", 0)
    assert watching.is_due()
