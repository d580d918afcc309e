"""Routines, shown with real input and run in the real browser."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from backseat_backend.agent.loop import Job
from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.harness.local_site import local_site
from backseat_backend.routines.making import catch_up, derive
from backseat_backend.safety.guard import Guard
from backseat_backend.signals.extractor import extract
from backseat_backend.signals.summaries import summarise
from backseat_shared.protocol.messages import Chosen
from backseat_shared.sites import site_of
from backseat_shared.store.store import Store
from backseat_shared.tables import Event, RunState, Summary, new_id
from backseat_trainer.data.index import TurnIndex
from support import ROOT, ScriptedPolicy, files_holding, until

FORM = """<!doctype html><title>New note</title><form method=post action=/saved>
<label>Title <input name=title {title}></label><label>Folder <select name=folder><option>Inbox<option>Work<option>Home
</select></label><label><input type=checkbox name=pin> Pin to top</label>{buttons}</form>"""
SAVE = "<button class=primary>Save</button><button name=discard value=1>Discard</button>"
SAVED = "<!doctype html><title>Notes</title><p class=success>The note was saved.</p><a href=/>Another</a>"
ROW = """<tr><td>{0}<td>{1}<td><button onclick="this.closest('tr').remove();
fetch('/', {{method: 'POST', body: 'gone={0}'}})">Delete</button>"""


class Small(ScriptedPolicy):
    is_small = True


class Loading(Small):
    async def begin(self):
        await asyncio.Event().wait()


def form(rig, buttons=SAVE, title="", saved=SAVED):
    rig.site.put("/saved", saved)
    return rig.site.put("/", FORM.format(buttons=buttons, title=title))


def table(rig, *names, path="/", after=""):
    rows = "".join(ROW.format(name, f"${len(name)}.{place}0") for place, name in enumerate(names))
    return rig.site.put(path, f"<!doctype html><title>Bills</title><h1>Bills</h1><table>{rows}</table>{after}")


async def start(rig, url, task, policy=None, **options):
    await rig.browser.open(url)
    rig.site.posted.clear()
    rig.policy = policy or Small()
    rig.loop = rig.browser.connection.start(Job(task, 10, vet_done=True, **options), rig.policy)


async def run(rig, url, task, policy=None, **options):
    await start(rig, url, task, policy, guard=Guard.unattended(url), **options)
    await rig.turns()
    return rig.episode


async def teach(rig, url, task, show):
    await start(rig, url, task, teach=True)
    await rig.user.sees("You are teaching")
    await show()
    await rig.user.press("Finish")
    await rig.turns()
    return rig.episode


async def teach_note(rig):
    async def show():
        await rig.page.get_by_label("Title").click()
        await rig.page.keyboard.type("zebra crossing")
        await rig.page.get_by_label("Folder").focus()
        await rig.page.keyboard.press("ArrowDown")
        await rig.page.get_by_text("Save", exact=True).click()
        await rig.page.get_by_text("was saved").wait_for()

    return await teach(rig, form(rig), "Save a note zebra crossing in work", show)


def delete(rig, name):
    return rig.page.locator("tr", has=rig.page.get_by_text(name, exact=True)).get_by_role("button").click()


def status(rig):
    return rig.loop._dialogue.status


async def test_a_form_is_filled_with_other_values_and_no_model_also_after_the_page_has_changed(rig):
    shown = await teach_note(rig)
    (routine,) = rig.store.routines.all()
    assert routine.body.sentence == "Save a note {title} in {folder}"

    episode = await run(rig, rig.site.put("/elsewhere", "<p>Hello"), 'save a note "milk in tea" in Home.')
    assert (episode.checked, rig.site.posted) == (True, [{"title": "milk in tea", "folder": "Home"}])
    assert not rig.policy.contexts and all(turn.routine == routine.id for turn in await rig.turns())
    summarise(rig.store, episode, await rig.turns())
    with rig.store.session() as session:
        summary = session.get_one(Summary, episode.id)
    assert (summary.success, summary.adapter) == (True, "routines")

    changed = "<button name=discard value=1>Discard</button><div><button class=primary>Store it</button></div>"
    assert (await run(rig, form(rig, changed), "Save a note eggs in Inbox", Loading())).checked
    assert rig.site.posted == [{"title": "eggs", "folder": "Inbox"}]

    rig.store.sites.switch(routine.row.site, train=False)
    assert not (await run(rig, form(rig), "Save a note eggs in Inbox")).checked and not rig.site.posted
    forget(rig.store, Scope([shown.id]))
    assert not rig.store.routines.all() and not files_holding(rig.store.home, "zebra crossing")


