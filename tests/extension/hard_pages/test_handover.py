"""What only the user can do is left to them, unwatched, and the task goes on afterwards."""

import base64

import pytest

from backseat_shared.protocol.messages import Attachment
from pages import attended, cross_site, hits, put, run

LOGIN = """<h1>Sign in</h1><form method=post action=/home><input name=user aria-label=User>
<input name=key type=password aria-label=Password><button>Sign in</button></form>"""
HOME = "<button role=tab onclick=\"hit('orders')\">Orders</button>"
READ_FILE = "onchange='this.files[0].text().then((text) => hit([this.files[0].name, text]))'"
CHOOSERS = {
    "field": f"<input type=file aria-label=Attach {READ_FILE}>",
    "label": f"<label>Attach<input type=file hidden {READ_FILE}></label>",
    "script": f"""<button onclick="document.importNode($('template').content.firstChild).click()">Attach</button>
        <template><input type=file {READ_FILE}></template>""",
}
RECEIPT = Attachment(name="receipt é.txt", media_type="text/plain", data=base64.b64encode(b"paid").decode())


async def paused_for(rig, words):
    assert any(words in line for line in await rig.user.sees("Paused"))


async def test_22_a_login_wall_is_handed_over_even_on_autopilot_and_teaches_nothing(rig):
    put(rig.site, "/home", HOME)
    async with attended(rig, LOGIN, 'click("Orders")', autopilot=True):
        await paused_for(rig, "sign in")
        assert rig.policy.contexts == []
        await rig.page.get_by_label("User").fill("ann-at-work")
        await rig.page.get_by_label("Password").press_sequentially("otter-lamp\n")
        await rig.page.wait_for_url("**/home")
        await rig.user.press("Resume")
        turns = await rig.turns()
    assert rig.site.posted == [{"user": "ann-at-work", "key": "otter-lamp"}] and await hits(rig) == ["orders"]
    assert [turn.actor for turn in turns] == ["policy", "policy"]
    assert not any(b"ann-at-work" in path.read_bytes() for path in rig.store.home.glob("backseat.db*"))


async def test_22_a_task_that_gives_the_password_is_not_handed_over(rig):
    reply = 'write("User", "ann")\nwrite("Password", "given-one")\nclick("Sign in")'
    async with attended(rig, LOGIN, reply, task="Sign in as ann with the password given-one", autopilot=True):
        await rig.turns()
    assert rig.site.posted == [{"user": "ann", "key": "given-one"}]


async def test_22_a_captcha_in_a_frame_is_handed_over(rig):
    widget = cross_site(put(rig.site, "/widget", "<button onclick=\"parent.postMessage('solved', '*')\">Tick</button>"))
    body = f"""<iframe title=reCAPTCHA src={widget}></iframe><textarea name=g-recaptcha-response hidden></textarea>
        {HOME}<script>onmessage = ({{data}}) => hit($('textarea').value = data)</script>"""
    async with attended(rig, body, 'click("Orders")', autopilot=True):
        await paused_for(rig, "CAPTCHA")
        await rig.page.frame_locator("iframe").get_by_text("Tick").click()
        await rig.user.press("Resume")
        await rig.turns()
    assert await hits(rig) == ["solved", "orders"]


async def test_22_a_file_chooser_is_handed_over_when_nothing_is_attached(rig):
    async with attended(rig, CHOOSERS["label"] + HOME, 'click("Attach")', 'click("Orders")', autopilot=True):
        await paused_for(rig, "asks for a file")
        async with rig.page.expect_file_chooser() as chooser:
            await rig.page.get_by_text("Attach").click()
        await (await chooser.value).set_files({"name": "mine.txt", "mimeType": "text/plain", "buffer": b"mine"})
        await rig.user.press("Resume")
        await rig.turns()
    assert await hits(rig) == [["mine.txt", "mine"], "orders"]


@pytest.mark.parametrize("chooser", CHOOSERS)
async def test_22_only_an_attached_file_is_uploaded(rig, chooser):
    replies = 'upload("Attach", "/etc/hostname")', 'click("Attach")', 'upload("Attach", "receipt é.txt")'
    other, clicked, _, _ = await run(rig, CHOOSERS[chooser], *replies, files=[RECEIPT])
    assert other.feedback[0].startswith("refused") and "give it with upload" in clicked.feedback[0]
    assert await hits(rig) == [["receipt é.txt", "paid"]]
    assert rig.policy.contexts[0].files == ["receipt é.txt"]


async def test_22_the_agents_question_waits_for_an_answer_that_reaches_the_next_prompt(rig):
    async with attended(rig, HOME, 'ask_user("Which <b>size</b>?")\nclick("Orders")'):
        assert "Which <b>size</b>?" in await rig.user.sees("Backseat asks")
        await rig.user.remark("Medium")
        asked, *_ = await rig.finish()
    assert asked.feedback == ["asked the user", "not done: the user was asked"] and await hits(rig) == []
    assert rig.policy.contexts[1].history[-1].remark == "Medium"


async def test_22_with_nobody_there_a_question_fails_and_the_task_goes_on(rig):
    turn, _ = await run(rig, HOME, 'ask_user("Which size?")')
    assert "nobody is there" in turn.feedback[0]
