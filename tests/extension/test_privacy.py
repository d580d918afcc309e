"""The block list and the switches per site."""

import pytest

from backseat_backend.harness.local_site import local_site
from backseat_shared.sites import site_of
from pages import GREEN, MAGENTA, attended, hits, painted, put, run, start, unattended
from support import ScriptedPolicy, until

PRIVATE = "<body style='background:#f0f'><title>Overdraft</title><p>Balance 4711</p><button>Statement</button>"


@pytest.fixture
def bank():
    with local_site() as site:
        yield put(site, "/account-0815", PRIVATE)


def switch(rig, url, **switches):
    rig.store.sites.switch(site_of(url), **switches)


def on_disk(rig, *words):
    stored = b"".join(path.read_bytes() for path in rig.store.home.glob("backseat.db*"))
    return [word for word in words if word.encode() in stored]


def pictures(rig):
    return [path.read_bytes() for path in rig.store.screenshots.folder.rglob("*.jpg")]


@pytest.mark.parametrize("call", ['goto_url("{}")', 'click("Link")', 'click("Script")', 'click("Popup")'])
async def test_a_blocked_site_is_not_opened_even_if_the_task_may_use_it(rig, bank, call):
    switch(rig, bank, blocked=True)
    body = f"""<a href={bank}>Link</a><button onclick="location = '{bank}'">Script</button>
        <button onclick="window.open('{bank}')">Popup</button>"""
    turn, done = await run(rig, body, call.format(bank), sites=[bank])
    assert turn.feedback[0].startswith("refused") and "blocked site" in turn.feedback[0]
    assert [tab.title for tab in done.observation.tabs] == ["Test"]


async def test_a_blocked_sites_frame_is_neither_read_nor_pictured(rig, bank):
    switch(rig, bank, blocked=True)
    body = f"<body style='background:#0f0'><iframe src={bank} style='position:fixed;inset:0;width:400px'></iframe>"
    turn, _ = await run(rig, body, "read()\nclick(point_2d=[50, 50])")
    seen = rig.policy.contexts[0]
    assert painted(seen.screenshot, GREEN).any() and not painted(seen.screenshot, MAGENTA).any()
    assert seen.observation.elements == [] and "Balance" not in str(turn) and turn.feedback[1].startswith("failed")


@pytest.mark.parametrize(("switches", "cause"), [({"blocked": True}, "block list"), ({"send": False}, "endpoint")])
async def test_the_user_may_go_to_a_site_that_the_model_may_not_see(rig, bank, monkeypatch, switches, cause):
    monkeypatch.setattr(ScriptedPolicy, "remote", True, raising=False)
    switch(rig, bank, **switches)
    async with attended(rig, f"<a href={bank}>Bank</a>", "read()"):
        await rig.user.proposal()
        await rig.page.get_by_text("Bank").click()
        await rig.page.get_by_text("Statement").click()
        assert await rig.page.locator("backseat-overlay").count() == 0
        await rig.page.goto(put(rig.site, "/back", "Back again"))
        await rig.user.press("Hand back")
        await rig.finish()
    assert not any(word in repr(rig.policy.contexts) for word in ("Balance", "Overdraft", "Statement"))

    await rig.page.goto(bank)
    await start(rig, None, guard=unattended(rig, bank))
    await rig.turns()
    assert rig.policy.contexts == [] and cause in rig.episode.error and on_disk(rig, "Balance", "Overdraft") == []


async def test_a_local_model_may_see_a_site_that_is_only_not_to_be_sent(rig, bank):
    switch(rig, rig.site.origin, send=False)
    await run(rig, "<button onclick='hit(1)'>Count</button>", 'click("Count")')
    assert await hits(rig) == [1]


async def test_a_task_on_a_site_with_storing_off_works_and_leaves_nothing(rig):
    switch(rig, rig.site.origin, store=False)
    episodes = len(rig.store.episodes())
    async with attended(rig, f"{PRIVATE}<button onclick='hit(1)'>Count</button>", 'click("Count")', task="Task 5150"):
        await rig.user.proposal()
        await rig.page.get_by_text("Statement").click()
        await rig.user.remark("Remark 6160")
        assert await rig.finish() == []
    assert rig.episode.status == "done" and rig.policy.contexts[1].history[-1].remark == "Remark 6160"
    assert len(rig.store.episodes()) == episodes and on_disk(rig, "Task 5150", "Remark 6160", "Balance 4711") == []
    assert not any(painted(picture, MAGENTA).any() for picture in pictures(rig))


async def test_the_record_ends_where_a_task_meets_such_a_site(rig, bank):
    switch(rig, bank, store=False)
    body = f"<button>First</button><button onclick=\"location = '{bank}'\">Bank</button>"
    turns = await run(
        rig, body, 'click("First")', 'click("Bank")', "read()", "go_back()", 'done("Balance 4711")', sites=[bank]
    )
    assert [len(turn.feedback) for turn in turns] == [1, 0] and rig.episode.answer == "Balance 4711"
    assert rig.store.episodes()[-1].status == "done" and on_disk(rig, "Balance 4711", "Overdraft") == []
    assert not any(painted(picture, MAGENTA).any() for picture in pictures(rig))


async def test_a_correction_is_not_trained_on_while_training_is_off_for_a_frames_site(rig, bank):
    async with attended(rig, f"<button>One</button><button>Two</button><iframe src={bank}></iframe>", 'click("One")'):
        await rig.user.proposal()
        await rig.page.get_by_text("Two").click()
        await rig.user.press("Hand back")
        _, correction, _ = await rig.finish()
    assert correction.id in rig.store.shown_turn_ids()
    switch(rig, bank, train=False)
    assert correction.id not in rig.store.shown_turn_ids()


async def test_a_secret_that_the_model_types_is_used_and_not_kept(rig):
    body = "<input type=password aria-label=Key oninput='window.key = this.value'>"
    await start(rig, body, 'write("Key", "made-up-heron")')
    assert await rig.user.proposal() == ["Type “•••” into “Key”"]
    await rig.user.press("Allow")
    await until(lambda: len(rig.policy.contexts) == 2)
    assert await rig.page.evaluate("key") == "made-up-heron"
    assert "heron" not in repr(rig.policy.contexts[1].history) and on_disk(rig, "made-up-heron") == []
