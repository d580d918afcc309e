"""Routine practice without a browser: its tasks, its consent, its command and what forgetting does to it."""

import asyncio
import json
import re
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backseat_backend.data.forgetting import Scope, forget
from backseat_backend.practice.routines.values import made_up
from backseat_backend.practice.routines.wordings import write_wordings
from backseat_backend.server import practice_runs
from backseat_shared.errors import BackseatError
from backseat_shared.routines.approval import Approval
from backseat_shared.routines.made_up import any_text_like
from backseat_shared.routines.sentences import word_task
from backseat_shared.settings import Settings, choose
from backseat_shared.store import consent
from backseat_shared.store.adapters import history
from backseat_shared.store.groups import routine_source, routine_subject
from backseat_shared.store.store import Store
from backseat_shared.tables import Episode, Group
from sample_routines import recipe_routine
from support import backseat, observation, publish_knowing, store_episode, until

SITE = "recipes.test"
COOKIES = [{"name": "s", "value": "1", "domain": each} for each in (".recipes.test", "login.other.test")]


def approved(store, episode_id=None):
    routine = store.routines.create(recipe_routine(), episode_id)
    consent.opt_in(store, SITE, consent.SignIn(cookies=COOKIES))
    consent.save_approval(store, routine, Approval(is_ready=True))
    return routine


def practised(store, routine, *rewards):
    own = Store(store.home / "practice")
    for reward in rewards:
        own.save(episode := Episode(task="t", model="m", source=routine_source(routine.id)))
        columns = {"run": "r", "number": 0, "base_revision": "r", "batch": "b", "is_check": True}
        own.save(Group(subject=routine_subject(SITE, routine.id), rewards={episode.id: reward}, **columns))
    return own


@settings(max_examples=10)
@given(st.integers())
def test_made_up_text_is_built_like_the_example(seed):
    builds = {
        "ana@work.test": r"\S+@\S+\.example",
        "2026-03-01": r"\d{4}-\d\d-\d\d",
        "QX-4471": r"[A-Z]{2}-[1-9]\d{3}",
        "09:30": r"[01][0-5]:[0-5][0-5]",
        "The pump leaks again.": r"[A-Z].*\.",
    }
    assert all(re.fullmatch(build, made_up(example, False, Random(seed))) for example, build in builds.items())


def test_a_made_up_text_is_mostly_short_and_now_and_then_long():
    lengths = sorted(len(any_text_like("Plum tart", Random(seed)).split()) for seed in range(200))
    assert lengths[100] < 6 and 16 < lengths[-1] < 40


def test_a_written_wording_is_kept_if_it_has_every_value_and_the_matcher_agrees():
    class Matcher:
        def same_job(self, task, _others):
            return [not task.startswith(("Is", "Drop", "Print", "New tag", "Add the Leek"))]

    routine, values = recipe_routine(), {"course": "cake", "title": "Plum tart", "tags": "sweet"}
    reworded = ["New [course]: [title] {sic} [tags]", "Add a [course]", "Drop the [tags] [course] [title]"]
    reworded += ["Add the [course] [title], tagged [tags]", "[title] [title] [course] [tags]", "[title] [course] [tag]"]
    reworded += ["Overwrite [title] with a [tags] [course]", "Order the [course] [title], tagged [tags]"]
    reworded += ["[course], [title], [tags]", "Open [the cookbook] and add [course] [title] [tags]"]
    lines = [reworded, ["Is [title] a [tags] [course]?"], ["Put in [title], a [tags] [course]"]]
    lines[2].append("Add the [title] [course], tagged [tags]")
    lines += [["Print the [tags] [course] [title]", "New tagged [tags] [course] [title]", "Print [title]"]]
    paraphrases, near_misses = write_wordings(routine, lambda *_: lines.pop(0), Matcher(), 6)
    assert paraphrases == ["New {course}: {title} {{sic}} {tags}"]
    assert near_misses == ["Is {title} a {tags} {course}?", "Print the {tags} {course} {title}"]
    worded = {word_task(routine, paraphrases[0], values, Random(seed)) for seed in range(20)}
    assert worded == {'New "cake": "Plum tart" {sic} "sweet"', "New cake: Plum tart {sic} sweet"}


