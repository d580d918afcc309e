import io

from PIL import Image


async def look(rig, body):
    turn = (await rig.run(body))[0]
    return turn.observation, Image.open(io.BytesIO(rig.store.screenshots.get(turn.screenshot)))


async def test_elements_have_name_role_state_and_box(rig):
    page, picture = await look(
        rig,
        """<h1>Hello <b>there</b></h1><p hidden>unseen</p>
        <button style="position:fixed;left:100px;top:200px;width:80px;height:30px" disabled>Pay</button>
        <label><input type=checkbox checked> Gift</label><input placeholder="Note" value="hi">
        <p><span>City:</span><input></p><select aria-label=Size><option>S<option selected>M</select>
        <a href="/far" style="position:absolute;top:3000px">Far</a><button hidden>Ghost</button>""",
    )
    assert [(e.role, e.name, e.states, e.value) for e in page.elements] == [
        ("button", "Pay", ["disabled"], None),
        ("checkbox", "Gift", ["checked"], None),
        ("textbox", "Note", ["editable"], "hi"),
        ("textbox", "City", ["editable"], ""),
        ("select", "Size", [], "M"),
        ("link", "Far", ["offscreen"], None),
    ]
    assert page.elements[0].box.model_dump() == {"x": 100, "y": 200, "width": 80, "height": 30}
    assert page.elements[4].options == ["S", "M"]
    assert (page.url, page.title) == (f"{rig.site.origin}/", "Test")
    assert page.text.startswith("Hello there\n")
    assert "unseen" not in page.text and "Far" not in page.text
    assert picture.size == (page.viewport.width, page.viewport.height) == (1280, 1000)


async def test_a_forms_number_is_shared_by_its_fields_and_the_buttons_that_send_it(rig):
    page, _ = await look(
        rig,
        """<form id=a><input aria-label=Town><button type=button>Help</button><a href=/terms>Terms</a></form>
        <form><input type=checkbox aria-label=Gift><button>Wrap</button></form><button form=a>Save</button>
        <input aria-label=Loose>""",
    )
    forms = {each.name: each.form for each in page.elements}
    assert forms == {"Town": 0, "Help": None, "Terms": None, "Gift": 1, "Wrap": 1, "Save": 0, "Loose": None}


async def test_twins_get_names_that_tell_their_rows_apart(rig):
    rows = "".join(f"<li>{name} <button>Delete</button></li>" for name in ("Ann", "Bob", "Bob"))
    page, _ = await look(rig, f"<ul>{rows}</ul><p><button>Ok</button><button>Ok</button><button>Ok (2)</button>")
    names = [e.name for e in page.elements]
    assert names == ["Delete (Ann)", "Delete (Bob)", "Delete (Bob) (2)", "Ok", "Ok (3)", "Ok (2)"]


async def test_covered_elements_are_not_offered(rig):
    page, _ = await look(rig, '<button>Under</button><div style="position:fixed;inset:0"><button>Over</button></div>')
    assert [e.name for e in page.elements] == ["Over"]


async def test_a_huge_page_keeps_what_is_on_screen_and_counts_the_rest(rig):
    rows = "".join(f"<div><button>Row {number}</button></div>" for number in range(800))
    page, _ = await look(rig, f'{rows}<button style="position:fixed;top:0;right:0">Last</button>')
    assert (len(page.elements), page.omitted_elements, page.elements[-1].name) == (500, 301, "Last")


async def test_the_overlay_is_in_no_observation_or_screenshot(rig):
    page, picture = await look(rig, "")
    assert (page.elements, page.text) == ([], "")
    assert picture.convert("L").getextrema()[0] > 250


async def test_only_the_tasks_own_tab_is_listed(rig):
    other = await rig.browser.context.new_page()
    await other.goto(rig.site.put("/private", "<title>Private</title>"))
    await rig.page.bring_to_front()
    page, _ = await look(rig, "")
    assert [(tab.title, tab.current) for tab in page.tabs] == [("Test", True)]


async def test_secrets_are_masked_in_text_and_pixels(rig):
    rig.site.put("/frame", '<input autocomplete="cc-csc" aria-label=Framed value="987">')
    page, picture = await look(
        rig,
        """<input type=password aria-label=Password value=hunter2>
        <div role=button>Card <input autocomplete="cc-number" aria-label=Number value=4242424242424242></div>
        <input autocomplete="one-time-code" aria-label=Code value=135790><input aria-label=Plain value=visible>
        <iframe src="/frame" style="position:fixed;left:600px;top:600px"></iframe>""",
    )
    sent = page.model_dump_json()
    assert "visible" in sent
    assert not any(secret in sent for secret in ("hunter2", "4242", "135790"))

    def brightest(x, y, width, height):
        return picture.convert("L").crop((x + 2, y + 2, x + width - 2, y + height - 2)).getextrema()[1]

    dark = {e.name for e in page.elements if brightest(**e.box.model_dump()) < 40}
    assert dark == {"Password", "Number", "Code", "Framed"}


async def test_half_a_surrogate_pair_does_not_break_the_message(rig):
    page, _ = await look(rig, r"<button></button><script>document.querySelector('button').append('a\ud83d')</script>")
    assert page.elements[0].name == "a\ufffd"
