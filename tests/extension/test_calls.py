import pytest

from backseat_backend.harness.local_site import local_site


async def test_a_turn_fills_and_sends_a_form_with_trusted_input(rig):
    rig.site.put("/sent", "<p>Thanks")
    turn, done = await rig.run(
        """<form method=post action=/sent onclick="if (!event.isTrusted) this.remove()"
          onkeydown="if (!event.isTrusted) this.remove()">
        <input name=a aria-label=Name value=old><textarea name=b aria-label=Note>old</textarea>
        <select name=c aria-label=Size><option>S<option>M</select><label><input type=checkbox name=d> Gift</label>
        <input name=e aria-label=Gone value=old><button style="margin-top:3000px">Send</button></form>""",
        'write("Name", "Ann O\'Neil, 42")\nwrite("Note", "é 日本\\n🙂")\nselect("Size", "M")\nclick("Gift")\n'
        'write("Gone", "")\nclick("Send")',
    )
    assert rig.site.posted == [{"a": "Ann O'Neil, 42", "b": "é 日本\r\n🙂", "c": "M", "d": "on"}]
    assert turn.feedback[0] == 'typed; field holds "Ann O\'Neil, 42"'
    assert turn.feedback[3] == 'clicked checkbox "Gift"; checked'
    assert turn.feedback[5] == 'clicked button "Send"; now at /sent'
    assert turn.next_observation == done.observation and done.observation.text == "Thanks"
    assert rig.episode.status == "done"


async def test_feedback_quotes_what_the_field_ended_with(rig):
    turn, _ = await rig.run("<input aria-label=Pin maxlength=3>", 'click("Pin")\nwrite(message="12345")')
    assert turn.feedback[1] == 'typed; field holds "123"'


async def test_points_keys_hover_scroll_and_drag_reach_the_page(rig):
    turn, _ = await rig.run(
        """<body style="height:5000px" onkeydown="if (event.ctrlKey && event.key == 'b') window.hotkey = true">
        <button style="position:fixed;left:620px;top:490px" ondblclick="window.twice = true">Middle</button>
        <button onmouseenter="window.hovered = true">Menu</button>
        <input type=range value=0 style="position:fixed;left:0;top:690px;width:1280px;height:20px;margin:0">""",
        'click(point_2d=[500, 500], clicks=2)\nhover("Menu")\npress_keys(["ctrl", "b"], is_hotkey=True)\n'
        'drag(start_point_2d=[5, 700], end_point_2d=[999, 700])\nscroll("up")\nscroll("down")',
    )
    state = await rig.page.evaluate("[twice, hovered, hotkey, document.querySelector('input').value, scrollY]")
    assert state == [True, True, True, "100", 500]
    assert turn.feedback[0].startswith('clicked button "Middle"')
    assert turn.feedback[4:] == ["scrolled up; nothing moved", "scrolled down; the view moved"]


async def test_a_button_in_a_closed_shadow_root_is_clicked(rig):
    await rig.run(
        """<div></div><script>document.querySelector('div').attachShadow({mode: 'closed'})
        .innerHTML = '<button onclick="window.hit = true">Inner</button>'</script>""",
        'click("Inner")',
    )
    assert await rig.page.evaluate("window.hit")


@pytest.mark.parametrize(
    ("first", "feedback"),
    [
        ('click("Nope")', 'failed: no element is named "Nope"'),
        ('write("Last", "x")', 'failed: "Last" takes no text'),
        ('press_keys("Banana")', 'failed: there is no key called "Banana"'),
        ('goto_url("file:///etc/hostname")', "refused: only http and https addresses can be opened"),
        ('goto_url("/nowhere")', "refused: only http and https addresses can be opened"),
    ],
)
async def test_a_failed_call_drops_the_rest_and_the_task_goes_on(rig, first, feedback):
    turn, _ = await rig.run("<button onclick='window.hit = true'>Last</button>", f'{first}\nclick("Last")')
    assert turn.feedback[0] == feedback and turn.feedback[1].startswith("not done")
    assert await rig.page.evaluate("window.hit") is None
    assert rig.policy.contexts[1].history[0].feedback == turn.feedback


async def test_a_replaced_element_fails_as_stale(rig):
    turn, _ = await rig.run(
        """<button onclick="b.outerHTML = '<button onclick=window.hit=true>Other</button>'">Swap</button>
        <button id=b>Target</button>""",
        'click("Swap")\nclick("Target")',
    )
    assert turn.feedback == ['clicked button "Swap"; page changed', 'failed: "Target" is no longer on the page']
    assert await rig.page.evaluate("window.hit") is None


async def test_navigation_and_tabs(rig):
    second = rig.site.put("/second", "<title>Second</title>")
    turns = await rig.run(
        "<a href=/second target=_blank>Open</a>",
        *('click("Open")\ndone()', "switch_tab(tab_index=0)", f'goto_url("{second}")', "go_back()"),
        *("new_tab()", f'goto_url("{second}")', "close_tab()"),
    )
    assert turns[0].feedback[1] == "not done: the page had changed"
    seen = [(turn.observation.title, len(turn.observation.tabs)) for turn in turns[1:]]
    assert seen[:4] == [("Second", 2), ("Test", 2), ("Second", 2), ("Test", 2)]
    assert seen[5:] == [("Second", 3), ("Test", 2)]


async def test_a_confirm_dialog_is_shown_and_never_accepted_unasked(rig):
    turns = await rig.run(
        "<button onclick=\"window.sure = confirm('Really?')\">Delete</button>",
        *('click("Delete")', 'click("Delete")', "dialog(False)"),
    )
    assert turns[1].observation.dialog.message == "Really?"
    assert turns[1].feedback == ["failed: a dialog is open; answer it first"]
    assert await rig.page.evaluate("window.sure") is False


@pytest.mark.parametrize(
    "call", ['click("Link")', 'click("Tab")', 'click("Script")', 'click("Post")', 'goto_url("{other}/")']
)
async def test_unattended_steps_never_reach_another_site(rig, call):
    with local_site() as other:
        url = other.put("/", "<title>Other</title>")
        turn, done = await rig.run(
            f"""<a href="{url}">Link</a><a href="{url}" target=_blank>Tab</a>
            <button onclick="location = '{url}'">Script</button>
            <form method=post action="{url}"><button name=a value=b>Post</button></form>""",
            call.format(other=other.origin),
        )
    assert turn.feedback[0].startswith("refused") and "another site" in turn.feedback[0]
    assert [tab.title for tab in done.observation.tabs] == ["Test"] and other.posted == []


async def test_an_episode_out_of_turns_fails(rig):
    turns = await rig.run("", *["wait(seconds=0)"] * 3, max_turns=2)
    assert (len(turns), rig.episode.status) == (2, "failed")
    assert "2 turns" in rig.episode.error
