"""Other tasks for the turn in which a routine picks a row, or searches for it."""

from random import Random

from backseat_shared.prompt.context import Context
from backseat_shared.prompt.steps import Step
from backseat_shared.protocol.calls import Click, Write
from backseat_shared.routines.compile import compile_routine
from backseat_shared.routines.moves import Move
from backseat_shared.routines.offered import offered_for
from backseat_shared.routines.page import Page
from backseat_shared.routines.restating import Restater
from page_states import element, observation

TEAS = ["Assam", "Ceylon", "Sencha", "Oolong"]
SEARCH = Write(target="Find", message="Ceylon")


def page_of(outline, elements, url="http://shop.test/"):
    return Page(observation(*elements, url=url, outline=[(-1, "body", ""), (0, "ul", ""), *outline]))


def links(*teas, more=()):
    """A search box and a list of links. Each of `more` is the text and the class of a link that leads nowhere."""
    entries = [*((each, "tea.entry", f"http://shop.test/tea/{TEAS.index(each)}") for each in teas), *more]
    outline, elements = [(0, "input", "")], [element("Find", "textbox", label="Find", states=["editable"], node=2)]
    for text, mark, *address in entries:
        node = len(outline) + 2
        outline += [(1, f"a.{mark}", ""), (node, "", text)]
        elements.append(element(text, "link", label=text, href=address[0] if address else None, node=node))
    return page_of(outline, elements)


def rows(*teas):
    outline, elements = [], []
    for tea in teas:
        row = len(outline) + 2
        outline += [(1, "li", ""), (row, "b", ""), (row + 1, "", tea), (row, "button.act", "")]
        elements.append(element(f"Order ({tea})", label="Order", node=row + 3))
    return page_of(outline, elements)


END = page_of([], [], "http://shop.test/thanks")


def restated(moves, at):
    routine = compile_routine("Order Ceylon today", moves, END)
    history = [Step([each.call], [""], None, each.before.observation) for each in moves[:at]]
    context = Context("", history, moves[at].before.observation, None)
    state = Restater(routine, [routine.sentence], routine.examples, context, [moves[at].call])
    tasks = (state.restate(Random(seed)) for seed in range(40))
    return {
        (task.removeprefix("Order ").removesuffix(" today").strip('"'), calls[-1].model_dump_json())
        for task, calls in tasks
    }


def pairs(calls):
    return {(name, call.model_dump_json()) for name, call in calls.items()}


def test_the_turn_that_picks_a_link_or_a_row_picks_whichever_the_task_names():
    by_link = restated([Move(Click(target="Ceylon"), links(*TEAS), END)], 0)
    assert by_link == pairs({each: Click(target=each) for each in TEAS})
    by_row = restated([Move(Click(target="Order (Ceylon)"), rows(*TEAS), END)], 0)
    assert by_row == pairs({each: Click(target=f"Order ({each})") for each in TEAS})


def test_a_search_takes_any_name_and_what_it_found_is_then_not_exchanged():
    moves = [Move(SEARCH, links(*TEAS), links(*TEAS[:2])), Move(Click(target="Ceylon"), links(*TEAS[:2]), END)]
    searched = restated(moves, 0)
    assert len(searched) > 20 and searched == pairs({name: Write(target="Find", message=name) for name, _ in searched})
    assert restated(moves, 1) == pairs({"Ceylon": Click(target="Ceylon")})


def test_a_turn_before_the_row_is_in_sight_stays_the_same_under_any_name():
    start, on = links(more=[("All teas", "menu")]), Click(target="All teas")
    before = restated([Move(on, start, links(*TEAS)), Move(Click(target="Ceylon"), links(*TEAS), END)], 0)
    assert len(before) > 20 and {call for _, call in before} == {on.model_dump_json()}


def test_a_step_that_also_types_what_the_routine_has_read_keeps_its_row():
    page, call = links(*TEAS), Write(target="Find", message="Ceylon 4471")
    routine = compile_routine(
        "Order Ceylon today", [Move(SEARCH, page, page), Move(Click(target="Ceylon"), page, END)], END
    )
    typing = Write(target="Find", message=routine.steps[0].call.message + " {code}")
    routine.steps[0] = routine.steps[0].model_copy(update={"call": typing})
    state = Restater(routine, [routine.sentence], routine.examples, Context("", [], page.observation, None), [call])
    assert state.restate(Random(0))[1] == [call]


def test_an_action_that_stands_among_the_records_is_not_offered_as_one():
    page = links(*TEAS, more=[("Clear all", "clear")])
    routine = compile_routine("Order Ceylon today", [Move(Click(target="Ceylon"), page, END)], END)
    assert offered_for(routine.parameters[0].name, routine.steps[0], routine.examples, page) == TEAS
