"""Lessons as edits to a proposal, through a real database."""

from random import Random

import pytest

from backseat_backend.episode.transcript import Transcript, View
from backseat_backend.policy.base import Reply
from backseat_backend.policy.lessons import Adviser, captured
from backseat_shared.errors import BackseatError
from backseat_shared.lessons.capture import lessons_in
from backseat_shared.lessons.steps import is_press
from backseat_shared.prompt.compact import format_reply, parse_reply
from backseat_shared.tables import Episode
from support import element, observation, store_episode


def form(**states):
    def control(name, role, **fields):
        return element(
            name, role, form=1, states=[*states.get(name, []), *["editable"] * (role == "textbox")], **fields
        )

    return observation(
        element("Search", "textbox", states=["editable"], form=0),
        element("Go", form=0),
        control("Title", "textbox"),
        control("Note", "textbox"),
        *(control(name, "radio", group=0) for name in ("Slow", "Fast")),
        control("Gift", "checkbox"),
        *(control(name, "button") for name in ("Send", "Draft")),
    )


FORM = form()
TASK = 'Order "Emma"'


def calls(text):
    """Reads `Title=Emma; Fast` as a write and a click."""
    steps = [each.strip().partition("=") for each in text.split(";")]
    return "\n".join(
        name
        if name.endswith('")') or name.endswith("()")
        else f'write("{name}", "{value}")'
        if value
        else f'click("{name}")'
        for name, _, value in steps
    )


def teach(store, shown, proposed="Send", task=TASK, page=FORM):
    story = [("corrected", calls(proposed))] if proposed else []
    episode, turns = store_episode(store, task, page, *story, ("shown", calls(shown)))
    store.save(episode.sqlmodel_update({"taught": not proposed}))
    store.lessons.note(lessons_in(episode, turns))


class Matcher:
    """Stands in for the model: tasks are one job unless just one of them cancels."""

    def __init__(self, error=None):
        self.asked, self.error = [], error

    def same_job(self, task, others):
        self.asked += others
        if self.error:
            raise self.error
        return [("Cancel" in task) == ("Cancel" in other) for other in others]


class Run:
    def __init__(self, store, task='Order "Walden"', *story, page=FORM, matcher=None):
        story = [(outcome, text if outcome == "remark" else calls(text)) for outcome, text in story]
        episode, turns = store_episode(store, task, page, *story) if story else (Episode(task=task, model="test"), [])
        self.transcript, self.page = Transcript(store, episode, turns), page
        captured(self.transcript)
        self.adviser = Adviser(self.transcript, matcher)

    def context(self, page=None):
        return self.transcript.context(View(page or self.page, None))

    async def amends(self, proposed, to, page=None, **options):
        reply = Reply(parse_reply(calls(proposed)))
        amended = await self.adviser.amend(self.context(page), reply, **options)
        assert format_reply(amended.calls) == calls(to or proposed)
        assert (amended is reply) == (to is None)

    async def hints(self, page=None):
        return [hint.line.removeprefix("Lesson: ") for hint in await self.adviser.hints(self.context(page))]


async def test_lessons_replace_their_rivals_or_go_before_the_sending_in_the_users_order(store):
    teach(store, "Gift; Fast; Note=Side door")
    run = Run(store)
    assert await run.hints() == calls("Gift; Fast; Note=Side door").split("\n")
    await run.amends("Title=Walden; Slow; Send", "Title=Walden; Gift; Fast; Note=Side door; Send")
    await run.amends("Note=x; Slow; Send; done()", "Gift; Fast; Note=Side door; Send; done()")
    await run.amends(
        'Title=Walden; press_keys("Enter")', 'Gift; Fast; Note=Side door; Title=Walden; press_keys("Enter")'
    )
    await run.amends("Gift; Send", "Fast; Note=Side door; Send", form(Gift=["checked"]))
    for proposal in ("done()", 'ask_user("Which one?")', "Search=Walden; Go", "Title=Walden"):
        await run.amends(proposal, None)


