"""Hovering, dragging, sliding and drawing, on pages that heed only trusted input."""

import pytest

from backseat_shared.prompt.compact import quote
from pages import GREEN, MAGENTA, attended, find, hits, names, point, run

MENU = """<style>#menu { width:120px } #menu ul { display:none; margin:0 }</style>
<div id=menu><span>Products</span><ul><li><a href=# onclick="hit(event.isTrusted)">Kettles</a></ul></div>"""
MENUS = {
    "css": f"{MENU}<style>#menu:hover > ul {{ display:block }}</style>",
    "listener": f"""{MENU}<script>let timer;
        const show = (display) => $('ul').style.display = display;
        menu.addEventListener('mouseenter', (event) => timer = event.isTrusted && setTimeout(show, 250, 'block'));
        menu.addEventListener('mouseleave', () => {{ clearTimeout(timer); show('none') }})</script>""",
}

BOARD = """<div id=card draggable=true style="width:120px;height:40px;background:#f0f">Write report</div>
<div id=doing class=zone>Doing</div><div id=finished class=zone style="background:#0f0">Finished</div>
<style>.zone { display:inline-block; width:250px; height:200px; margin:60px; border:1px solid }</style><script>
card.addEventListener('dragstart', (event) => event.dataTransfer.setData('text/plain', 'report'));
card.addEventListener('dragend', () => hit('end'));
for (const zone of [doing, finished]) {
  zone.addEventListener('dragover', (event) => event.preventDefault());
  zone.addEventListener('drop', (event) => {
    event.preventDefault();
    hit([zone.id, event.dataTransfer.getData('text/plain'), event.isTrusted]);
  });
}</script>"""

SLIDERS = """<input type=range aria-label=Volume min=10 max=500 step=5 onchange="window.volume = this.value">
<div id=track style="position:relative;margin:50px;width:600px;height:30px;background:#0f0">
<div id=thumb role=slider aria-label=Price aria-valuenow=0 tabindex=0
  style="position:absolute;top:5px;width:20px;height:20px;background:#f0f"></div></div><script>
thumb.onpointerdown = (event) => thumb.setPointerCapture(event.pointerId);
thumb.onpointermove = (event) => {
  if (!event.isTrusted || event.buttons != 1 || !thumb.hasPointerCapture(event.pointerId)) return;
  thumb.ariaValueNow = Math.round((event.clientX - track.offsetLeft) / 60);
  thumb.style.left = `${thumb.ariaValueNow * 60 - 10}px`;
};</script>"""

CANVAS = """<canvas id=pad width=600 height=400 style="margin:80px"></canvas><script>
const pen = pad.getContext('2d'), spots = {start: ['#f0f', 60, 50], end: ['#0f0', 500, 320]};
for (const [colour, x, y] of Object.values(spots)) { pen.fillStyle = colour; pen.fillRect(x, y, 16, 16) }
const spot = (event) => Object.keys(spots).find((name) =>
  Math.hypot(event.offsetX - spots[name][1] - 8, event.offsetY - spots[name][2] - 8) < 8);
var moves = 0;
pad.onmousedown = pad.onmouseup = (event) => event.isTrusted && hit(`${event.type} ${spot(event)}`);
pad.onmousemove = (event) => moves += event.isTrusted && event.buttons == 1;
</script>"""


def drag_to_green(seen, across=0.5):
    return f"drag(start_point_2d={point(seen, MAGENTA)}, end_point_2d={point(seen, GREEN, across)})"


@pytest.mark.parametrize("menu", MENUS)
async def test_17_a_hover_menu_is_listed_opens_and_stays_open_for_the_click(rig, menu):
    closed, opened, _ = await run(rig, MENUS[menu], 'hover("Products")', 'click("Kettles")')
    assert names(closed.observation) == ["Products"] and "Kettles" in names(opened.observation)
    assert await hits(rig) == [True]


async def test_17_a_hover_menu_works_although_the_users_mouse_leaves_it_to_allow_the_click(rig):
    async with attended(rig, MENUS["css"], 'hover("Products")', 'click("Kettles")'):
        await rig.user.press("Allow")
        await rig.user.sees("Click “Kettles”")
        await rig.user.press("Allow")
        await rig.finish()
    assert await hits(rig) == [True]


@pytest.mark.parametrize(
    "reply", ['drag(start_target="Write report", end_target="Finished")', drag_to_green], ids=["names", "points"]
)
async def test_17_html5_drag_and_drop_carries_its_data(rig, reply):
    await run(rig, BOARD, reply)
    assert await hits(rig) == [["finished", "report", True], "end"]


async def test_17_native_and_custom_sliders_are_set(rig):
    *_, done = await run(rig, SLIDERS, 'write("Volume", "135")', lambda seen: drag_to_green(seen, across=0.7))
    assert await rig.page.evaluate("[window.volume, thumb.ariaValueNow]") == ["135", "7"]
    assert [find(done.observation, name).value for name in ("Volume", "Price")] == ["135", "7"]


async def test_17_a_canvas_is_listed_clicked_and_drawn_on(rig):
    await run(
        rig,
        CANVAS,
        lambda seen: f"click(point_2d={point(seen, GREEN)})\n{drag_to_green(seen)}",
        lambda seen: f"hover({quote(find(seen.observation, role='canvas').name)})",
    )
    assert await hits(rig) == ["mousedown end", "mouseup end", "mousedown start", "mouseup end"]
    assert await rig.page.evaluate("moves") > 3


async def test_17_a_drawn_slider_takes_a_written_number_and_a_field_its_suggestion(rig):
    turn, _ = await run(
        rig,
        """<div role=slider aria-label=Price aria-valuenow=50 tabindex=0 style="width:20px;height:20px"
        onkeydown="this.ariaValueNow -= {ArrowLeft: 5, ArrowRight: -5}[event.key]"></div>
        <input aria-label=Town list=towns><datalist id=towns><option value=Oslo></datalist>""",
        'write("Price", "31")\nselect("Town", "Oslo")',
    )
    assert await rig.page.evaluate("[$('div').ariaValueNow, $('input').value]") == ["30", "Oslo"]
    assert "slider at 30" in turn.feedback[0]
