"""Passwords, card numbers and one-time codes reach no message, screenshot, log or stored row.

The pages write secrets in magenta and nothing else, so one magenta pixel is a leak. Each test has secrets of its own,
since the store outlives it.
"""

import logging
import re

import pytest

from pages import GREEN, MAGENTA, attended, cross_site, find, painted, put, run

STYLE = """<style>input, .secret { font: bold 32px monospace; caret-color: transparent }
.secret:not([type=password]) { color: #f0f } .plain { color: #0f0 }</style>"""
PLAIN = f"{STYLE}<p><input class=plain aria-label=Town value=Springfield></p>"
WIRETAP = """() => {
    globalThis.send ??= WebSocket.prototype.send;
    globalThis.sent = [];
    WebSocket.prototype.send = function (data) { sent.push(data); return send.call(this, data) };
}"""
BOXES = (
    "<fieldset><legend>Enter the verification code</legend>"
    + "<input class=secret size=1 maxlength=1 inputmode=numeric oninput='this.nextSibling?.focus()'>" * 6
    + "</fieldset>"
)
REVEALS = {
    "type": "key.type = 'text'",
    "new input": "key.replaceWith(Object.assign(document.createElement('input'), {className: 'secret', value}))",
    "span": "$('output').innerHTML = `It is <span class=secret>${value}</span>`",
}


@pytest.fixture
async def assert_kept(rig, worker, caplog):
    """Checks everything that left the browser, or was written down, for these secrets."""
    caplog.set_level(logging.DEBUG)
    await worker.evaluate(WIRETAP)

    async def check(*secrets):
        messages = "\n".join(await worker.evaluate("sent"))
        files = [path for path in rig.store.home.rglob("*") if path.is_file()]
        places = {"messages": messages, "log": caplog.text}
        places |= {path.name: path.read_bytes().decode("latin-1") for path in files}
        assert "Springfield" in messages and sum("Springfield" in text for text in places.values()) > 1
        for secret in secrets:
            spaced = re.compile(r"(?:[ +-]|%20|\\n)?".join(map(re.escape, secret)))
            assert [place for place, text in places.items() if spaced.search(text)] == [], secret

        turns = await rig.turns()
        stored = [rig.store.screenshots.get(name) for turn in turns for name in (turn.screenshot, turn.next_screenshot)]
        pictures = {*filter(None, stored), *(seen.screenshot for seen in rig.policy.contexts)}
        assert not any(painted(picture, MAGENTA).any() for picture in pictures)
        assert all(painted(picture, GREEN).any() for picture in pictures), "more than the secrets was masked"

    return check


async def shows_a_secret(rig):
    return painted(await rig.page.screenshot(), MAGENTA).any()


@pytest.mark.parametrize(
    ("place", "password", "card", "code"),
    [
        ("page", "walrus-one", "4000056655665556", "739184"),
        ("shadow root", "walrus-two", "5200828282828210", "628473"),
        ("frame", "walrus-three", "6011000990139424", "517362"),
    ],
)
async def test_21_prefilled_secrets_are_kept(rig, assert_kept, place, password, card, code):
    fields = f"""{PLAIN}<input class=secret type=password aria-label=Key value={password}>
        <div role=button>Saved <input class=secret autocomplete="billing cc-number" aria-label=Long value={card}></div>
        <input class=secret autocomplete=one-time-code aria-label=Short value={code}>
        <input class=secret autocomplete=cc-csc aria-label=Back value=987>"""
    body = {
        "page": fields,
        "shadow root": f"<div><template shadowrootmode=closed>{fields}</template></div>",
        "frame": f"""<iframe src={cross_site(put(rig.site, "/fields", fields))} width=900 height=400
            style="margin:90px;border:20px solid"></iframe>""",
    }[place]
    turn, _ = await run(rig, body, 'click("Key")\nclick("Long")\npress_keys("Tab")\nread()')
    assert await shows_a_secret(rig)
    await assert_kept(password, card, code)
    for name in ("Key", "Long", "Short", "Back"):
        (field,) = [element for element in turn.observation.elements if element.name == name]
        assert "secret" in field.states and field.value is None


async def test_21_fields_known_only_by_their_labels_are_kept(rig, assert_kept):
    await run(
        rig,
        f"""{PLAIN}<p><label>Card number <input class=secret value="5105 1051 0510 5100"></label>
        <p><label for=b>Kartennummer</label><input id=b class=secret value="3782-822463-10005">
        <p><input class=secret placeholder="One-time code" value=846295><input class=secret aria-label=CVV value=987>
        <p><input aria-label="Postal code" value=90210><input aria-label="Order number" value=1234567890123456>""",
        "read()",
    )
    assert await shows_a_secret(rig)
    await assert_kept("5105105105105100", "378282246310005", "846295")
    page = rig.policy.contexts[0].observation
    assert [find(page, name).value for name in ("CVV", "Postal", "Order")] == [None, "90210", "1234567890123456"]