async def test_it_stops_without_a_write_or_says_what_it_had_sent(rig):
    await teach_note(rig)
    refusals = [
        ({"buttons": "<button name=discard value=1>Discard</button>"}, "Save a note a in Home", "has no “Save”"),
        ({"title": "maxlength=4"}, "Save a note too long in Home", "“Title” holds “too ”"),
        ({}, "Save a note a in Attic", "no option “Attic”"),
        ({}, "Save a note a unless it exists in Home", "in doubt"),
    ]
    for page, task, reason in refusals:
        episode = await run(rig, form(rig, **page), task, Small('click("Discard")'))
        assert (episode.status, rig.site.posted, rig.policy.contexts) == ("failed", [], [])
        assert reason in episode.error and status(rig).gave_up

    refused = FORM.format(buttons=f"{SAVE}<p class=form-error>That title is taken</p>", title="")
    episode = await run(rig, form(rig, saved=refused), "Save a note a in Home", ScriptedPolicy('click("Save")'))
    assert "That title is taken" in episode.error and "Already sent: step 3" in episode.error
    assert len(rig.site.posted) == 1 and rig.store.routines.run_in(episode.id).state == RunState.PARTLY


async def test_rows_are_found_exactly_on_any_page_and_for_each_item_of_a_list(rig):
    async def show():
        for name in ("Invoice 4", "Invoice 9"):
            await delete(rig, name)
            await until(lambda name=name: {"gone": name} in rig.site.posted)

    await teach(rig, table(rig, "Invoice 4", "Invoice 44", "Invoice 9", "Fee"), "Delete Invoice 4 and Invoice 9", show)
    table(rig, "Invoice 120", "Invoice 12", "Tax", path="/more")
    url = table(rig, "Invoice 112", "Rent", "Invoice 12 draft", "Gas", after="<a rel=next href=/more>More</a>")
    assert (await run(rig, url, "Delete Gas, Invoice 12 and Rent")).checked
    assert rig.site.posted == [{"gone": name} for name in ("Gas", "Invoice 12", "Rent")]
    for names in (["Invoice 112"], ["Invoice 12", "Invoice 12"]):
        assert not (await run(rig, table(rig, *names), "Delete Invoice 12")).checked and not rig.site.posted


def people(rig, *rows, heads=("Name", "City"), path="/", before="", is_table=True):
    """Each row is its cells, with the person's name first among them in `heads`."""
    row_tag, cell_tag = ("tr", "td") if is_table else ("li", "span")
    body = "".join(f"<th>{each}" for each in heads) if is_table else ""
    for row in rows:
        marks = ["" if is_table else each for each in heads]
        cells = "".join(
            f"<{cell_tag} class='{mark}'>{text}</{cell_tag}> " for mark, text in zip(marks, row, strict=True)
        )
        form = f"<form method=post action='/gone?size=9'><button name=gone value='{row[heads.index('Name')]}'>Delete"
        body += f"<{row_tag}>{cells}<{cell_tag}>{form}</button></form></{cell_tag}></{row_tag}>"
    listed = f"<table><tr>{body}</table>" if is_table else f"<ul>{body}</ul>"
    return rig.site.put(path, f"<!doctype html><title>People</title>{before}<h1>People</h1>{listed}")


async def teach_deleting(rig, **options):
    people(rig, ("Bob", "Rome"), ("Cy", "Ulm"), path="/gone", before="<p class='alert alert-ok'>Gone</p>", **options)
    url = people(rig, ("Ann", "Kiel"), ("Bob", "Rome"), ("Cy", "Ulm"), **options)

    async def show():
        await rig.page.get_by_role("button", name="Delete").first.click()
        await rig.page.get_by_text("Gone").wait_for()

    await teach(rig, url, "Delete Ann", show)


@pytest.mark.parametrize("is_table", [True, False])
async def test_a_record_is_not_taken_for_one_that_has_its_name_in_another_column(rig, is_table):
    await teach_deleting(rig, is_table=is_table)
    rows = [("Sam", "Sydney"), ("Bob", "Rome")]
    assert not (await run(rig, people(rig, *rows, is_table=is_table), "Delete Sydney")).checked and not rig.site.posted
    swapped = [("Sydney", "Sam"), ("", "Sydney"), ("Rome", "Bob")]
    await run(rig, people(rig, *swapped, heads=("City", "Name"), is_table=is_table), "Delete Sydney")
    assert rig.site.posted == [{"gone": "Sydney"}]


