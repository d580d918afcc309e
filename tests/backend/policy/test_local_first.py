import asyncio
from dataclasses import replace

import pytest

from backseat_backend.cli import wiring
from backseat_backend.policy.base import is_remote
from backseat_backend.policy.local_first import LocalFirstPolicy
from backseat_shared.errors import BackseatError
from backseat_shared.prompt.compact import format_reply
from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step
from backseat_shared.settings import Settings
from page_states import choice_page
from support import Calibrated, ScriptedPolicy

CONTEXT = Context("Order", [], choice_page("Small"), None)


async def loaded(make_local):
    endpoint = ScriptedPolicy(*['click("far")'] * 3)
    endpoint.remote = True
    policy = LocalFirstPolicy(endpoint, make_local)
    first = await policy.begin()
    await asyncio.wait([policy._loading])
    return policy, first


async def replies(respond, count, context=CONTEXT):
    return [format_reply((await respond(context)).calls) for _ in range(count)]


async def test_the_local_model_has_the_turns_until_it_is_unsure_and_the_endpoint_keeps_the_rest():
    local = Calibrated(('click("near")', True), ('click("guess")', False), ('click("near")', True))
    policy, begun_while_loading = await loaded(lambda: local)
    assert await replies(begun_while_loading, 1) == ['click("far")'] and not local.contexts
    assert await replies(await policy.begin(), 3) == ['click("near")', 'click("far")', 'click("far")']
    assert is_remote(policy)


@pytest.mark.parametrize(
    ("reply", "is_sure", "history"),
    [('give_up("no")', True, []), ('click("near")', None, []), ('click("near")', True, [Step(remark="not that")])],
)
async def test_the_endpoint_has_the_turn_in_place_of_giving_up_or_an_uncalibrated_model_or_after_a_remark(
    reply, is_sure, history
):
    policy, _ = await loaded(lambda: Calibrated((reply, is_sure)))
    assert await replies(await policy.begin(), 1, replace(CONTEXT, history=history)) == ['click("far")']


async def test_a_local_model_that_does_not_load_leaves_the_endpoint_at_work(caplog):
    def broken():
        raise BackseatError("It is damaged.")

    policy, _ = await loaded(broken)
    assert await replies(await policy.begin(), 1) == ['click("far")']
    await policy._loading
    assert caplog.text.count("It is damaged.") == 1


@pytest.mark.parametrize(
    ("setting", "by_default", "expected"),
    [(None, True, True), (None, False, False), (False, True, False), (True, False, True)],
)
def test_the_setting_outranks_the_default(store, setting, by_default, expected):
    settings = Settings(endpoint="http://127.0.0.1:1/v1", model="big", local_first=setting)
    assert (
        isinstance(wiring.with_local_first(ScriptedPolicy(), settings, store, by_default), LocalFirstPolicy) == expected
    )
