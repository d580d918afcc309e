import re
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from backseat_trainer.data.replay import shipped_rehearsal
from backseat_trainer.sft.wide_forms import WideForms

WIDEN = WideForms(shipped_rehearsal())


@given(st.integers())
def test_the_reply_fills_the_fields_that_the_task_names_and_no_other_and_then_sends(seed):
    wide = WIDEN(Random(seed))
    task, elements, (*writes, send) = wide.context.task, wide.context.observation.elements, wide.calls
    fields = [each.name for each in elements if each.role == "textbox"]
    assert len({each.name for each in elements}) == len(elements)
    assert send.target == next(each.name for each in elements if each.role == "button")
    assert writes and all(call.message in task for call in writes)
    for call in writes:
        task = task.replace(call.message, "", 1) if call.message.lower() != call.target.lower() else task
    named = [each for each in fields if re.search(rf"\b{each.lower()}\b", task)]
    assert [call.target for call in writes] == named


def test_demonstrations_without_a_form_give_nothing_to_widen():
    assert WIDEN.has_enough
    assert not WideForms([each for each in shipped_rehearsal() if len(each.calls) == 1]).has_enough
