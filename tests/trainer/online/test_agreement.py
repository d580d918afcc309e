import pytest

from backseat_shared.prompt.compact import parse_reply
from backseat_trainer.online.agreement import agreement

APPROVED = 'write("Name", "Ana")\nclick("News")\nclick("Send")'


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        (APPROVED, 1),
        ('click("News")\nwrite("Name", "Ana")\nclick("Send")', 1),
        ('click("Send")\nwrite("Name", "Ana")\nclick("News")', 0.5),
        (f'{APPROVED}\nclick("Send")', 0.5),
        ('write("Name", "Eva")\nclick("News")\nclick("Send")', 0.25),
        ("done()", 0),
    ],
)
def test_only_the_approved_step_earns_more_than_half(reply, reward):
    assert agreement(parse_reply(reply), parse_reply(APPROVED)) == reward


def test_a_malformed_reply_earns_nothing():
    assert agreement([], parse_reply(APPROVED)) == 0