@pytest.mark.parametrize("place", ["page", "frame"])
async def test_21_what_the_user_types_is_kept_also_over_six_boxes(rig, assert_kept, place):
    password, card, code = {
        "page": ("otter-one", "4000002500003155", "395817"),
        "frame": ("otter-two", "2223003122003222", "284796"),
    }[place]
    fields = f"""{PLAIN}<div><template shadowrootmode=open><input type=password aria-label=Key></template></div>
        <label>Card number <input class=secret></label>{BOXES}"""
    frame = f"<iframe src={cross_site(put(rig.site, '/fields', fields))} width=900 height=400></iframe>"
    async with attended(rig, fields if place == "page" else frame, 'click("Town")'):
        await rig.user.proposal()
        form = rig.page.frames[-1]
        for css, text in [("[type=password]", password), ("label input", card), ("fieldset input", code)]:
            await form.locator(css).first.click()
            await rig.page.keyboard.type(text)
        await rig.user.press("Hand back")
        turns = await rig.finish()
    assert await form.evaluate("[...$('fieldset').elements].map((box) => box.value).join('')") == code
    await assert_kept(password, card, code)
    calls = [call for turn in turns if turn.actor == "user" for call in turn.calls]
    assert calls and not any(re.search(r"\d", getattr(call, "message", "")) for call in calls)
    assert [element.value for element in turns[-1].observation.elements if element.value] == ["Springfield"]


@pytest.mark.parametrize("reveal", REVEALS)
async def test_21_a_password_is_kept_once_revealed(rig, assert_kept, reveal):
    password = f"heron{len(reveal)}feather"
    await run(
        rig,
        f"""{PLAIN}<input id=key class=secret type=password aria-label=Key value={password}>
        <button onclick="const {{value}} = key; {REVEALS[reveal]}">Show</button><p><output></output>""",
        *('click("Show")', "read()"),
    )
    assert await shows_a_secret(rig)
    await assert_kept(password)


async def test_21_a_password_revealed_before_the_task_began_is_kept(rig, assert_kept):
    body = f"""{PLAIN}<input id=key class=secret type=password aria-label=Key>
        <button onclick="key.type = 'text'">Show</button>"""
    await rig.browser.open(put(rig.site, "/", body))
    await rig.page.get_by_label("Key").press_sequentially("badger-early")
    await rig.page.get_by_text("Show").click()
    await run(rig, None, "read()")
    assert await shows_a_secret(rig)
    await assert_kept("badger-early")


async def test_21_secrets_that_a_get_form_puts_in_the_address_are_kept(rig, assert_kept):
    put(rig.site, "/next", f"{PLAIN}<a href=#top>Top</a>")
    *_, done = await run(
        rig,
        f"""<form action=/next>{PLAIN}<input name=q aria-label=Query value=kettle>
        <input name=a type=password aria-label=Key value="marmot&é 1/zebra">
        <input name=b class=secret autocomplete=cc-number aria-label=Long value="4000 0082 6000 0000">
        <button>Continue</button></form>""",
        *('click("Continue")', 'click("Top")'),
    )
    assert "marmot" in rig.page.url and "q=kettle" in done.observation.url
    await assert_kept("marmot", "zebra", "4000008260000000")


async def test_21_keys_are_kept_also_in_a_text_area(rig, assert_kept):
    phrase = "acorn\nbramble  cinder"
    turn, _ = await run(
        rig,
        f"""{PLAIN}<p><label>Recovery phrase <textarea class=secret>{phrase}</textarea></label>
        <textarea class=secret aria-label=Deploy>-----BEGIN EC PRIVATE KEY-----\nplover{"0aF" * 30_000}</textarea>
        <input class=secret aria-label="API key" value=sandpiper><p class=secret>{phrase}</p>
        <textarea aria-label="What is wrong with your password?">Expired</textarea>
        <input aria-label="API key name" value=Staging>""",
        "read()",
    )
    assert await shows_a_secret(rig)
    await assert_kept("bramble", "plover", "sandpiper")
    assert [each.value for each in turn.observation.elements if each.value] == ["Springfield", "Expired", "Staging"]


async def test_21_feedback_does_not_quote_what_the_agent_wrote_into_a_secret_field(rig):
    turn, done = await run(rig, "<input type=password aria-label=Key>", 'write("Key", "lemur-given")')
    assert await rig.page.evaluate("$('input').value") == "lemur-given"
    assert "lemur" not in turn.feedback[0] + done.observation.model_dump_json()


async def test_21_what_only_sounds_like_a_secret_or_an_obstacle_is_neither(rig):
    plain, secret = ["One-time donation", "Password hint", "Credit card holder"], ["PIN", "The code we sent"]
    fields = "".join(f"<input aria-label='{name}' value=12>" for name in plain + secret)
    (turn,) = await run(
        rig,
        f"""<header><input type=password aria-label=Key><button>Log in</button></header>{fields}
        <p>I'm not a robot, said the actor.<p>{"A long review. " * 30}""",
    )
    assert [each.name for each in turn.observation.elements if "secret" in each.states] == ["Key", *secret]
    assert turn.observation.obstacle is None
