"""The pool, with real browsers and a scripted policy."""

import asyncio
import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from backseat_backend.envs.task_files import Task
from backseat_backend.policy.base import Reply
from backseat_backend.rollout.pool import pool_of
from backseat_backend.rollout.rate_limit import RateLimiter
from backseat_backend.rollout.results import Cause
from backseat_backend.rollout.reward import Scoring
from backseat_backend.rollout.rollouts import Rollouts
from backseat_backend.rollout.worker import Limits, LocalWorker
from backseat_backend.signals.judge import make_judge
from backseat_shared.settings import Settings
from backseat_shared.store.store import Store
from scripted_endpoint import completion, scripted_endpoint
from support import ScriptedPolicy, descendants, is_alive, throwaway_browsers

BUTTON = Task("click-test-2/1", "", "", miniwob=("click-test-2", 1))
WRITING = """<title>Shop</title><form method="post" action="/form"><button>Send</button></form>
<button onclick="writeAll()">Write</button><script>
async function writeAll() {
  navigator.sendBeacon("/beacon");
  new WebSocket(`ws://${location.host}/socket`);
  const worker = new Promise((resolve) => (new Worker("/worker.js").onmessage = resolve));
  const service = navigator.serviceWorker.register("/service.js").then(() => navigator.serviceWorker.ready);
  await Promise.allSettled([fetch("/put", { method: "PUT" }), fetch("/read"), worker, service]);
  window.finished();
}
window.written = new Promise((resolve) => (window.finished = () => resolve(true)));
</script>"""
PAGES = {
    "/writing": WRITING,
    "/worker.js": "fetch('/worker', { method: 'POST' }).finally(() => postMessage(1))",
    "/service.js": "oninstall = (event) => event.waitUntil(fetch('/service', { method: 'POST' }).catch(() => 0))",
    "/memory": """<script>window.fresh = !document.cookie && !localStorage.length;
        document.cookie = "seen=1; max-age=999"; localStorage.seen = 1</script>Hello""",
    "/hanging": '<button onclick="for (;;);">Go</button>',
}


@pytest.fixture
def site():
    """Notes every request that is not for one of its pages."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            if self.path not in (*PAGES, "/favicon.ico"):
                server.asked.add(self.path)
            self.send_response(403 if self.path == "/forbidden" else 200)
            self.send_header("Content-Type", "text/javascript" if self.path.endswith(".js") else "text/html")
            self.end_headers()
            self.wfile.write(PAGES.get(self.path, "Thank you").encode())

        do_GET = do_POST = do_PUT = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.name = set(), f"127.0.0.1:{server.server_port}"
        server.task = lambda path, checker="true": Task("t", "Do it", f"http://{server.name}{path}", checker=checker)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@contextlib.asynccontextmanager
async def playing(store, judge=None, **limits):
    """Yields `play(task, *replies)`. Afterwards no process of the pool's may be left."""
    before, started, station = descendants(), set(), LocalWorker(Settings().chromium)
    async with pool_of([station], RateLimiter(6000)) as pool:
        rollouts = Rollouts(pool, Scoring(store, judge), Store(store.home / "practice"), Limits(**limits), "test")

        async def play(task, *replies):
            respond = await ScriptedPolicy(*replies).begin()

            async def watched(context):
                started.update(descendants() - before)
                return await respond(context)

            return await rollouts.play(task, watched)

        play.station, play.rollouts = station, rollouts
        yield play
    await asyncio.sleep(0.5)
    assert started and not [each for each in started | (descendants() - before) if is_alive(each)]


async def test_a_page_that_ends_its_episode_needs_no_done_and_the_next_episode_finds_nothing_of_it(store):
    async with playing(store, max_turns=1) as play:

        async def remember(_context):
            page = play.station._browser.browser.page
            found.append(await page.evaluate("[document.cookie, localStorage.length, sessionStorage.length]"))
            await page.evaluate("document.cookie = 'a=1'; localStorage.a = sessionStorage.a = 1")
            return 'click("ONE")'

        found = []
        first, second = await play(BUTTON, remember), await play(BUTTON, remember)
        assert (first.reward, second.reward, found) == (1, 1, [["", 0, 0]] * 2)
        assert first.turns[0].observation.viewport.width == 160
        assert play.rollouts.store.screenshots.get(play.rollouts.store.turns(first.episode.id)[0].screenshot)
        assert (await play(BUTTON, 'click("TWO")')).reward == 0
        assert not store.episodes()


async def test_giving_up_going_back_and_babbling_are_the_policys_own(store):
    async def babble(_context):
        return Reply([], "the reply holds no call")

    async with playing(store, max_turns=2) as play:
        assert [(await play(BUTTON, reply)).reward for reply in ("done()", "go_back()")] == [0, 0]
        assert (await play.rollouts.play(BUTTON, babble)).reward == -1


async def test_episodes_on_a_live_site_share_no_cookies_or_storage(store, site):
    async with playing(store) as play:
        assert [(await play(site.task("/memory", "window.fresh"))).reward for _ in range(2)] == [1, 1]


async def test_nothing_is_written_to_a_site_unless_the_user_allows_it(store, site):
    task, replies = (
        site.task("/writing", "window.written ?? true"),
        ['click("Write")', "wait(seconds=1)", 'click("Send")'],
    )
    async with playing(store) as play:
        assert (await play(task, *replies)).reward == 1
        assert site.asked == {"/read"}
        stopped = await play(site.task("/writing", "location.pathname == '/form'"), 'click("Send")')
        assert (stopped.cause, stopped.reward) == (Cause.SITE_RULE, None)
    async with playing(store, writable=[site.name]) as play:
        await play(task, *replies)
        assert site.asked == {"/read", "/form", "/beacon", "/socket", "/put", "/worker", "/service"}


@pytest.mark.parametrize("harm", [psutil.Process.kill, psutil.Process.suspend])
@pytest.mark.slow
async def test_a_browser_that_dies_or_freezes_is_replaced_and_the_policy_is_not_blamed(store, harm):
    def sabotage(_context):
        (browser,) = throwaway_browsers()
        harm(browser)
        return 'click("TWO")'

    async with playing(store, step_seconds=15) as play:
        lost = await play(BUTTON, sabotage)
        assert (lost.cause, lost.reward) == (Cause.BROWSER, None)
        assert (await play(BUTTON, 'click("ONE")')).reward == 1


@pytest.mark.slow
async def test_a_hung_page_a_block_page_a_silent_judge_and_a_slow_site_are_told_apart(store, site):
    with scripted_endpoint() as endpoint:
        endpoint.answer = lambda _request: completion(content="Hm.")
        judge = make_judge(Settings(judge_endpoint=endpoint.url, judge_model="judge"))
        async with playing(store, judge, step_seconds=15) as play:
            lost = [
                await play(site.task("/hanging", "false"), 'click("Go")'),
                await play(site.task("/forbidden", "false")),
                await play(site.task("/memory", "")),
            ]
    async with playing(store, episode_seconds=8) as play:
        lost.append(await play(site.task("/memory"), "wait(seconds=20)"))
    assert [each.cause for each in lost] == [Cause.BROWSER, Cause.OBSTACLE, Cause.JUDGE, Cause.SITE]
    assert {each.reward for each in lost} == {None}
