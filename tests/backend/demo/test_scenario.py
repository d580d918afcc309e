from hypothesis import given
from hypothesis import strategies as st

from backseat_backend.demo.experiment import plan
from backseat_backend.demo.shop import DELIVERIES
from backseat_backend.envs.forms import words


@given(st.integers())
def test_the_seed_changes_the_pages_and_the_preference(seed):
    assert plan(seed) == plan(seed)
    assert plan(seed).preference != plan(seed + 1).preference
    assert plan(seed).tests != plan(seed + len(DELIVERIES)).tests


@given(st.integers())
def test_neither_a_remembered_page_nor_a_habit_of_position_can_pass(seed):
    demo = plan(seed)
    assert not {page.product for page in demo.tests} & {page.product for page in demo.teaching}
    places = [list(page.labels).index(demo.preference) for page in demo.tests]
    assert max(map(places.count, places)) <= 2
    assert not any(demo.preference.lower() in page.task.lower() for page in demo.tests + demo.teaching)


def test_the_warm_start_never_sees_the_shops_deliveries():
    assert not set(DELIVERIES) & {option for topic in words.CHOICE_TOPICS for option in topic.options}
