"""What later tasks copied from a forgotten one goes with it, and what is their own stays."""

import pytest

from backseat_backend.agent.late_correction import revisit
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.episode.redaction import mask_words
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.steps import MASK
from backseat_shared.store import adapters
from simulated_browser import Backend, every_job_is_the_same
from support import choice_page, files_holding, publish_knowing, store_episode

TITLE, PAGE, REMARK, OWN = "zqbbbb", "zqcccc", "zqdddd", "zqffff"


@pytest.fixture
async def backend(store, monkeypatch):
    every_job_is_the_same(monkeypatch)
    await (backend := Backend(store)).start()
    yield backend
    await backend.stop()


async def remarked(backend):
    episode_id = await backend.begin(f"Order tea for {TITLE}", "shop.test", PAGE)
    await backend.remark(f"Mention {REMARK} in the Note")
    await backend.finish()
    return episode_id


def holding(store, *words):
    return [path.name for word in words for path in files_holding(store.home, word)]


async def test_a_remark_leaves_the_prompts_calls_pages_and_screenshots_of_later_tasks(store, backend):
    first = await remarked(backend)
    later = await backend.begin("Order tea for Ann", "shop.test", "Teas")
    await backend.allow()
    await backend.type(OWN)
    await backend.finish()
    turn = store.turns(later)[0]
    assert REMARK in turn.prompt and REMARK in turn.next_observation.url
    publish_knowing(store, turn.id)

    notice = (await backend.post("forget", {"episode_id": first}))["text"]

    assert notice.startswith("Forgot 1 task. Took what was copied from that out of 1 later task. Deleted adapter v1.")
    assert not holding(store, TITLE, PAGE, REMARK)
    assert store.turns(later)[0].calls[0].message == f"milk {MASK}"
    assert [each.call.message for each in store.lessons.all()] == [OWN]
    assert publish_knowing(store, turn.id).version == "v2"


async def test_each_follow_up_of_a_chain_loses_its_quote_and_keeps_its_own_words(store, backend):
    ids, title = [await remarked(backend)], f"Order tea for {TITLE}"
    for words in ("Once more", "And again"):
        title = f"{words} (Already done: {title})"
        ids.append(await backend.begin(title, "wiki.test", "Notes", follows=ids[-1]))
        await backend.allow()
        await backend.finish()
    await backend.post("forget", {"site": "shop.test"})
    await backend.begin(f"Go on (Already done: {title})", "wiki.test", "Notes", follows=ids[-1])  # a stale panel
    await backend.finish()
    assert [each.task for each in store.episodes()] == ["Once more", "And again", "Go on"]
    assert not holding(store, TITLE)


async def test_a_running_task_does_not_write_again_what_it_had_copied(store, backend):
    first = await remarked(backend)
    await backend.begin("Order tea for Ann", "shop.test", "Teas")
    await backend.allow()
    await backend.post("forget", {"episode_id": first})
    await backend.allow()
    await backend.remark(f"Mention {OWN} in the Note")
    await backend.finish()
    assert not holding(store, REMARK) and [each.remark for each in store.lessons.all()] == [
        f"Mention {OWN} in the Note"
    ]


async def test_a_running_task_does_not_pass_on_a_copy_of_a_copy(store, backend):
    first = await remarked(backend)
    await backend.begin("Order tea", "shop.test", "Teas")
    await backend.type(OWN)
    await backend.finish()
    remark, lesson = store.lessons.all()
    copy = {"call": lesson.proposed[0], "proposed": []}  # as a remark's lesson holds the agent's call
    store.save(remark.sqlmodel_update({"keep": "discard"}), lesson.sqlmodel_update(copy))
    await backend.begin("Order tea", "shop.test", "Teas")
    assert REMARK in str(backend.status["proposal"])
    await backend.post("forget", {"episode_id": first})
    await backend.allow()
    await backend.finish()
    assert not holding(store, REMARK)


@pytest.mark.parametrize("row", ["event", "lesson"])
async def test_a_running_task_writes_no_copy_beside_its_turns(store, backend, row):
    first = await remarked(backend)
    await backend.begin("Order tea for Ann", "shop.test", "Teas")
    await backend.remark(f"Mention {OWN} in the Note")
    await backend.allow()
    await backend.post("forget", {"episode_id": first})
    await (backend.type(OWN) if row == "event" else backend.thumb_down())
    assert not holding(store, REMARK)


async def test_a_routine_goes_with_its_task_and_so_do_its_words_in_its_runs(store, backend):
    first = await backend.begin("Order tea", "shop.test", "Teas")
    await backend.type(REMARK)
    await backend.finish()
    await backend.post(f"episodes/{first}/saved", {"saved": True})
    assert "is now a routine" in (await backend.post(f"episodes/{first}/routine", {}))["text"]
    run = await backend.begin("Order tea", "shop.test", "Teas")
    await backend.finish()
    assert store.turns(run)[0].routine and REMARK in str(store.turns(run)[0].calls)
    store.routines.delete(store.routines.all()[0].id)
    await backend.post("forget", {"episode_id": first})
    assert not holding(store, REMARK) and [each.id for each in store.episodes()] == [run]


def test_a_later_correction_is_part_of_its_task(store):
    episode, (turn,) = store_episode(
        store, "Order walrus", choice_page("Small", "Large"), ("allowed", 'click("Small")')
    )
    correction = revisit(store, turn.id, parse_reply('click("Large")'))
    publish_knowing(store, store.turns(correction.id)[-1].id)
    adapters.roll_back(store)
    assert str(forget(store, Scope([correction.id]))).startswith("Forgot 1 task. Deleted adapter v1.")
    assert store.episode(episode.id) is None and not holding(store, "walrus")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("A Walrus, not walruses", "A *, not walruses"),
        ("/?q=big%20walrus+Z%C3%BCrich", "/?q=big%20*+*"),
        ("去北京市", "去*市"),
    ],
)
def test_a_word_is_masked_however_it_is_spelled_out(text, masked):
    assert mask_words(text, {"walrus", "zürich", "北京"}) == masked.replace("*", MASK)
