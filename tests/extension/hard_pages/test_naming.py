"""Whatever a person can click is listed, under a name that tells it from the rest."""

import re

import pytest

from pages import click_on, find, hits, meanwhile, names, run

ICON = "<svg width=20 height=20>{}<rect width=20 height=20 /></svg>"
PEOPLE = ["Ann", "Bob", "Cyd", "Dov", "Eve", "Fay", "Gus", "Hal", "Ivy", "Jon"]
DELETE = "<button onclick=\"hit('{0}')\">Delete</button>"
PREAMBLE = "Quarterly report of the northern regional sales office, final revised version, prepared for the board by"
LAYOUTS = {
    "table": (
        "<table><tr><th>Who<th>State<th>Actions</tr>{}</table>",
        "<tr><td><input type=checkbox><td>{0}<td>Active<td><div><button>Edit</button> <a href=#>Share</a> "
        + f"{DELETE}</div></tr>",
    ),
    "cards": (
        "<div style='display:flex;flex-wrap:wrap'>{}</div>",
        "<div style='width:240px'><div><span>New</span><h3><a href=#>{0}</a></h3></div><p>In stock</p>"
        + f"<footer><div><button>Edit</button>{DELETE}</div></footer></div>",
    ),
    "flat grid": (
        "<div style='display:grid;grid-template-columns:repeat(4,150px)'>{}</div>",
        "<span>{0}</span><span>Active</span><button>Edit</button>" + DELETE,
    ),
    "long beginning": ("<ul>{}</ul>", f"<li>{PREAMBLE} {{0}} {DELETE}</li>"),
    "icons first": (
        "{}",
        f"<div><button aria-label=Delete onclick=\"hit('{{0}}')\">{ICON.format('')}</button> {{0}}</div>",
    ),
    "fields": ("<table>{}</table>", "<tr><td><input aria-label=Who value={0}><td>" + DELETE),
}


async def test_08_listeners_and_icons_are_listed_named_and_clicked(rig, app):
    wanted = ["Listener", "Property", "Pressed", "Delegated", "Settings", "Zoom", "Print", "Help", "Open card"]
    turn, _ = await run(
        rig,
        f"""<p>Plain prose</p><div id=a>Listener</div><span id=b>Property</span><div id=c>Pressed</div>
        <ul id=d><li style="cursor:pointer"><span>Delegated</span></li></ul>
        <button aria-label=Settings onclick="hit('settings')">{ICON.format("")}</button>
        <button onclick="hit('zoom')">{ICON.format("<title>Zoom</title>")}</button>
        <a href=# onclick="hit('print'); return false"><img alt=Print width=20 height=20></a>
        <i id=e title=Help style="display:inline-block;width:20px;height:20px;background:gray"></i>
        <div id=root></div>{app("react")}<script>
        a.addEventListener('click', () => hit('listener'));
        b.onclick = () => hit('property');
        c.addEventListener('mousedown', () => hit('pressed'));
        e.addEventListener('click', () => hit('help'));
        document.body.addEventListener('click', ({{target}}) => target.closest('li') && hit('delegated'));
        </script>""",
        "\n".join(f'click("{name}")' for name in wanted),
    )
    fields = ["Name", "Note", "City", "Code", "Count", "Size", "Day", "Volume"]
    assert sorted(names(turn.observation)) == sorted(wanted + fields)  # not the body or React's root, which listen too
    assert await hits(rig) == [name.split()[-1].lower() for name in wanted]


async def test_08_a_checkbox_behind_its_styled_label_is_listed_once_and_ticked(rig):
    hidden = {
        "Gone": "display:none",
        "Clear": "position:absolute;opacity:0;z-index:-1",
        "Clipped": "position:absolute;width:1px;height:1px;clip:rect(0,0,0,0)",
        "Away": "position:absolute;left:-9999px",
    }
    rows = "".join(
        f"<p><input type=checkbox id={name} style='{style}'><label for={name}>{name}</label></p>"
        for name, style in hidden.items()
    )
    turn, done = await run(
        rig,
        f"""<style>label::before {{ content:''; display:inline-block; width:16px; height:16px; border:1px solid }}
        </style><body onchange="hit(event.target.id)">{rows}<label><input type=checkbox id=Terms hidden>Agree to
        <a href=# onclick="hit('link'); return false">the very long terms and conditions of sale</a></label>""",
        lambda seen: "\n".join(click_on(name)(seen) for name in [*hidden, "Agree"]),
    )
    assert await hits(rig) == [*hidden, "Terms"]
    for name in [*hidden, "Agree"]:
        before, after = find(turn.observation, name), find(done.observation, name)
        assert (before.role, "checked" in before.states, "checked" in after.states) == ("checkbox", False, True)
        assert "offscreen" not in before.states


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_09_each_delete_button_is_named_for_its_row(rig, layout):
    frame, row = LAYOUTS[layout]
    turn, _ = await run(rig, frame.format("".join(map(row.format, PEOPLE))), click_on("Delete (", "Gus"))
    listed = names(turn.observation)
    rows = [[person for person in PEOPLE if person in name] for name in listed if name.startswith("Delete")]
    assert rows == [[person] for person in PEOPLE]
    assert len(set(listed)) == len(listed)
    assert await hits(rig) == ["Gus"]


