from pathlib import Path

import pytest

from frozen.api_snapshot import breaks_calls, departures

RELEASED = (Path(__file__).parent / "released_api.txt").read_text().splitlines()


def test_every_released_name_argument_and_flag_still_works():
    assert [*departures(RELEASED)] == []


def test_a_lost_module_name_argument_or_flag_is_noticed():
    lost = [
        "backseat_shared.nothing:__name__",
        "backseat_shared.sites:nothing",
        "backseat_shared.sites:site_of(url, nothing)",
        "$ backseat run --nothing",
    ]
    assert len([*departures(lost)]) == len(lost)


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("a b=", "a b= c=", False),
        ("a b", "a b=", False),
        ("a * b", "a b", False),
        ("a b", "b a", True),
        ("a b=", "a b", True),
        ("a", "a b", True),
        ("a b", "a * b", True),
        ("a * b=", "a", True),
    ],
)
def test_only_a_change_that_refuses_an_old_call_counts(old, new, breaks):
    assert breaks_calls(old.split(), new.split()) == breaks
