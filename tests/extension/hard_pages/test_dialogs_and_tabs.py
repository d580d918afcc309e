"""Dialogs never hang the agent, and it keeps to its own tabs."""

import pytest

from pages import GREEN, MAGENTA, cross_site, hits, painted, put, run

ACTIVE_TITLE = "chrome.tabs.query({active: true, lastFocusedWindow: true}).then(([tab]) => tab.title)"
SET_WINDOW = "async state => chrome.windows.update((await chrome.windows.getLastFocused()).id, { state })"


def dialogs(turns):
    return [dialog and (dialog.kind, dialog.message) for dialog in (turn.observation.dialog for turn in turns)]


async def test_12_each_dialog_of_a_chain_is_shown_and_answered_as_asked(rig):
    turns = await run(
        rig,
        """<button onclick="alert('Hello'); hit(confirm('Sure?')); hit(confirm('Again?'));
        hit(prompt('Name?', 'old')); hit(prompt('Age?'))">Start</button>""",
        *('click("Start")', "dialog(True)", "dialog(False)", "dialog(True)"),
        *('dialog(True, text="Zoë")', "dialog(False)"),
    )
    asked = [("alert", "Hello"), ("confirm", "Sure?"), ("confirm", "Again?"), ("prompt", "Name?"), ("prompt", "Age?")]
    assert dialogs(turns) == [None, *asked, None]
    assert turns[0].feedback == ['clicked button "Start"; alert dialog: "Hello"']
    assert await hits(rig) == [False, True, "Zoë", None]


@pytest.mark.parametrize(
    ("control", "call"),
    [
        ("<button onmousedown='ask()'>It</button>", 'click("It")'),
        ("<input aria-label=It oninput='this.oninput = null; ask()'>", 'write("It", "a b")'),
        ("<select aria-label=It onchange='ask()'><option>a<option>b</select>", 'select("It", "b")'),
        ("<iframe src={frame}></iframe>", 'click("It")'),
    ],
    ids=["on mousedown", "while typing", "on change", "in a frame"],
)
async def test_12_a_confirm_is_not_accepted_by_the_calls_that_follow(rig, control, call):
    ask = "<script>ask = () => hit(confirm('Sure?'))</script>"
    frame = cross_site(put(rig.site, "/frame", f"{ask}<button onclick='ask()'>It</button>"))
    turns = await run(
        rig,
        ask + control.format(frame=frame),
        *(f'{call}\npress_keys("Enter")\ndialog(True)', 'press_keys("Enter")', "dialog(False)"),
    )
    assert dialogs(turns) == [None, ("confirm", "Sure?"), ("confirm", "Sure?"), None]
    assert await rig.page.frames[-1].evaluate("hits") == [False]


@pytest.mark.parametrize("call", ['goto_url("{url}")', 'click("Link")', 'click("Tab")'])
async def test_12_dialogs_during_load_are_shown(rig, call):
    # On loopback a new tab's dialog can beat the debugger to it: a known limit, in docs/pages.md.
    head_start = 1500 if call == 'click("Tab")' else 0
    url = put(
        rig.site,
        "/loading",
        f"""<script>while (performance.now() < {head_start}); alert('Early')</script>
        <body onload="document.body.append('Answer ' + confirm('Loaded?'))">""",
    )
    turns = await run(
        rig,
        f"<a href={url}>Link</a> <a href={url} target=_blank>Tab</a>",
        *(call.format(url=url), "dialog(True)", "dialog(False)"),
    )
    assert dialogs(turns) == [None, ("alert", "Early"), ("confirm", "Loaded?"), None]
    assert "Answer false" in turns[-1].observation.text


async def test_12_a_dialog_that_opens_while_the_model_thinks_is_shown(rig):
    async def interrupted(_):
        async with rig.page.expect_event("dialog"):
            await rig.page.evaluate("setTimeout(() => hit(confirm('Still there?')), 50)")
        return 'click("It")'

    turns = await run(rig, "<button onclick=\"hit('it')\">It</button>", interrupted, "dialog(False)")
    assert dialogs(turns) == [None, ("confirm", "Still there?"), None]
    assert await hits(rig) == [False]


@pytest.mark.parametrize("call", ['goto_url("{url}")', 'click("Leave")'])
async def test_12_beforeunload_keeps_the_page_until_it_is_accepted(rig, call):
    leave = call.format(url=put(rig.site, "/away", "Elsewhere"))
    turns = await run(
        rig,
        """<input aria-label=Draft oninput="window.onbeforeunload = (event) => event.preventDefault()">
        <a href=/away>Leave</a>""",
        *('write("Draft", "unsaved")', leave, "dialog(False)", leave, "dialog(True)"),
    )
    assert [dialog and dialog[0] for dialog in dialogs(turns)] == [None, *[None, "beforeunload"] * 2, None]
    assert turns[3].observation.elements[0].value == "unsaved"
    assert rig.page.url.endswith("/away") and "Elsewhere" in turns[-1].observation.text


