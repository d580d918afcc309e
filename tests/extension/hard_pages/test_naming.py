"""Whatever a person can click is listed, under a name that tells it from the rest."""

import pytest

from pages import click_on, find, hits, names, run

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