@pytest.mark.parametrize(
    "story",
    [
        [("allowed", "Fast; Draft")],
        [("rejected", "Fast; Draft")],
        [("rejected", "Fast; Draft"), ("remark", "Not fast, and no draft")],
    ],
    ids=["sent", "rejected", "objected to"],
)
async def test_a_lesson_is_not_applied_twice(store, story):
    teach(store, "Fast; Draft")
    await Run(store).amends("Slow; Send", "Fast; Draft")
    await Run(store, 'Order "Walden"', *story).amends("Slow; Send", None)


async def test_the_box_that_the_user_kept_of_those_proposed_is_learned(store):
    page = FORM.model_copy(update={"elements": [element("Wrap", "checkbox", form=1), *FORM.elements]})
    teach(store, "Gift; Send", proposed="Wrap; Gift", page=page)
    await Run(store, page=page).amends("Send", "Gift; Send")
    await Run(store, page=page).amends("Wrap; Send", "Gift; Send")


async def test_two_values_that_the_user_gave_one_field_in_a_row_do_not_replace_each_other(store):
    teach(store, "Note=urgent,; Note=fragile,; Fast; Send", proposed=None)
    await Run(store).amends("Note=urgent,; Note=fragile,; Send", "Note=urgent,; Note=fragile,; Fast; Send")


async def test_the_task_outranks_a_lesson(store):
    teach(store, "Fast; Note=Side door; Gift")
    run = Run(store, 'Order "Walden" slow, not as a gift, and say ring twice', matcher=Matcher())
    await run.amends("Slow; Note=ring twice; Send", None)


async def test_the_model_is_asked_once_and_only_where_the_wording_leaves_it_open(store):
    teach(store, "Fast")
    await Run(store, matcher=(matcher := Matcher())).amends("Send", "Fast; Send")
    await Run(store, "Get me a book", matcher=matcher).amends("Send", None, observation(element("Send")))
    assert matcher.asked == []
    run = Run(store, "Get me a book", matcher=matcher)
    assert await run.hints() == ['click("Fast")']
    await run.amends("Send", "Fast; Send")
    assert matcher.asked == [TASK]
    await Run(store, "Cancel my order", matcher=matcher).amends("Send", None)
    for matcher in (None, Matcher(BackseatError("No model."))):
        await Run(store, "Order me a book", matcher=matcher).amends("Send", None)
        await Run(store, matcher=matcher).amends("Send", "Fast; Send")


async def test_what_the_page_is_about_is_a_value_also_for_the_model(store):
    then, now = (FORM.model_copy(update={"text": f"1 kg of {each}"}) for each in ("rice", "red lentils"))
    teach(store, "Fast", task="Order the rice today", page=then)
    await Run(store, "Order the red lentils today", page=now).amends("Send", "Fast; Send")
    await Run(store, "Get me red lentils", page=now, matcher=(matcher := Matcher())).hints()
    assert matcher.asked == ["Order the red lentils today"]


async def test_two_jobs_on_one_form_neither_mix_nor_overrule_each_other(store):
    teach(store, "Fast; Gift")
    teach(store, "Slow; Note=Sorry", task="Cancel my order")
    await Run(store, matcher=Matcher()).amends("Send", "Fast; Gift; Send")
    await Run(store, "Cancel my order", matcher=Matcher()).amends("Send", "Slow; Note=Sorry; Send")
    teach(store, "Slow", task="Besorge mir ein Buch")
    await Run(store, matcher=Matcher()).amends("Send", "Slow; Gift; Send")


