"""Covered and re-rendered elements: a click lands on what was meant, or nowhere."""

import pytest

from pages import MAGENTA, click_on, cross_site, hits, meanwhile, names, point, put, run

TARGET = "<button style='position:fixed;left:40px;bottom:40px' onclick=\"hit('target')\">Target</button>"
NOTICE = """We use cookies <button onclick="hit('accept'); event.stopPropagation(); cover.remove()">Accept</button>"""
COVER = "id=cover onclick=\"hit('cover')\""
COVERS = {
    "banner": f"<div {COVER} style='position:fixed;inset:auto 0 0;height:150px;background:#eee'>{NOTICE}</div>",
    "backdrop": f"""<div {COVER} style='position:fixed;inset:0;background:#0003'>
        <div role=dialog style='margin:300px;background:white'>{NOTICE}</div></div>""",
    "dialog": f"<dialog {COVER}>{NOTICE}</dialog><script>cover.showModal()</script>",
}

ROWS = """<ul id=list></ul><script>
const render = (people) => list.innerHTML = people.map((who) => `<li style="height:40px"><span
  style="display:inline-block;width:60px">${who}</span> <button onclick="hit(this.parentNode.firstChild.textContent)"
  style="border:0;width:80px;height:30px;background:${who == 'Bob' ? '#f0f' : '#ccc'}">Archive</button></li>`).join('');
const recycle = (people) => people.forEach((who, n) => list.children[n].firstChild.textContent = who);
render(['Ann', 'Bob', 'Cyd']);
</script>"""
BY_NAME = click_on("Archive", "Bob")


def by_point(seen):
    return f"click(point_2d={point(seen, MAGENTA)})"


@pytest.mark.parametrize("cover", COVERS)
async def test_10_a_covered_element_is_not_offered_and_a_click_says_what_covers_it(rig, cover):
    covered, _, clear, _ = await run(
        rig, TARGET + COVERS[cover], 'click("Target")', 'click("Accept")', 'click("Target")'
    )
    assert "Target" not in names(covered.observation) and "Target" in names(clear.observation)
    assert covered.feedback[0].startswith('failed: "Target" is covered by') and "cookies" in covered.feedback[0]
    assert await hits(rig) == ["accept", "target"]


async def test_10_a_cover_that_comes_after_the_look_takes_no_click_or_text(rig):
    click, write, _ = await run(
        rig,
        f"<input aria-label=Note>{TARGET}<div hidden id=late>{COVERS['backdrop']}</div>",
        *(meanwhile(rig, "late.hidden = false", 'click("Target")'), 'write("Note", "x")'),
    )
    assert "covered by" in click.feedback[0] and write.feedback[0].startswith("failed")
    assert await rig.page.evaluate("[hits, $('input').value]") == [[], ""]


async def test_10_the_parents_modal_covers_what_is_in_a_frame(rig):
    url = cross_site(put(rig.site, "/frame", TARGET))
    covered, _, clear, _ = await run(
        rig,
        f"<iframe src={url}></iframe>{COVERS['backdrop']}",
        *('click("Target")', 'click("Accept")', 'click("Target")'),
    )
    assert "Target" not in names(covered.observation) and "Target" in names(clear.observation)
    assert covered.feedback[0].startswith("failed")
    assert [await frame.evaluate("hits") for frame in rig.page.frames] == [["accept"], ["target"]]


PARTLY = """<body style="margin:0;height:5000px" onclick="hit(event.target.id)"><style>
button, .over { position:absolute; left:0; width:300px; height:40px } .over { background:#ccc }</style>
<button id=edge style="top:100px">Edge</button><div class=over style="top:100px;width:275px"></div>
<button id=strip style="top:200px">Strip</button><div class=over style="top:208px"></div>
<button id=veiled style="top:300px">Veiled</button><div class=over style="top:300px;pointer-events:none;opacity:.3">
</div><p style="position:absolute;top:400px;width:30ch;font:16px/40px monospace">aaaaaaaaaaaaaaaaaaaaaaaa
<a id=wrapped href=# onclick="return false">Two lines</a> bbbbbbbbbbbbbbbbbbbb</p>
<button id=low style="top:3000px">Low</button><button id=high style="top:1500px">High</button>
<header style="position:fixed;inset:0 0 auto;height:90px;background:#eee"></header>
<footer style="position:fixed;inset:auto 0 0;height:200px;background:#eee"></footer>"""


