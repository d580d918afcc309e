"""Waits end on a restless page, and still last long enough for a slow one."""

import socket

import pytest

from pages import hits, names, put, run

LATE = "setTimeout(() => $('main').innerHTML = `<p>Three results</p><button onclick=hit('late')>Late</button>`, 800)"
RESTLESS = """<p id=clock></p><style>@keyframes spin { to { rotate: 1turn } }</style>
<div role=progressbar aria-busy=true style="width:20px;animation:spin 1s infinite">|</div><script>
setInterval(() => clock.innerHTML = `<b>${Date.now()}</b>`, 50);
(function poll() { fetch('/').then(() => setTimeout(poll, 100), () => {}) })();
</script>"""


@pytest.fixture
def silent_server():
    """It takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/"


async def test_15_a_page_that_never_goes_quiet_is_used_and_its_late_content_seen(rig):
    _, late, _ = await run(
        rig, f'<button onclick="{LATE}">Search</button><main></main>{RESTLESS}', 'click("Search")', 'click("Late")'
    )
    assert "Three results" in late.observation.text and await hits(rig) == ["late"]


async def test_15_a_page_that_never_finishes_loading_is_used(rig, silent_server):
    url = put(
        rig.site,
        "/stuck",
        f"""<button onclick="hit(document.readyState); fetch('{silent_server}').catch(() => {{}})">Go</button>
        <img src={silent_server}a><iframe src={silent_server}b></iframe>""",
    )
    await run(rig, "", f'goto_url("{url}")', 'click("Go")', sites=[silent_server])
    assert await hits(rig) == ["interactive"]


@pytest.mark.parametrize("call", ['click("Search")', 'click("Route")', 'click("Link")', 'goto_url("{url}")'])
async def test_15_what_renders_800_ms_late_is_in_the_very_next_observation(rig, call):
    url = put(rig.site, "/app", f"<nav><a href=/>Home</a></nav><main></main><script>{LATE}</script>")
    _, done = await run(
        rig,
        f"""<button onclick="{LATE}">Search</button><a href={url}>Link</a><main>Start</main>
        <button onclick="history.pushState(0, '', '/results'); $('main').textContent = ''; {LATE}">Route</button>""",
        call.format(url=url),
    )
    assert "Late" in names(done.observation) and "Three results" in done.observation.text


DELAYS = {
    "interval": "let n = 0, id = setInterval(() => ++n == 6 && (clearInterval(id), show()), 100)",
    "frames": "const end = Date.now() + 600; (function f() { Date.now() > end ? show() : requestAnimationFrame(f) })()",
    "chain": "(async () => { for (let n = 0; n < 4; n++) await new Promise((go) => setTimeout(go, 150)); show() })()",
    "shadow animation": "host.shadowRoot.firstChild.animate({opacity: [1, 0]}, 600).onfinish = show",
}


@pytest.mark.parametrize("delay", DELAYS)
async def test_15_content_is_waited_for_however_it_is_delayed(rig, delay):
    ready = "host.attachShadow({mode: 'open'}).innerHTML = '<p>Going'"
    _, done = await run(
        rig,
        f"""<button onclick="{DELAYS[delay]}">Go</button><div id=host></div><main></main><script>{ready}
        const show = () => $('main').textContent = 'Arrived'</script>""",
        'click("Go")',
    )
    assert "Arrived" in done.observation.text
