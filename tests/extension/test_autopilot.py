"""Autopilot asks about whatever it does not know to be harmless, until the user has allowed its like."""

from playwright.async_api import expect

from accessibility import serious_findings
from backseat_shared.sites import site_of
from pages import attended, hits, put
from support import until

UNKNOWN = """<a href=/team id=scripted>Escalate</a><nav><a href=/team data-method=post>Reassign</a></nav>
<main><div id=picker><p><a href=/tagged>Urgent</a></div></main>
<form id=auto><label><input type=checkbox> Public</label><button>Order</button></form>
<script>scripted.addEventListener('click', hit); auto.addEventListener('change', hit)
picker.addEventListener('click', hit)</script>"""
HARMLESS = """<details><summary>Terms</summary>None</details><button role=tab onclick="hit('tab')">Billing</button>
<form method=post><label><input type=checkbox> Gift</label><select aria-label=Size><option>S<option>M</select>
<input aria-label=Note><button>Order</button></form><a href=/about>About us</a>"""
ROWS = "".join(
    f"<tr><td>{who}"
    + "".join(
        f"<td><button onclick=\"hit('{act} {who}')\">{act}</button>" for act in ("Save", "Save and send", "Archive")
    )
    for who in ("Ann", "Bob", "Cyd")
)
TABLE = f"<table>{ROWS}</table>"


async def test_what_is_not_known_to_be_harmless_is_asked_about(rig):
    labels = ["Escalate", "Reassign", "Urgent", "Public"]
    async with attended(rig, UNKNOWN, *(f'click("{label}")' for label in labels), autopilot=True):
        for count, label in enumerate(labels, start=1):
            await until(lambda count=count: len(rig.policy.contexts) >= count)
            assert await rig.user.proposal() == [f"Click “{label}”"]
            await rig.user.press("Reject")
        await rig.turns()
    assert await hits(rig) == [] and not rig.store.sites.permits()


async def test_what_is_harmless_by_its_structure_runs_unasked(rig):
    put(rig.site, "/about", "About")
    reply = (
        'click("Terms")\nclick("Billing")\nclick("Gift")\nselect("Size", "M")\nwrite("Note", "x")\nclick("About us")'
    )
    async with attended(rig, HARMLESS, reply, autopilot=True):
        await rig.turns()
    assert rig.page.url.endswith("/about")


async def test_an_allowed_step_permits_its_like_in_later_tasks_until_that_is_withdrawn(rig, panel):
    await rig.page.bring_to_front()
    async with attended(rig, TABLE, 'click("Archive (Ann)")', 'click("Save (Ann)")', autopilot=True):
        await rig.user.press("Only this time")
        await rig.user.sees("Click “Save (Ann)”")
        await rig.user.press("Allow")
        await rig.turns()
    replies = [f'click("{name}")' for name in ("Save (Bob)", "Archive (Bob)", "Save and send (Bob)", "Save (Cyd)")]
    async with attended(rig, TABLE, *replies):
        await rig.user.sees("Click “Archive (Bob)”")
        await rig.user.press("Reject")
        await rig.user.sees("Click “Save and send (Bob)”")
        await panel.get_by_text("autopilot: on").click()
        await expect(panel.get_by_role("region", name="Permits")).to_contain_text("Click “Save”")
        assert await serious_findings(panel) == []
        await panel.get_by_role("button", name="Withdraw").click()
        await until(lambda: not rig.store.sites.permits())
        await rig.user.press("Reject")
        await rig.user.sees("Click “Save (Cyd)”")
    assert await hits(rig) == ["Save Bob"]


async def test_an_irreversible_step_needs_a_grant_of_its_own(rig):
    replies = [f'click("Save and send ({who})")' for who in ("Ann", "Bob", "Cyd")]
    async with attended(rig, TABLE, *replies, autopilot=True):
        await rig.user.press("Allow")
        await rig.user.sees("Click “Save and send (Bob)”")
        await rig.user.press("Always on this site")
        await rig.turns()
    assert len(await hits(rig)) == 3 and [each.irreversible for each in rig.store.sites.permits()] == [True]


async def test_a_task_that_is_not_stored_leaves_no_permit_and_its_own_ends_with_autopilot(rig):
    def withdraw(_):
        assert not rig.store.sites.permits()
        rig.store.sites.revoke(site)
        return 'click("Save (Cyd)")'

    rig.store.sites.switch(site := site_of(rig.site.origin), store=False)
    async with attended(rig, TABLE, 'click("Save (Ann)")', 'click("Save (Bob)")', withdraw, autopilot=True):
        await rig.user.press("Allow")
        await rig.user.sees("Click “Save (Cyd)”")
    assert await hits(rig) == ["Save Ann", "Save Bob"]
