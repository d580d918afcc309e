"""Shadow roots, frames, zoom and scrolling: the agent reaches what a person sees."""

import html

import pytest

from backseat_shared.prompt.compact import format_reply, quote
from pages import GREEN, MAGENTA, attended, box_error, cross_site, find, hits, names, point, put, run

SHADOWS = """<div id=a></div><x-button>Slotted</x-button>
<div><template shadowrootmode=closed><button onclick="hit('declared')">Declared</button></template></div>
<script>
const root = (host, mode, html) => Object.assign(host.attachShadow({mode}), {innerHTML: html});
const middle = root(root(a, 'open', '<div></div>').firstChild, 'open',
  `<div></div><button onclick="hit('open')">Nested</button>`);
root(middle.firstChild, 'closed', `<p>Shadow prose</p><button onclick="hit('closed')">Sealed</button>
  <span id=l>Nickname</span><br><input aria-labelledby=l value=old oninput="window.nick = this.value">`);
root($('x-button'), 'closed', `<button onclick="hit('slotted')"><slot></slot></button>`);
</script>"""

FORM = """<form method=post action=/sent><p>Delivery details</p><label>Name <input name=name value=old></label>
<select name=size aria-label=Size><option>S<option>M</select><label><input type=checkbox name=gift> Gift</label>
<button style="background:#f0f;border:0;width:90px;height:40px">Continue</button></form>"""
FILL = 'write("Name", "Zoë")\nselect("Size", "M")\nclick("Gift")\nclick("Continue")'
FILLED = [{"name": "Zoë", "size": "M", "gift": "on"}]
FRAME = "width=600 height=200 style='margin:70px 130px;border:15px solid #888;padding:20px'"

TARGETS = """<body style="width:3000px;height:4000px;margin:0"><div style="position:absolute;left:{x}px;top:{y}px">
<div id=grid style="display:grid;grid-template-columns:repeat(3,16px);grid-auto-rows:16px"></div>
<input aria-label=Note style="background:#0f0;border:0;width:60px;height:20px"></div>
<script>for (let n = 0; n < 9; n++) grid.insertAdjacentHTML('beforeend', `<button aria-label="Cell ${{n}}"
  onclick="hit(${{n}})" style="border:0;padding:0;background:${{n == 4 ? '#f0f' : '#ccc'}}"></button>`)</script>"""


async def test_01_open_and_closed_shadow_roots_are_listed_read_and_used(rig):
    turn, _ = await run(
        rig,
        SHADOWS,
        'click("Nested")\nclick("Sealed")\nclick("Slotted")\nclick("Declared")\nwrite("Nickname", "Bo")\nread()',
    )
    assert sorted(names(turn.observation)) == ["Declared", "Nested", "Nickname", "Sealed", "Slotted"]
    assert await rig.page.evaluate("[hits, nick]") == [["open", "closed", "slotted", "declared"], "Bo"]
    assert 'holds "Bo"' in turn.feedback[4]
    assert "Shadow prose" in turn.observation.text and "Shadow prose" in turn.feedback[5]


@pytest.mark.parametrize("kind", ["same origin", "other port", "other site", "srcdoc", "sandboxed", "scaled", "shadow"])
async def test_02_a_form_in_a_frame_has_the_right_boxes_and_is_sent(rig, other_site, kind):
    site = other_site if kind == "other port" else rig.site
    url = put(site, "/form", FORM)
    put(site, "/sent", "Thanks")
    far = f"<iframe {FRAME} src={cross_site(url)}></iframe>"
    body = {
        "other site": far,
        "srcdoc": f'<iframe {FRAME} srcdoc="{html.escape(FORM)}"></iframe>',
        "sandboxed": f"<iframe {FRAME} sandbox='allow-forms allow-scripts' src={url}></iframe>",
        "scaled": f"<div style='transform:scale(0.7)'>{far}</div>",
        "shadow": f"<div><template shadowrootmode=closed>{far}</template></div>",
    }.get(kind, f"<iframe {FRAME} src={url}></iframe>")
    turn, done = await run(rig, body, FILL, sites=[other_site.origin])
    assert site.posted == FILLED
    assert box_error(rig.policy.contexts[0], "Continue", MAGENTA) < 4
    assert "Delivery details" in turn.observation.text and "Thanks" in done.observation.text


@pytest.mark.parametrize("scrolled", [900, 0], ids=["in view", "out of view"])
async def test_02_a_form_in_a_frame_inside_a_scrolled_frame_is_sent(rig, scrolled):
    inner = put(rig.site, "/form", FORM)
    put(rig.site, "/sent", "Thanks")
    middle = f"""<body onload="scrollTo(0, {scrolled})" style="height:3000px;padding-top:900px">
        <iframe {FRAME} src={inner}></iframe>"""
    turn, _ = await run(
        rig,
        f"""<body onload="scrollTo(0, 500)" style="height:3000px;padding:600px 50px">
        <iframe width=1000 height=400 src={cross_site(put(rig.site, "/middle", middle))}></iframe>""",
        FILL,
    )
    assert rig.site.posted == FILLED
    assert ("offscreen" in find(turn.observation, "Continue").states) == (not scrolled)
    if scrolled:
        assert box_error(rig.policy.contexts[0], "Continue", MAGENTA) < 4