async def test_10_partly_covered_and_wrapped_elements_are_clicked_where_they_show(rig):
    wanted = ["Edge", "Strip", "Veiled", "Two lines", "Low", "High"]
    turn, _ = await run(rig, PARTLY, "\n".join(f'click("{name}")' for name in wanted))
    assert set(wanted) <= set(names(turn.observation))
    assert await hits(rig) == ["edge", "strip", "veiled", "wrapped", "low", "high"]


async def test_11_a_re_rendered_element_is_found_again_by_name(rig):
    await run(
        rig,
        f"{ROWS}<p id=form><input aria-label=Note></p>",
        meanwhile(rig, "render(['Dov', 'Cyd', 'Ann', 'Bob'])", BY_NAME),
        meanwhile(rig, "form.innerHTML = '<input aria-label=Other><input aria-label=Note>'", 'write("Note", "x")'),
    )
    assert await rig.page.evaluate("[hits, ...[...form.children].map((field) => field.value)]") == [["Bob"], "", "x"]


@pytest.mark.parametrize(
    ("change", "reply"),
    [
        pytest.param("render(['Ann', 'Cyd'])", BY_NAME, id="row removed"),
        pytest.param("render(['Ann'])", BY_NAME, id="one row left"),
        pytest.param("recycle(['Dov', 'Eve', 'Fay'])", BY_NAME, id="node recycled"),
        pytest.param("recycle(['Bob', 'Cyd', 'Ann'])", BY_NAME, id="nodes rotated"),
        pytest.param("recycle(['Dov', 'Eve', 'Fay'])", by_point, id="recycled under a point"),
        pytest.param("list.style.paddingTop = '40px'", by_point, id="moved under a point"),
        pytest.param(
            "list.onmouseover = () => { list.onmouseover = null; list.style.paddingTop = '40px' }",
            BY_NAME,
            id="moves as the mouse arrives",
        ),
    ],
)
async def test_11_a_click_never_lands_on_another_row(rig, change, reply):
    turn, _ = await run(rig, ROWS, meanwhile(rig, change, reply))
    assert await hits(rig) == ([] if turn.feedback[0].startswith("failed") else ["Bob"])


CART = """<ul id=list></ul><script>
let cart = [['Tea', 1], ['Jam', 1], ['Rye', 2]];
const add = (n) => { cart[n][1]++; draw() }, drop = (n) => { hit(cart[n][0]); cart.splice(n, 1); draw() };
const draw = () => { %s };
const row = ([name, count], n) => `<b>${n + 1}.</b> <b>${name}</b> <b>${count}</b> <b>$${3 * count}.00</b>
  <button onclick=add(${n})>More</button> <button onclick=drop(${n})>Drop</button>`;
const render = () => list.innerHTML = cart.map((each, n) => `<li>${row(each, n)}</li>`).join('');
render();
</script>"""
IN_PLACE = """[...list.children].forEach((item, n) => cart[n] ? [...cart[n], `$${3 * cart[n][1]}.00`].forEach(
  (text, place) => item.children[place + 1].textContent = text) : item.remove())"""


@pytest.mark.parametrize("draw", ["render()", IN_PLACE], ids=["re-rendered", "in place"])
async def test_11_a_row_that_the_turn_itself_changed_is_still_that_row_until_it_is_gone(rig, draw):
    def reply(context):
        more, drop = click_on("More", "Tea")(context), click_on("Drop", "Tea")(context)
        return "\n".join([more, more, more, drop, drop])

    turn, _ = await run(rig, CART % draw, reply)
    assert [line.startswith("failed") for line in turn.feedback] == [False, False, False, False, True]
    assert await rig.page.evaluate("[hits, cart]") == [["Tea"], [["Jam", 1], ["Rye", 2]]]


async def test_11_a_route_change_drops_the_turns_remaining_calls(rig):
    turn, done = await run(
        rig,
        """<button onclick="history.pushState(0, '', '/second'); $('h1').textContent = 'Second'">Next</button>
        <h1>First</h1><button onclick="hit('mark')">Mark</button>""",
        'click("Next")\nclick("Mark")',
    )
    assert turn.feedback[1].startswith("not done") and await hits(rig) == []
    assert done.observation.url.endswith("/second")
