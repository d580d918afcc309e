from random import Random

from hypothesis import given
from hypothesis import strategies as st

from backseat_shared.prompt.compact import parse_reply
from backseat_shared.prompt.context import Context
from backseat_trainer.data.samples import Sample
from backseat_trainer.sft.mix_pages import PageMixer
from support import choice_page


def choice(task, *options):
    return Sample(
        Context(task, [], choice_page(*options), None), parse_reply(f'click("{options[0]}")\nclick("Continue")')
    )


SEAT, PARCEL = choice("Book a seat", "Window", "Gangway"), choice("Send the parcel", "Airmail", "Courier", "Freight")
REMIX = PageMixer([SEAT, PARCEL])


@given(st.integers())
def test_the_reply_picks_what_the_task_names_or_else_the_first_and_then_sends(seed):
    mixed = REMIX(SEAT, Random(seed))
    options, (button,) = (
        [e.name for e in mixed.context.observation.elements if e.role == r] for r in ("radio", "button")
    )
    named = [each for each in options if each.lower() in mixed.context.task.lower()]
    assert len({*options}) == 2 and [call.target for call in mixed.calls] == [[*named, options[0]][0], button]


def test_a_page_gets_the_options_and_the_tasks_of_others():
    mixed = [REMIX(SEAT, Random(seed)) for seed in range(40)]
    assert "Courier" in {each.calls[0].target for each in mixed} and any(
        "parcel" in each.context.task for each in mixed
    )
