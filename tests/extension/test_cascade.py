"""An endpoint at work in the panel: what it solves becomes a routine and training data, and the user comes last."""

import pytest
from playwright.async_api import expect

from accessibility import serious_findings
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.policy.endpoint import EndpointPolicy
from backseat_backend.signals.extractor import extract
from backseat_shared.prompt.compact import format_reply
from backseat_shared.settings import CPU_MODEL, Settings
from backseat_shared.sites import site_of
from backseat_trainer.data.examples import example_of
from backseat_trainer.data.index import TurnIndex
from pages import cross_site, grant_autopilot, hits, put
from scripted_endpoint import calls, completion, done, error, native, plain, scripted_endpoint, text_of
from support import files_holding

FORM = """<form method=post><input name=guest aria-label=Guest style="position:fixed;inset:0;width:20vw;height:20vh">
<button style="margin-top:30vh">Add</button></form>"""
MAIL = """The code is 4471 <button onclick="hit('flag')">Flag</button>"""


@pytest.fixture
def endpoint(rig, monkeypatch):
    forget(rig.store, Scope(everything=True))
    with scripted_endpoint() as server:
        policy = EndpointPolicy(Settings(home=rig.store.home, endpoint=server.url, model="big", endpoint_retries=0))
        monkeypatch.setattr(rig.default_policy, "begin", policy.begin)
        yield server


async def start(rig, panel, task, body=FORM):
    await rig.browser.open(put(rig.site, "/", body))
    await rig.page.bring_to_front()
    await panel.get_by_label("What should it do").fill(task)
    await panel.get_by_role("button", name="Start").click()


async def ended(rig, panel):
    await expect(panel.get_by_role("heading", name="Done")).to_be_visible()
    extract(rig.store, episode := rig.store.episodes()[-1])
    return rig.store.turns(episode.id)


async def test_a_task_that_it_solved_by_points_and_the_user_praised_needs_it_no_more(rig, panel, endpoint):
    grant_autopilot(rig)
    by_point = [native("click", point_2d=[100, 100]), native("write", message="Ann Lee")]
    usage = {"prompt_tokens": 1200, "completion_tokens": 30, "prompt_tokens_details": {"cached_tokens": 1000}}
    endpoint.answers = [
        plain({"choices": [{"message": message}], "usage": usage})
        for message in (
            {"tool_calls": [native("note", text="The form is empty")]},
            {"reasoning": "The field is at the top.", "tool_calls": by_point},
            {"tool_calls": [native("click", target="Add")]},
            {"tool_calls": [native("done")]},
        )
    ]
    await start(rig, panel, 'Add the guest "Ann Lee"')
    await expect(panel.get_by_text("From the endpoint", exact=True)).to_be_visible()
    await rig.user.press("Allow")
    await expect(panel.get_by_text("4,800 read (4,000 from its cache), 120 written")).to_be_visible()
    assert await serious_findings(panel) == []
    await panel.locator(".review").get_by_role("button", name="Yes").click()
    await expect(panel.get_by_text("It is now a routine")).to_be_visible()
    noted, typed, *_ = await ended(rig, panel)
    assert (noted.outcome, typed.outcome) == ("noted", "unattended")
    assert "The form is empty" in str(endpoint.requests[-1]["messages"])
    target = example_of(TurnIndex(rig.store, CPU_MODEL), typed.id).target
    assert format_reply(target.calls) == 'click("Guest")\nwrite("Guest", "Ann Lee")'

    await start(rig, panel, 'Add the guest "Bo Chen"')
    await rig.user.sees('From your routine: Add the guest "[guest]"')
    await rig.user.press("Allow")
    await ended(rig, panel)
    assert rig.site.posted == [{"guest": "Ann Lee"}, {"guest": "Bo Chen"}] and len(endpoint.requests) == 4

    await panel.goto(panel.url.replace("panel", "dashboard"))
    await expect(panel.get_by_role("img", name="The endpoint's share went from")).to_be_visible()
    await panel.locator(".makers").get_by_text("As a table").click()
    await expect(panel.locator(".makers td")).to_have_text(["6", "50%", "0%", "50%", "0%"])
    assert await serious_findings(panel) == []


async def test_an_endpoint_that_fails_hands_the_turn_to_the_user_and_is_tried_again(rig, panel, endpoint):
    endpoint.answers = [error(503, "Overloaded"), done()]
    await start(rig, panel, "Look around")
    await expect(panel.get_by_text("Overloaded")).to_be_visible()
    await rig.user.press("Hand back")
    await rig.user.sees("Finish the task")
    await rig.user.press("Allow")
    assert [turn.maker for turn in await ended(rig, panel)] == ["endpoint"]


async def test_a_site_that_the_user_names_shares_autopilot_for_that_task_alone(rig, panel, endpoint):
    other = cross_site(put(rig.site, "/mail", MAIL))
    grant_autopilot(rig)
    rig.store.sites.switch("bank.example", blocked=True)
    await panel.get_by_text("Files and other sites").click()
    await panel.get_by_label("Other sites").fill(f"{other}; bank.example")
    await start(rig, panel, "Fetch the code")
    await expect(panel.get_by_text("bank.example is blocked")).to_be_visible()

    go, flag = calls(native("goto_url", url=other)), calls(native("click", target="Flag"))
    endpoint.answers = [go, flag, flag, done("4471"), go]
    await panel.get_by_label("Other sites").fill(other)
    await start(rig, panel, "Fetch the code")
    await expect(panel.get_by_text("steps like it will run in this task")).to_be_visible()
    await rig.user.press("Allow")
    await ended(rig, panel)
    assert await hits(rig) == ["flag"] * 2 and not rig.store.sites.permits()
    assert f"Other sites that you may use: {site_of(other)}" in text_of(endpoint.requests[0])
    assert "The code is 4471" in text_of(endpoint.requests[1]) and site_of(other) not in rig.store.sites.granted()

    await start(rig, panel, "Fetch it again")
    assert await rig.user.proposal() == [f"Open {other}"]
    await rig.user.press("Stop")


async def test_reasoning_and_notes_keep_no_secret_that_the_turn_types(rig, panel, endpoint):
    grant_autopilot(rig)
    typing = [native("note", text="I chose zq7secret"), native("write", target="PIN", message="zq7secret")]
    endpoint.answers = [completion(reasoning="Use zq7secret.", content="zq7secret", tool_calls=typing), done()]
    await start(rig, panel, "Choose one", "<input autocomplete=one-time-code aria-label=PIN>")
    await ended(rig, panel)
    assert await rig.page.get_by_label("PIN").input_value() == "zq7secret"
    assert "I chose •••" in str(endpoint.requests[1]["messages"]) and "zq7secret" not in str(endpoint.requests[1])
    assert not files_holding(rig.store.home, "zq7secret")