@pytest.mark.parametrize(
    ("then", "typed", "now", "fresh"),
    [
        ("Add oat milk to the list", "Oat milk", "Add rye bread to the list", "rye bread"),
        ("Add oat milk to the list", "Oat milk", "I want to put bread on the list", None),
        ("Add milk", "milk", "Add bread, but only if we are out", None),
        ('Reply about "tax"', "Re: tax", 'Write back about "rent"', "Re: rent"),
        ('Rename "a" to "b"', "b", 'Give "c" as the name of "d"', None),
        ("Book it for 3 May", "2025-05-03", "Book it for 9 June", None),
        ("Book it for tomorrow", "2025-05-03", "Book it for tomorrow", None),
        ("Order 2 books", "Flat 2", "Order 3 books", None),
        ("Write up the tax audit", "tax-audit", "Write up the picnic", None),
        ("牛乳をリストに追加", "牛乳", "パンをリストに追加", "パン"),
    ],
)
async def test_text_that_the_old_task_gave_is_taken_afresh_or_left_out(store, then, typed, now, fresh):
    teach(store, f"Title={typed}", task=then)
    await Run(store, now, matcher=Matcher()).amends("Send", fresh and f"Title={fresh}; Send")


def rows(pattern, role="link", names=("Ada Berg", "Omar Khan", "Ada Lund")):
    href = role == "link" and "/people/{}"
    return observation(
        *(
            element(pattern.format(name, n), role, href=(href and href.format(n)) or None)
            for n, name in enumerate(names, 11)
        )
    )


@pytest.mark.parametrize(
    ("page", "then", "now", "fresh"),
    [
        (rows("{}"), "Promote Ada Berg", "Promote Omar Khan", 1),
        (rows("{}"), "Promote Ada Berg", "Promote Ada Lund", 2),
        (rows("{}"), "Promote Ada Berg", "Promote Ada", None),
        (rows("{}"), "Promote Ada Berg", "Promote Eve Moss", None),
        (rows("{}"), "Promote the newest", "Promote the newest", None),
        (rows("Edit ({})", "button"), "Promote Ada Berg", "Promote Omar Khan", 1),
        (rows("Select {}", "checkbox"), "Promote 'Ada Berg'", "Give 'Omar Khan' a step up", 1),
        (rows("Select {}", "checkbox"), "Promote Berg", "Give Khan a step up", None),
        (rows("#{1} by {0}"), "Close issue 11", "Close issue 12", 1),
        (rows("#{1} by {0}"), "Close issue 11", "Close issue 1", None),
    ],
)
async def test_a_row_is_the_new_tasks_or_none(store, page, then, now, fresh):
    teach(store, page.elements[0].name, None, then, page)
    offered = await Run(store, now, page=page, matcher=Matcher()).hints()
    assert offered == ([] if fresh is None else [calls(page.elements[fresh].name)])


async def test_an_unnamed_pick_from_a_list_that_has_changed_is_not_offered(store):
    then, now = (rows("{}", "button", names) for names in (["Lunch", "Rent", "Tax"], ["Trip", "Lunch", "Rent"]))
    teach(store, "Lunch", None, "Open the newest mail", then)
    assert await Run(store, "Open the newest mail", page=now).hints() == []


async def test_presses_on_one_page_keep_their_order(store):
    page = observation(element("Apply coupon"), element("Pay", form=0))
    teach(store, "Apply coupon; Pay", None, page=page)
    await Run(store, page=page).amends("Pay", "Apply coupon")
    await Run(store, TASK, ("allowed", "Apply coupon"), page=page).amends("Pay", None)


async def test_a_deed_that_is_also_a_link_is_no_value(store):
    page = observation(*(element(name, "link", href=f"/page/{name}") for name in ("Edit", "Delete", "Help")))
    teach(store, "Edit", None, "Please edit this page", page)
    assert await Run(store, "Please edit this page", page=page).hints() == ['click("Edit")']
    assert await Run(store, "Please delete this page", page=page).hints() == []


async def test_a_taught_button_does_not_send_a_form_whose_value_is_missing(store):
    teach(store, "Title=milk; Send", "Go", "Add milk")
    await Run(store, "Add bread").amends("Go", "Title=bread; Send")
    await Run(store, "We need some bread", matcher=Matcher()).amends("Go", None)