@pytest.mark.parametrize(
    ("title", "blank"),
    [("Leek soup", "Leek soup"), ("[new] {Leek} soup with bread", "new Leek soup"), ("tags", "title"), ("[]", "title")],
)
def test_the_paraphraser_reads_the_start_of_each_example_unless_that_is_ambiguous(title, blank):
    routine, prompts = recipe_routine(), []
    routine.parameters[1] = routine.parameters[1].model_copy(update={"example": title})

    def write(prompt, _count):
        prompts.append(prompt.splitlines()[-2])
        return [f"[{blank}] is a new [soup]: [quick cheap]"]

    matcher = SimpleNamespace(same_job=lambda *_: [True])
    assert write_wordings(routine, write, matcher, 1)[0] == ["{title} is a new {course}: {tags}"]
    assert prompts == [f"Request: Add the [soup] [{blank}], tagged [quick cheap]"]


def test_a_sign_in_keeps_only_its_own_site_and_nothing_brings_it_back_once_withdrawn(store):
    routine = approved(store)
    sign_in = consent.sign_in_for(store, [SITE])
    assert [each.domain for each in sign_in.cookies] == [".recipes.test"]
    assert f"allowed on {SITE}" in backseat(store.home, "sites").stderr
    assert backseat(store.home, "sites", "https://Recipes.test/new", "--no-practice").returncode == 0
    consent.renew_sign_in(store, [SITE], sign_in)
    with pytest.raises(BackseatError, match="not allowed"):
        consent.save_approval(store, routine, Approval(is_ready=True))
    assert not consent.opted_in(store) and not consent.approval_of(store, routine).is_ready


def test_an_approval_does_not_carry_over_to_the_next_version(store):
    routine = approved(store)
    store.routines.revise(routine, routine.body)
    assert not consent.approval_of(store, store.routines.get(routine.id)).is_ready


@pytest.mark.parametrize("forgotten", ["showing", "wording", "showing of a deleted routine"])
def test_forgetting_a_task_takes_the_practice_of_its_routine_and_leaves_the_sign_in(store, forgotten):
    showing, wording, other = (store_episode(store, "Add", observation(), ("allowed", "done()"))[0] for _ in range(3))
    routine, bystander = approved(store, showing.id), approved(store, other.id)
    store.routines.add_wording(routine, "New {course} {title} {tags}", wording.id)
    own = practised(store, routine, 1)
    publish_knowing(store, "b")
    if "deleted" in forgotten:
        store.routines.delete(routine.id)
    forget(store, Scope([wording.id if forgotten == "wording" else showing.id]))
    assert not own.episodes() and not own.groups.of("r") and not history(store)
    assert not consent.approval_of(store, routine).is_ready
    assert consent.approval_of(store, bystander).is_ready and consent.opted_in(store) == {SITE}


def test_the_command_says_why_it_will_not_practise(store, tmp_path):
    def refusal(*arguments):
        result = backseat(store.home, "practice", *arguments)
        assert result.returncode == 1
        return result.stderr

    assert "There is no routine" in refusal("Routines")
    store.routines.create(recipe_routine())
    assert "--send-sign-in" in refusal("routines", "--ray", "auto")
    assert "by themselves" in refusal("routines", "miniwob")
    (file := tmp_path / "state.json").write_text(json.dumps({"cookies": COOKIES[1:]}), encoding="utf-8-sig")
    assert f"no cookie and no storage for {SITE}" in refusal("routines", "--sign-in-file", str(file))
    file.write_text("session=1")
    assert "not a storage state" in refusal("routines", "--sign-in-file", str(file))
    assert not consent.opted_in(store)


async def test_idle_practice_needs_the_switch_the_mains_and_a_routine_that_is_not_learned(store, monkeypatch):
    started, power = [], {"battery": False}

    async def start(routine_ids, is_attended):
        started.append((routine_ids, is_attended))

    for name, value in {"LOOK_SECONDS": 0.01, "IDLE_SECONDS": 0.02, "IDLE_PERCENT": 100}.items():
        monkeypatch.setattr(practice_runs, name, value)
    monkeypatch.setattr(practice_runs, "is_on_battery", lambda: power["battery"])
    learned, unlearned, settings = approved(store), approved(store), Settings(home=store.home)
    store.routines.create(recipe_routine())
    practised(store, learned, 0, 1, 1, 1, 1, 1)
    (runs := practice_runs.PracticeRuns(store, settings)).start = start
    watching = asyncio.create_task(runs.practise_when_idle())
    await asyncio.sleep(0.2)
    power["battery"] = True
    choose(settings, practise_when_idle=True)
    await asyncio.sleep(0.2)
    assert not started
    power["battery"] = False
    await until(lambda: started)
    await asyncio.sleep(0.2)
    watching.cancel()
    assert started == [([unlearned.id], False)]