async def test_a_warning_in_place_of_the_confirmation_is_no_success(rig):
    await teach_deleting(rig)
    people(rig, ("Sam", "Oslo"), ("Bob", "Rome"), path="/gone", before="<p class='alert alert-warning'>In use</p>")
    episode = await run(rig, people(rig, ("Sam", "Oslo"), ("Bob", "Rome")), "Delete Sam")
    assert not episode.checked and "the page says: In use" in episode.error


async def test_another_sites_routine_is_offered_by_its_sites_name(rig):
    await teach_deleting(rig)
    with local_site() as other:
        await start(rig, other.put("/", "<p>Hello"), "Delete Bob")
        assert any(site_of(rig.site.origin) in line for line in await rig.user.sees("Is this what you mean?"))


async def test_a_question_is_answered_from_where_the_selected_answer_stood(rig):
    url = table(rig, "Rent", "Water rates", "Gas")
    await teach(rig, url, "How much is Water rates?", lambda: rig.page.get_by_text("$11.10").click(click_count=3))
    episode = await run(rig, table(rig, "Gas bill", "Rent", "Tax", "Gas"), "How much is Gas?")
    assert (episode.answer, episode.checked, rig.site.posted) == ("$3.30", True, [])


async def test_an_empty_cell_is_no_answer_and_is_told_from_a_missing_row(rig):
    url = people(rig, ("Ann", "Kiel"), ("Bob", "Rome"), ("Cy", "Ulm"))
    await teach(rig, url, "Where does Bob live?", lambda: rig.page.get_by_text("Rome").click(click_count=3))
    url = people(rig, ("Sam", "Oslo"), ("Eve", ""), ("Kim", "Bonn"))
    assert (await run(rig, url, "Where does Kim live?")).answer == "Bonn"
    for name, reason in (("Eve", "“Eve” is on the page, but"), ("Joe", "no row has “Joe”")):
        episode = await run(rig, url, f"Where does {name} live?")
        assert episode.answer is None and reason in episode.error


async def test_where_no_routine_fits_the_local_models_step_is_called_a_guess_and_waits(rig):
    await teach_note(rig)
    await start(rig, form(rig), "Save a note a unless it exists in Home", Small('click("Discard")'))
    refused = set()

    def refuse_offers():
        if (offer := status(rig).offer) and offer.id not in refused:
            refused.add(offer.id)
            rig.loop.deliver(Chosen(id=new_id(), episode_id=rig.episode.id, offer_id=offer.id, yes=False))
        return status(rig).proposal

    await until(refuse_offers, 300)
    assert "the local model's guess" in status(rig).proposal.warning and not rig.site.posted


async def test_a_value_in_doubt_is_put_to_the_user_and_the_allowed_turn_is_trained_on(rig):
    await teach_note(rig)
    await start(rig, form(rig), "Save a note call Ana, then Bo in Home")
    await until(lambda: status(rig).offer)
    assert status(rig).offer.sentence == "Save a note call Ana, then Bo in Home" and not rig.site.posted
    answer = {"offer_id": status(rig).offer.id, "yes": True, "values": {"title": "call Ana"}}
    rig.loop.deliver(Chosen(id=new_id(), episode_id=rig.episode.id, **answer))
    assert await rig.user.proposal() == ["Type “call Ana” into “Title”", "Choose “Home” in “Folder”", "Click “Save”"]
    await rig.user.press("Allow")
    allowed, _ = await rig.turns()
    assert rig.site.posted == [{"title": "call Ana", "folder": "Home"}]

    extract(rig.store, rig.store.episode(rig.episode.id))
    (entry,) = [each for each in TurnIndex(rig.store, "scripted").entries if each.id == allowed.id]
    assert entry.is_example and entry.sampled_by is None


async def test_the_user_shows_a_step_that_does_not_fit_and_that_repairs_the_routine(rig):
    await teach_note(rig)
    rig.store.routines.grant(rig.store.routines.all()[0])
    url = form(rig, "<a href=# onclick='document.forms[0].submit()'>Publish</a>")
    await start(rig, url, "Save a note eggs in Home")
    await rig.user.sees("You are driving")
    assert "Step 3" in status(rig).note and not rig.site.posted
    await rig.page.get_by_text("Publish").click()
    await rig.page.get_by_text("was saved").wait_for()
    await rig.user.press("Hand back")
    await rig.turns()
    (routine,) = rig.store.routines.all()
    assert (rig.episode.checked, len(rig.site.posted)) == (True, 1)
    assert (routine.version.cause, routine.is_granted) == ("repaired", False)
    assert (await run(rig, url, "Save a note ham in Work")).checked
    assert rig.site.posted == [{"title": "ham", "folder": "Work"}]

    rig.store.routines.undo(routine)
    model = ScriptedPolicy('click("Publish")')
    assert (await run(rig, url, "Save a note jam in Work", model)).checked and len(rig.site.posted) == 1
    assert "Click “Save”" in model.contexts[0].hints[0].words and len(model.contexts) == 1
    assert rig.store.routines.all()[0].version.number == 1


