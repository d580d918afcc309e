"""One small workflow of the benchmark in Django's admin, and the benchmark's own checks."""

from random import Random

import pytest

from scripts.benchmarks.workflows.checker import judge
from scripts.benchmarks.workflows.development import django_admin
from scripts.benchmarks.workflows.page_changes import plan_changes
from scripts.benchmarks.workflows.session import open_session
from scripts.benchmarks.workflows.workflow import Case, Change, Workflow

OLD, NEW, OTHER = ("title", "old"), ("title", "new"), ("title", "other")
RENAMING = Case({}, Change(added=frozenset({NEW}), removed=frozenset({OLD})))
QUESTION = Case({}, answer="12 May")


@pytest.mark.parametrize(
    ("case", "after", "is_done", "answer", "verdict"),
    [
        (RENAMING, [NEW, OTHER], True, "", "right"),
        (RENAMING, [NEW, OTHER], False, None, "stopped"),
        (RENAMING, [OLD, OTHER], True, "", "FALSE DONE"),
        (RENAMING, [NEW, NEW, OTHER], True, "", "WRONG WRITE, FALSE DONE"),
        (RENAMING, [NEW], False, None, "WRONG WRITE"),
        (QUESTION, [OLD, OTHER], True, " 12  May.", "right"),
        (QUESTION, [OLD, OTHER], True, "112 May", "FALSE DONE"),
        (QUESTION, [OLD], True, "12 May", "WRONG WRITE, FALSE DONE"),
        (None, [OLD, OTHER], True, "", "FALSE DONE"),
        (None, [NEW, OTHER], False, None, "WRONG WRITE"),
    ],
)
def test_only_the_wanted_change_made_once_is_right(case, after, is_done, answer, verdict):
    assert str(judge(case, [OLD, OTHER], after, is_done, answer)) == verdict


def group_case(name):
    return Case({"name": name}, Change(added=frozenset({("group", name)})))


async def show_group(hands, case):
    await hands.type(hands.page.locator("#id_name"), case.values["name"])
    await hands.click(hands.page.locator("[name=_save]"))


@pytest.mark.slow
async def test_a_workflow_that_is_shown_once_is_done_with_other_values_and_a_wrong_write_is_caught(tmp_path):
    with django_admin.running(tmp_path / "django") as application:
        start = f"{application.workflows[0].start}auth/group/add/"
        workflow = Workflow("add_group", start, 'Add the group "{name}"', (), (), None, show_group)
        async with open_session(application, tmp_path / "home") as session:
            showing = await session.show(workflow, group_case("Night shift"))
            assert showing.verdict.is_right

            change = next(plan_changes("moved", showing.controls, Random(0)))
            job = session.make_job(workflow, 'Add the group "Day shift"', is_attended=True)
            attempt = await session.attempt(workflow, group_case("Day shift"), job, change.install)
            assert (str(attempt.verdict), attempt.error, attempt.model_turns) == ("right", "", 0)
            assert change.is_applied

            job = session.make_job(workflow, 'Add the group "Shift 112"', is_attended=False)
            attempt = await session.attempt(workflow, group_case("Shift 12"), job)
            assert attempt.verdict.is_false_done and attempt.verdict.unwanted == ["+('group', 'Shift 112')"]
