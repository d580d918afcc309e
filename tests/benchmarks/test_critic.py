"""The simulated user of the real-use benchmark. One that allowed a wrong step would spoil its figure."""

from random import Random

import pytest

from backseat_shared.prompt.compact import parse_reply
from backseat_shared.protocol.calls import Click, Write
from backseat_shared.routines.routine import Description, Routine, Step
from backseat_shared.tables import Turn
from page_states import element, observation
from scripts.benchmarks.online.critic import MOST_REJECTS, Critic

STEPS = [
    Step(call=Write(target="Title", message="{title}"), element=Description(role="textbox", label="Title")),
    Step(call=Click(target="Save"), element=Description(role="button", label="Save")),
]
ROUTINE = Routine(sentence="Add {title}", start="http://shop.test/", steps=STEPS)
RIGHT = 'write("Title", "Tart")\nclick("Save")'


def proposal(reply, value=""):
    field = element("Title", "textbox", label="Title", states=["editable"], value=value)
    page = observation(
        field,
        element("Note", "textbox", label="Note", states=["editable"]),
        element("Save", label="Save"),
        element("Delete", label="Delete"),
    )
    return Turn(calls=parse_reply(reply), observation=page)


def critic(in_words=False):
    return Critic(ROUTINE, {"title": "Tart"}, in_words, Random(0))


@pytest.mark.parametrize(
    "reply", ['click("Save")', 'write("Title", "Pie")\nclick("Save")', f'{RIGHT}\nclick("Delete")', "done()"]
)
def test_it_rejects_a_wrong_proposal_until_it_gives_up(reply):
    user = critic()
    assert [user(proposal(reply)) for _ in range(MOST_REJECTS + 1)] == ["Reject"] * MOST_REJECTS + ["Stop"]


def test_it_allows_the_right_steps_at_once_or_one_by_one_and_then_only_the_end():
    assert critic()(proposal(RIGHT)) == "Allow"
    user, replies = critic(), [('write("Title", "Tart")', ""), ('click("Save")', "Tart"), (RIGHT, ""), ("done()", "")]
    assert [user(proposal(*each)) for each in replies] == ["Allow", "Allow", "Reject", "Allow"]


def test_its_remark_names_what_is_still_to_do():
    assert all(word in critic(in_words=True)(proposal("done()")) for word in ("Title", "Tart", "Save"))


def test_its_remark_names_a_field_that_should_have_been_left_alone():
    assert "leave Note alone" in critic(in_words=True)(proposal(f'write("Note", "Tart")\n{RIGHT}'))
