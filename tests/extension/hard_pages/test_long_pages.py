"""Inner lists scroll, and a huge page is cut to a budget that says what it left out."""

import pytest

from backseat_shared.prompt.compact import quote
from pages import find, hits, names, run


def items(word, count):
    return "".join(
        f"<div style='height:40px'><button onclick='hit(this.textContent)'>{word} {n}</button></div>"
        for n in range(count)
    )


def on_screen(observation):
    return [element.name for element in observation.elements if "offscreen" not in element.states]


def fixed_page(content):
    return f"<body style='margin:0;height:100vh;overflow:hidden;display:flex'>{content}"


async def test_16_a_plain_scroll_moves_the_main_inner_list_even_off_centre(rig):
    body = fixed_page(f"<div id=list style='width:400px;overflow:auto'>{items('Mail', 100)}</div><p>Nothing chosen")
    down, end, stuck, _, _ = await run(
        rig, body, 'scroll("down")', 'scroll("down", amount=20)', 'scroll("down")', 'click("Mail 3")'
    )
    assert "Mail 30" not in on_screen(down.observation) and "Mail 30" in on_screen(end.observation)
    assert "Mail 99" in on_screen(stuck.observation) and "Mail 3\n" not in stuck.observation.text
    assert "nothing moved" not in down.feedback[0] and "nothing moved" in stuck.feedback[0]
    assert (round(down.observation.screens_below), stuck.observation.screens_below) == (3, 0)
    assert await hits(rig) == ["Mail 3"]


async def test_16_a_named_list_scrolls_alone_and_what_it_clips_is_off_screen(rig):
    body = fixed_page(
        f"""<div id=side aria-label=Folders style='width:200px;height:300px;overflow:auto'>{items("Box", 40)}</div>
        <div id=list style='flex:1;overflow:auto'>{items("Mail", 100)}</div>"""
    )
    turn, _ = await run(
        rig, body, lambda seen: f'scroll("down", target={quote(find(seen.observation, "Folders", role="list").name)})'
    )
    side, main = await rig.page.evaluate("[side.scrollTop, list.scrollTop]")
    assert 0 < side <= 300 and main == 0  # any further, and rows would go by unseen
    assert "Box 12" in names(turn.observation) and "Box 12" not in on_screen(turn.observation)
    assert "Box 12" not in turn.observation.text


@pytest.mark.slow
async def test_16_twenty_thousand_elements_are_cut_but_the_tasks_own_is_kept(rig):
    rare = "<button onclick=\"hit('rare')\">Saffron threads</button>"
    turn, done = await run(
        rig,
        items("Item", 15_000) + rare + items("Thing", 4_999),
        'click("Saffron threads")',
        task="Add the saffron to my list",
    )
    for page in (turn.observation, done.observation):
        assert len(page.elements) <= 500 and len(page.elements) + page.omitted_elements == 20_000
        assert len(page.model_dump_json(exclude={"outline", "content"})) < 150_000
        assert len(page.model_dump_json(include={"content"})) < 100_000
        assert len(page.model_dump_json(include={"outline"})) < 100_000
    assert {"Item 0", "Item 24", "Saffron threads"} <= set(names(turn.observation))
    assert {"Item 14999", "Thing 0"} <= set(on_screen(done.observation))
    assert 790 < turn.observation.screens_below < 810 and done.observation.screens_above > 590
    assert await hits(rig) == ["rare"]


FEED = """<div id=feed></div><div id=end style="height:1px"></div><script>
function more() {
  for (let n = 0; n < 30; n++) feed.insertAdjacentHTML('beforeend',
    `<div style="height:50px"><button onclick="hit(this.textContent)">Post ${feed.children.length}</button></div>`);
}
more();
new IntersectionObserver(([entry]) => entry.isIntersecting && setTimeout(more, 300)).observe(end);
</script>"""


async def test_16_an_endless_feed_grows_with_each_scroll_and_is_read_whole(rig):
    turns = await run(rig, FEED, *['scroll("down", amount=3)'] * 2, 'click("Post 80")\nread()')
    assert [len(turn.observation.elements) for turn in turns[:3]] == [30, 60, 90]
    assert all(turn.observation.screens_below > 0 for turn in turns[:3])
    assert await hits(rig) == ["Post 80"]
    assert "Post 0" in turns[2].feedback[1] and "Post 89" in turns[2].feedback[1]