async def test_08_cards_and_delegated_items_are_listed_and_mere_wrappers_are_not(rig):
    turn, _ = await run(
        rig,
        """<div id=card>Kettle <button>Delete</button></div><table id=rows><tr><td>Ann<tr><td>Bob</table>
        <div id=tiles><div>Red</div><div>Blue</div></div><div style="cursor:pointer"><button>Only</button></div>
        <div id=shut class=closeBtn style="width:20px;height:20px"></div><script>
        for (const each of [card, rows, tiles, shut])
          each.addEventListener('click', ({target}) => hit(target.firstChild.data.trim()))</script>""",
        'click("Kettle")\nclick("Bob")\nclick("Blue")',
    )
    assert names(turn.observation) == ["Kettle", "Delete", "Ann", "Bob", "Red", "Blue", "Only", "close icon"]
    assert await hits(rig) == ["Kettle", "Bob", "Blue"]


async def test_08_controls_with_no_box_of_their_own_are_used_and_what_is_put_away_is_left_out(rig):
    turn, _ = await run(
        rig,
        """<a href=# style="display:contents" onclick="hit('link')"><b>Boxless</b></a>
        <img usemap=#m width=200 height=99 src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
        <map name=m><area shape=circle coords=150,50,20 href=# alt=South onclick="hit('area')"></map>
        <p>Flavour</p><div style="border:1px solid" onclick="hit('shell')"><div>Vanilla<input role=combobox readonly
        style="border:0;scale:.01"></div></div><button disabled style="pointer-events:none">Off</button>
        <nav style="position:fixed;left:-300px"><a href=#>Drawer</a></nav><details>Folded</details>
        <div style="height:0;overflow:hidden">Collapsed</div>""",
        'click("Boxless")\nclick("South")\nclick("Flavour")',
    )
    page = turn.observation
    assert await hits(rig) == ["link", "area", "shell"]
    assert find(page, "Flavour").value == "Vanilla" and "disabled" in find(page, "Off").states
    assert "Drawer" not in names(page) and "Folded" not in page.text and "Collapsed" not in page.text


async def test_09_a_card_is_the_row_however_deeply_its_markup_is_indented(rig):
    card = """<article><h2>{}</h2><footer>{indent}<div>{indent}<time>{}</time>
        <span><button>Delete</button></span></div></footer></article>"""
    cards = (card.format(*each, indent=" " * 700) for each in [("Plum tart", "3 May"), ("Leek soup", "9 June")])
    turn, _ = await run(rig, "".join(cards), click_on("Delete (", "Leek soup"))
    assert {"Delete (Plum tart 3 May)", "Delete (Leek soup 9 June)"} <= {*names(turn.observation)}


@pytest.mark.parametrize("marked", ["<mark>{}</mark>", '<span class="search-hit">{}</span>'])
@pytest.mark.parametrize("row", ["<article><h3>{}</h3>{}</article>", "<table><tr><td>{}</td><td>{}</td></tr></table>"])
async def test_09_a_row_keeps_the_words_that_a_search_has_marked_in_every_row(rig, row, marked):
    titles = ["Plum tart", "Plum tart (copy)", "Old Plum tart", "Plum tartlet"]
    found = (re.sub("Plum|tart", lambda word: marked.format(word[0]), each) for each in titles)
    html = "".join(row.format(each, "<p><b>Kind:</b> cake</p><button>Delete</button>") for each in found)
    turn, _ = await run(rig, html, 'click("Delete (Plum tart)")')
    assert names(turn.observation) == [f"Delete ({each})" for each in titles]


async def test_09_rows_that_swap_texts_and_grow_older_keep_their_names(rig):
    row = '<li><b>{}</b> <i>2 min ago</i> <button onclick="hit(parentNode.firstChild.innerText)">Delete</button>'
    swap = """const [a, b] = document.querySelectorAll('b'); a.innerText = 'Bob'; b.innerText = 'Ann';
        for (const age of document.querySelectorAll('i')) age.innerText = '3 min ago'"""
    turn, _ = await run(rig, row.format("Ann") + row.format("Bob"), meanwhile(rig, swap, 'click("Delete (Ann)")'))
    assert await hits(rig) == ["Ann"] and turn.feedback[0].startswith('clicked button "Delete (Ann)"')
