"""The signals of a task that still runs, and of one that the next task follows."""

import threading

import pytest
from sqlalchemy import event

from backseat_backend.dashboard import progress
from backseat_backend.signals.extractor import extract, extracting
from backseat_backend.signals.running import RunningTask
from backseat_shared.tables import Turn
from support import element, observation, store_episode, until

PAGE = observation(element("Gift", "checkbox"), element("Send"))
SEND, TICK = 'click("Send")', 'click("Gift")'
ROUND = [("allowed", SEND), ("rejected", SEND), ("remark", "Wrap it"), ("corrected", SEND), ("shown", TICK)]


def signals(store, episode):
    return sorted((each.turn_id, each.kind, each.hint) for each in store.signals.of(episode.id))


def running(store, *story):
    episode, turns = store_episode(store, "Order tea", PAGE, *story)
    store.save(episode.sqlmodel_update({"status": "running", "ended_at": None}))
    return episode, turns


def test_turn_by_turn_gives_what_the_whole_task_gives_and_reads_only_the_newest_pages(store):
    episode, _ = running(store)
    other, turns = store_episode(store, "Book a room", PAGE, *ROUND * 6)
    task, pages = RunningTask(store, episode.id), []

    def count(turn, _):
        pages[-1] += "observation" in vars(turn)

    event.listen(Turn, "load", count)
    try:
        for turn in turns:
            store.save(turn.sqlmodel_update({"episode_id": episode.id}))
            pages.append(0)
            task.read_on()
    finally:
        event.remove(Turn, "load", count)
    assert 0 < max(pages) <= len(ROUND)
    drawn, [row] = signals(store, episode), progress.tasks(store)
    assert (row.status, row.site, row.corrections) == ("running", "shop.test", 12)
    extract(store, episode)
    assert drawn == signals(store, episode) and len(drawn) == 24 and not signals(store, other)


async def test_no_query_runs_on_the_event_loop(store):
    episode, _ = running(store, *ROUND)
    ended, _ = store_episode(store, "Book a room", PAGE, *ROUND)
    threads, stored = set(), []

    def note(_connection, _cursor, statement, *_):
        threads.add(threading.current_thread())
        stored.extend(["signals"] * statement.startswith("INSERT INTO signal"))

    event.listen(store.engine, "before_cursor_execute", note)
    async with extracting(store):
        await until(lambda: len(stored) >= 2)
    assert threading.current_thread() not in threads
    assert signals(store, episode) and signals(store, ended)


@pytest.mark.parametrize(
    ("first", "second", "is_retry"),
    [
        ("Add eggs", "Please add eggs.", True),
        ("Add eggs", "Add eggs and bread", False),
        ("Add eggs and bread", "Add eggs", False),
        ("Add eggs", "Add eggs again", False),
        ("Add eggs", "Add more eggs", False),
        ("Add eggs", "Don't add eggs", False),
        ("Move Anna to Bob's team", "Move Bob to Anna's team", False),
        ("Turn the alerts on", "Turn the alerts off", False),
    ],
)
def test_only_a_task_that_asks_for_just_the_same_is_a_second_try(store, first, second, is_retry):
    episodes = [store_episode(store, each, PAGE, ("unattended", "done()"))[0] for each in (first, second)]
    for each in episodes:
        extract(store, each)
    assert store.signals.weighed()[1] == ({episodes[0].id: 0} if is_retry else {})


def test_the_same_request_on_another_page_is_no_second_try(store):
    for task, url in (("Delete this note", "http://shop.test/1"), ("Remove this note", "http://shop.test/2")):
        extract(store, store_episode(store, task, observation(url=url), ("unattended", "done()"))[0])
    assert store.signals.weighed()[1] == {}
