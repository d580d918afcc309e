"""A task that is given an address, as `run` and `eval` give one."""

import socket

from backseat_backend.safety.guard import Guard
from pages import hits, put, run, start


async def test_a_dialog_during_the_first_load_is_the_agents_to_answer(rig):
    url = put(rig.site, "/", "<script>hit(confirm('Cookies?'))</script><button onclick=\"hit('in')\">Enter</button>")
    first, *_ = await run(rig, None, "dialog(False)", 'click("Enter")', url=url)
    assert first.observation.dialog.message == "Cookies?" and await hits(rig) == [False, "in"]


async def test_content_that_comes_late_is_in_the_first_observation(rig):
    late = "setTimeout(() => $('main').innerHTML = '<button>Late</button>', 800)"
    (turn,) = await run(rig, None, url=put(rig.site, "/", f"<h1>Shop</h1><main></main><script>{late}</script>"))
    assert [element.name for element in turn.observation.elements] == ["Late"]


async def test_the_site_where_it_lands_is_the_tasks_site(rig):
    landing = put(rig.site, "/landing", "<a href=/next>Next</a>").replace("127.0.0.1", "localhost")
    put(rig.site, "/next", "Arrived")
    url = put(rig.site, "/", f"<script>location = '{landing}'</script>")
    await start(rig, None, 'click("Next")', url=url, guard=Guard.unattended(url))
    assert (await rig.turns())[-1].observation.text == "Arrived"


async def test_an_address_that_does_not_load_ends_the_task_with_the_cause(rig):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        await start(rig, None, url=url, guard=Guard.unattended(url))
        assert await rig.turns() == []
    assert rig.episode.error == f"Cannot open {url}: net::ERR_CONNECTION_REFUSED"