@pytest.mark.parametrize(
    "opener",
    [
        "<a href=/second target=_blank rel=noopener>Open</a>",
        "<button onclick=\"window.open('/second')\">Open</button>",
        "<button onclick=\"const tab = window.open(); setTimeout(() => tab.location = '/second', 300)\">Open</button>",
    ],
    ids=["link", "window.open", "blank at first"],
)
async def test_13_a_new_tab_is_followed_and_closing_it_comes_back(rig, opener):
    put(rig.site, "/second", "<form method=post><button name=from value=second>Note</button></form>")
    turns = await run(
        rig,
        f"{opener}<button onclick=\"hit('back')\">Note</button>",
        *('click("Open")', 'click("Note")', "close_tab()", 'click("Note")'),
    )
    assert [len(turn.observation.tabs) for turn in turns] == [1, 2, 2, 1, 1]
    assert (rig.site.posted, await hits(rig)) == ([{"from": "second"}], ["back"])


@pytest.mark.parametrize("when", ["on a click", "while the model thinks"])
async def test_13_a_popup_that_closes_itself_leads_back_to_its_opener(rig, when):
    put(rig.site, "/popup", "<button onclick=\"opener.hit('picked'); window.close()\">Pick</button>")

    async def pick(_):
        if when != "on a click":
            popup = rig.browser.context.pages[-1]
            async with popup.expect_event("close"):
                await popup.evaluate("setTimeout(() => $('button').click(), 50)")
        return 'click("Pick")'

    turns = await run(
        rig,
        """<button onclick="window.open('/popup', 'picker', 'width=400,height=300')">Open</button>
        <button onclick="hit('wrong page')">Pick</button><button onclick="hit('back')">Continue</button>""",
        *('click("Open")', pick, 'click("Continue")'),
    )
    assert turns[1].observation.url.endswith("/popup") and len(turns[2].observation.tabs) == 1
    assert await hits(rig) == ["picked", "back"]


async def test_13_a_download_is_named_and_the_task_stays_on_its_page(rig):
    put(rig.site, "/export", "a,b")
    turn, _, _ = await run(
        rig,
        "<a href=/export download=report.html target=_blank>Export</a><button onclick=\"hit('on')\">Continue</button>",
        *('click("Export")', 'click("Continue")'),
    )
    assert "report.html" in turn.feedback[0] and await hits(rig) == ["on"]


async def test_14_the_agent_goes_on_in_its_own_tab_and_never_sees_the_users(rig, worker):
    form = "<input aria-label=Note><button onclick=\"hit($('input').value)\">Keep</button>"
    private = put(rig.site, "/private", f"<body bgcolor=#ff00ff><script>document.title = 'Diary'</script>Diary{form}")
    opened = []

    async def switch_away(_):
        opened.append(tab := await rig.browser.context.new_page())
        await tab.goto(private)
        async with tab.expect_popup() as popup:
            await tab.evaluate("void window.open(location)")
        opened.append(await popup.value)
        await opened[-1].get_by_label("Note").press_sequentially("mine")
        return 'write("Note", "agent")\nclick("Keep")'

    second = put(rig.site, "/second", f"<body bgcolor=#00ff00>{form}")
    turns = await run(
        rig,
        f"<body bgcolor=#00ff00>{form}",
        *(switch_away, f'goto_url("{second}")', 'write("Note", "again")\nclick("Keep")'),
    )
    assert await hits(rig) == ["again"] and turns[1].observation.elements[0].value == "agent"
    assert [await tab.evaluate("[hits, $('input').value]") for tab in opened] == [[[], ""], [[], "mine"]]
    assert await worker.evaluate(ACTIVE_TITLE) == "Diary"
    assert {turn.actor for turn in turns} == {"policy"}
    for seen in rig.policy.contexts:
        assert "Diary" not in seen.observation.model_dump_json() and len(seen.observation.tabs) == 1
        assert painted(seen.screenshot, GREEN).mean() > 0.9 and not painted(seen.screenshot, MAGENTA).any()


async def test_14_a_minimised_window_still_gives_screenshots(rig, worker):
    async def minimise(_):
        await worker.evaluate(SET_WINDOW, "minimized")
        return 'click("Paint")'

    try:
        await run(rig, "<button onclick=\"document.body.bgColor = '#00ff00'\">Paint</button>", minimise)
    finally:
        await worker.evaluate(SET_WINDOW, "normal")
    assert painted(rig.policy.contexts[-1].screenshot, GREEN).mean() > 0.9