async def test_a_taught_button_follows_the_new_tasks_row_and_is_not_offered_without_one(store):
    page = observation(*rows("{} of Oslo", "checkbox").elements, element("Go"), element("Apply"))
    teach(store, "Ada Berg of Oslo; Apply", "Go", 'Promote "Ada Berg"', page)
    await Run(store, 'Promote "Omar Khan"', page=page).amends("Go", "Omar Khan of Oslo; Apply")
    await (run := Run(store, 'Promote "Eve Moss"', page=page)).amends("Go", None)
    assert await run.hints() == []


async def test_a_routine_gets_corrections_to_its_fields_and_keeps_the_tasks_values(store):
    teach(store, "Gift; Note=Recorded", None)
    teach(store, "Fast; Title=Usual; Draft")
    run, reply = Run(store), Reply(parse_reply(calls("Title=walden; Slow; Send")))
    title, fast, send = (await run.adviser.amend(run.context(), reply, by_routine=True)).calls
    assert title is reply.calls[0] and fast.target == "Fast" and send is reply.calls[2]
    teach(store, "Slow", None)
    await run.amends("Title=walden; Slow; Send", None, by_routine=True)


PROPOSED = "Title=Walden; Slow; Gift; Send"


@pytest.mark.parametrize(
    ("answer", "following", "amended"),
    [
        (("shown", "Fast"), "Send", "Title=Walden; Gift; Send"),
        (("shown", "Fast"), "Slow; Title=Order; Send", "Title=Walden; Gift; Send"),
        (("shown", "Note=Walden"), "Send", "Slow; Gift; Send"),
        (("shown", "Fast"), "done()", None),
        (("shown", "Fast; Send"), "Go", None),
        (("remark", "Make it fast"), "Fast", "Title=Walden; Fast; Gift; Send"),
        (("remark", "Make it fast"), PROPOSED, "Title=Walden; Fast; Gift; Send"),
        (("remark", "Quicker, please"), "Fast; Send", "Title=Walden; Fast; Gift; Send"),
        (("remark", "Fast, but don't finish yet"), "Fast", "Title=Walden; Fast; Gift"),
        (("remark", "It is no gift"), "Send", "Title=Walden; Slow; Send"),
        (("remark", "All wrong"), "Draft", None),
    ],
    ids=str,
)
async def test_the_steps_that_were_right_stay(store, answer, following, amended):
    outcome = "rejected" if answer[0] == "remark" else "corrected"
    page = form(Fast=["checked"] * (answer == ("shown", "Fast")))
    await Run(store, 'Order "Walden"', (outcome, PROPOSED), answer).amends(following, amended, page)


async def test_an_edited_reply_loses_its_tokens_and_gains_hints_so_that_it_is_trained_on_as_an_example(store):
    teach(store, "Send", "Gift; Send")
    run, sampled = Run(store), {"reply": "x", "token_ids": [1], "logprobs": [-0.1], "adapter": "3"}
    edited = await run.adviser.amend(run.context(), Reply(parse_reply(calls("Gift; Send")), record=sampled))
    assert format_reply(edited.calls) == calls("Send")
    assert {*edited.record} == {"adapter", "hints"} and edited.record["hints"]


async def test_whatever_is_taught_and_proposed_no_press_is_added_and_no_call_is_doubled(store):
    rng, fields = Random(0), ["Search=x", "Title=Emma", "Note=Hi", "Note=Bye", "Slow", "Fast", "Gift"]
    presses = ["Go", "Send", "Draft", 'press_keys("Enter")']

    def drawn():
        return "; ".join([*rng.sample(fields, rng.randint(1, 3)), *rng.sample(presses, rng.randint(0, 1))])

    for _ in range(6):
        teach(store, drawn(), rng.choice([None, drawn()]))
        run = Run(store)
        for reply in (Reply(parse_reply(calls(drawn()))) for _ in range(5)):
            amended = (await run.adviser.amend(run.context(), reply)).calls
            assert sum(is_press(call, FORM) for call in amended) <= sum(is_press(call, FORM) for call in reply.calls)
            assert amended and all(amended.count(call) == 1 for call in amended)