async def test_only_the_users_word_makes_a_routine_of_a_models_task_and_without_its_detour(rig):
    rig.site.put("/help", "<title>Help</title><a href=/>Back to the form</a>")
    replies = 'click("Help")', "go_back()", 'click("Nothing")', 'write("Title", "eggs")\nclick("Save")'
    episode = await run(rig, form(rig, f"{SAVE}<a href=/help>Help</a>"), "Note eggs", ScriptedPolicy(*replies))
    assert (episode.status, episode.checked) == ("done", False)
    steps = []
    for good in (None, True, False):
        if good is not None:
            rig.store.add_event(Event(id=new_id(), episode_id=episode.id, payload={"type": "rated", "good": good}))
        derive(rig.store, episode.id)
        steps.append([[step.call.name for step in each.body.steps] for each in rig.store.routines.all()])
    assert steps == [[], [["write", "click"]], []]


@pytest.mark.parametrize(
    ("task", "reply", "reason"),
    [
        ("Note eggs", 'click("Nothing")', "the last step did not work"),
        ("Note eggs", 'write("Title", "eggs")', "filled in and was not sent"),
        ("Is it pinned?", 'scroll("down")', "no answer was given"),
        ("Note eggs", 'give_up("There is no such form")', "There is no such form"),
    ],
)
async def test_a_done_that_the_episode_belies_is_not_accepted(rig, task, reply, reason):
    episode = await run(rig, form(rig), task, ScriptedPolicy(reply))
    assert episode.status == "failed" and reason in episode.error and status(rig).gave_up


async def test_a_model_that_is_told_why_may_still_finish(rig):
    policy = ScriptedPolicy('write("Title", "eggs")', "done()", 'click("Save")')
    assert (await run(rig, form(rig), "Note eggs", policy)).status == "done"
    assert "was not sent" in policy.contexts[2].history[-1].feedback[0]


async def test_the_bar_can_be_moved_off_a_button_that_is_fixed_under_it(rig):
    async def show():
        await rig.user.press("Move")
        await rig.page.get_by_text("Publish").click(timeout=10_000)

    fixed = "<button style='position:fixed;left:50%;{}:40px'>{}</button>"  # at both edges, so the bar cannot choose
    url = rig.site.put("/", fixed.format("bottom", "Publish") + fixed.format("top", "Help"))
    await teach(rig, url, "Put it online", show)
    assert [step.element.label for step in rig.store.routines.all()[0].body.steps] == ["Publish"]


async def test_teach_mode_says_at_once_where_nothing_can_be_learned(rig):
    rig.store.sites.switch(rig.site.origin.removeprefix("http://"), train=False)
    await start(rig, form(rig), "Note eggs", teach=True)
    await asyncio.wait_for(asyncio.shield(rig.loop.finished), 60)
    assert status(rig).phase == "stopped" and "Nothing is learned here" in status(rig).note


async def test_a_recording_of_format_6_becomes_a_routine_that_runs(rig, tmp_path):
    dump = (ROOT / "tests/shared/store/format_6.sql").read_text().replace("127.0.0.1:18431", site_of(rig.site.origin))
    with closing(sqlite3.connect(tmp_path / "backseat.db")) as database:
        database.executescript(dump)
    old = Store(tmp_path)
    catch_up(old)
    assert [len(old.turns(each.id)) for each in old.episodes()] == [3] and len(old.lessons.all()) == 3
    rig.store.routines.create(old.routines.all()[0].body)

    names = enumerate(["Invoice 71", "Invoice 4", "Invoice 7"])
    rows = "".join(
        f"""<tr><td>{name}<td><button onclick="location='/edit?bill={n}'">Edit</button>""" for n, name in names
    )
    edit = "<form method=post action=/saved><label>Note <textarea name=note>Disputed.</textarea></label><button>Save"
    rig.site.put("/edit", f"{edit}</button></form>")
    rig.site.put("/saved", "<p>Saved.</p><a href=/>All bills</a>")
    assert (await run(rig, rig.site.put("/", f"<table>{rows}</table>"), "Add the line now due to Invoice 7")).checked
    assert rig.site.posted == [{"note": "Disputed.\r\nnow due"}]
    assert (await rig.turns())[1].observation.url.endswith("bill=2")
