"""What the real extension saw on earlier pages is in the real prompt, with no model choosing what to keep."""

from random import Random

import pytest

from backseat_backend.agent.loop import Job
from backseat_backend.safety.guard import Guard
from backseat_shared.model.encode import encode
from support import WORDS, ScriptedPolicy


def article(number):
    rng = Random(number)
    paragraphs = (
        f"<p>The {' '.join(rng.sample(WORDS, 12))} is open from day {rng.randint(1, 300)}." for _ in range(12)
    )
    return f"<header>Acme Travel, call 555-0100</header><h1>Part {number}</h1>{''.join(paragraphs)}"


async def last_context(rig, task, body, *replies):
    await rig.open(body)
    rig.policy = ScriptedPolicy(*replies)
    rig.loop = rig.browser.connection.start(Job(task, 20, guard=Guard.unattended(rig.site.origin)), rig.policy)
    await rig.turns()
    assert len(rig.policy.contexts) == len(replies) + 1
    return rig.policy.contexts[-1]


@pytest.mark.slow
async def test_facts_from_the_first_page_are_in_the_prompt_ten_pages_later(rig, model):
    for number in range(2, 12):
        link = f'<a href="/{number + 1}">Next {number}</a>'
        rig.site.put(f"/{number}", f"<!doctype html><title>Part {number}</title>{link}{article(number)}")
    first = f"""<a href="/2">Next 1</a>{article(1)}<dl><dt>Booking reference<dd>QX-4471</dl>
        <table><tr><td>Lisbon<td>2 nights<td>$310<tr><td>Porto<td>3 nights<td>$425</table>
        <label>Guest <input readonly value="Marta Okafor"></label>"""
    task = "On the last page, give the guest, the reference of what I booked, and what Porto costs"
    context = await last_context(rig, task, first, *(f'click("Next {number}")' for number in range(1, 11)))

    assert context.observation.title == "Part 11"
    for budget in (512, 8192):
        encoded = encode(model, context, budget)
        assert len(encoded.token_ids) <= budget
        assert [fact for fact in ("QX-4471", "$425", "Marta Okafor") if fact not in encoded.prompt.text] == []


@pytest.mark.parametrize(
    ("body", "replies"),
    [
        (f'<p>Gate<p>B42<div style="height:1500px"></div>{article(1)}', ['scroll("down", amount=2)']),
        (
            f"""<button onclick="note.hidden = !note.hidden">Status</button>
            <p id=note hidden>Go to gate B42</p>{article(1)}""",
            ['click("Status")'] * 2,
        ),
    ],
    ids=["scrolled past", "came and went"],
)
async def test_text_that_left_the_view_is_in_the_prompt(rig, model, body, replies):
    context = await last_context(rig, "Tell me the gate", body, *replies)
    assert "B42" not in context.observation.text
    assert "B42" in encode(model, context, 512).prompt.text
