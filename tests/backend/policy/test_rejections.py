"""What is left of a reply on a page where the user has pressed Reject."""

import pytest

from backseat_backend.policy.rejections import Rejections
from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import OBJECTED, Step
from page_states import element, observation

PAGE = observation(
    *(element(name, "textbox", states=["editable"], form=0) for name in ("Name", "Town")),
    element("Send", form=0),
    element("Help", "link"),
)
NAME, OTHER_NAME, TOWN = 'write("Name", "Ana")', 'write("Name", "Ana Silva")', 'write("Town", "Lima")'
SEND, HELP = 'click("Send")', 'click("Help")'


def calls(*lines):
    return parse_reply("\n".join(lines)) if lines else []


def rejected(*lines, page=PAGE):
    return Step(calls(*lines), [OBJECTED] * len(lines), None, page)


def made(*lines):
    return Step(calls(*lines), ["ok"] * len(lines), None, PAGE)


def after(*history):
    return Rejections(Context("Sign up Ana Silva from Lima", history, PAGE, None))


@pytest.mark.parametrize(
    ("history", "reply", "left"),
    [
        ([rejected(NAME, TOWN, SEND)], [NAME, TOWN, SEND], [NAME]),
        ([rejected(NAME, TOWN, SEND), rejected(NAME)], [NAME, TOWN, SEND], [TOWN]),
        ([rejected(NAME), made(TOWN)], [NAME, SEND], []),
        ([rejected(NAME), made(TOWN)], [OTHER_NAME, SEND], [OTHER_NAME, SEND]),
        ([made(NAME), rejected(SEND)], [OTHER_NAME, TOWN, SEND], [TOWN]),
        ([rejected(HELP)], [HELP, SEND], []),
    ],
)
def test_steps_come_one_at_a_time_and_no_rejected_value_comes_back(history, reply, left):
    assert after(*history).left_of(calls(*reply)) == calls(*left)


@pytest.mark.parametrize(
    "history",
    [
        [],
        [rejected(SEND), made(TOWN)],
        [rejected(NAME), Step(remark="Ana was right after all")],
        [rejected(NAME, page=observation(url="http://shop.test/other")), made(HELP)],
    ],
)
def test_a_reject_ends_with_a_remark_or_its_page_and_one_of_a_press_with_the_next_step(history):
    assert not after(*history)