async def test_02_twins_in_frames_are_told_apart_and_hidden_frames_are_left_out(rig):
    url = put(rig.site, "/twin", "<button onclick=\"top.postMessage(location.search, '*')\">Pick</button>")
    ghost = put(rig.site, "/ghost", "<p>Ghost prose</p><button>Ghost</button>")
    long = put(rig.site, "/long", "<p style='margin-top:2000px'>Small print</p>")

    def click_each(context):
        in_order = sorted(context.observation.elements, key=lambda element: element.box.x)
        return "\n".join(f"click({quote(element.name)})" for element in in_order if "Pick" in element.name)

    turn, read, _ = await run(
        rig,
        f"""<script>onmessage = ({{data}}) => typeof data == 'string' && data[0] == '?' && hit(data)</script>
        <button onclick="hit('top')">Pick</button><iframe src={url}?1></iframe><iframe src={cross_site(url)}?2></iframe>
        <iframe src={cross_site(url)}?3></iframe><iframe src={cross_site(long)}></iframe>
        <iframe hidden src={ghost}></iframe><iframe style="visibility:hidden" src={cross_site(ghost)}></iframe>""",
        *(click_each, "read()"),
    )
    assert await hits(rig) == ["top", "?1", "?2", "?3"]
    assert "Ghost" not in turn.observation.model_dump_json() + read.feedback[0]
    assert "Small print" in read.feedback[0] and "Small print" not in turn.observation.text


async def test_02_a_frame_that_a_click_adds_is_in_the_next_observation(rig):
    url = cross_site(put(rig.site, "/form", FORM))
    put(rig.site, "/sent", "Thanks")
    await run(
        rig,
        f"""<button onclick="this.after(Object.assign(document.createElement('iframe'), {{src: '{url}'}}))">
        Open</button>""",
        *('click("Open")', FILL),
    )
    assert rig.site.posted == FILLED


async def test_02_what_the_user_does_in_a_frame_is_a_correction(rig):
    body = f"<button>Other</button><iframe width=600 src={cross_site(put(rig.site, '/form', FORM))}></iframe>"
    async with attended(rig, body, 'click("Other")'):
        await rig.user.proposal()
        frame = rig.page.frame_locator("iframe")
        await frame.get_by_label("Name").click(click_count=3)
        await rig.page.keyboard.type("Ann")
        await frame.get_by_label("Gift").click()
        await rig.user.press("Hand back")
        proposal, correction, _ = await rig.finish()
    assert (proposal.outcome, correction.outcome) == ("corrected", "shown")
    assert format_reply(correction.calls) == 'write("Name", "Ann")\nclick("Gift")'
    assert {"Name", "Gift"} <= set(names(correction.observation))


@pytest.fixture
async def magnify(rig, worker):
    """Sets the page zoom and the device pixel ratio, for this test only."""
    session = await rig.browser.context.new_cdp_session(rig.page)
    size = rig.page.viewport_size

    async def apply(zoom, ratio):
        await worker.evaluate("zoom => chrome.tabs.setZoom(zoom)", zoom)
        await session.send("Emulation.setDeviceMetricsOverride", {**size, "deviceScaleFactor": ratio, "mobile": False})
        await rig.page.wait_for_function("ratio => Math.abs(devicePixelRatio - ratio) < 0.01", arg=zoom * ratio)

    yield apply
    await apply(1, 1)  # the session stays, since leaving it would also end Playwright's own override


@pytest.mark.parametrize(
    ("zoom", "ratio", "place"),
    [(0.8, 1, "top"), (1.5, 1, "scrolled"), (1, 2, "top"), (1, 1, "scrolled"), (1.5, 2, "frame")],
)
async def test_03_a_point_read_off_the_screenshot_hits_that_element(rig, magnify, zoom, ratio, place):
    if place == "frame":
        url = cross_site(put(rig.site, "/targets", TARGETS.format(x=450, y=120)))
        body = f"<iframe {FRAME} src={url}></iframe>"
    else:
        body = TARGETS.format(x=1300, y=2400) if place == "scrolled" else TARGETS.format(x=1150, y=700)
    await rig.browser.open(put(rig.site, "/", body))
    await magnify(zoom, ratio)
    if place == "scrolled":
        await rig.page.evaluate("scrollTo(600, 2000)")
    turn, _ = await run(
        rig,
        None,
        lambda seen: (
            f'click(point_2d={point(seen, MAGENTA)})\nwrite(point_2d={point(seen, GREEN)}, message="here")\n'
            'click("Cell 8")'
        ),
    )
    assert await rig.page.frames[-1].evaluate("[hits, $('input').value]") == [[4, 8], "here"]
    assert "Cell 4" in turn.feedback[0]
    assert box_error(rig.policy.contexts[0], "Cell 4", MAGENTA) < 4
    assert await rig.page.evaluate("devicePixelRatio") == pytest.approx(zoom * ratio)
