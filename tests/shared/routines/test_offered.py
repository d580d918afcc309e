"""The other values that a page offers for a routine."""

from backseat_shared.protocol.calls import Click
from backseat_shared.routines.compile import compile_routine
from backseat_shared.routines.moves import Move
from backseat_shared.routines.offered import offered_for
from backseat_shared.routines.page import Page
from page_states import element, observation

TEAS = ["Assam", "Ceylon", "Sencha", "Oolong"]


def test_an_action_that_stands_among_the_records_is_not_offered_as_one():
    entries = [(each, "a.tea.entry", f"http://shop.test/tea/{at}") for at, each in enumerate(TEAS)]
    outline, links = [(-1, "body", ""), (0, "ul", "")], []
    for text, selector, href in [*entries, ("Clear all", "a.clear", None)]:
        links.append(element(text, "link", label=text, href=href, node=len(outline)))
        outline += [(1, selector, ""), (len(outline), "", text)]
    page, end = Page(observation(*links, outline=outline)), Page(observation(url="http://shop.test/thanks"))
    routine = compile_routine("Order Ceylon today", [Move(Click(target="Ceylon"), page, end)], end)
    assert offered_for(routine.parameters[0].name, routine.steps[0], routine.examples, page) == TEAS


def test_a_card_offers_the_cell_that_named_it_and_not_its_other_lines():
    def cards(title):
        outline, boxes = [(-1, "body", "")], []

        def add(parent, selector, text=""):
            outline.append((parent, selector, ""))
            outline.extend([(len(outline) - 1, "", text)] if text else [])
            return len(outline) - 1 - bool(text)

        for at, tea in enumerate(TEAS):
            add(card := add(0, "div.card"), title, tea)
            add(foot := add(card, "div.foot"), "div.batch", f"Batch {at}7")
            add(foot, "div.stock", "In stock")
            boxes.append(element(f"Pick ({tea})", "checkbox", label="Pick", node=add(foot, "input.pick")))
        return Page(observation(*boxes, outline=outline))

    page = cards("div.title")
    routine = compile_routine("Pick Ceylon today", [Move(Click(target="Pick (Ceylon)"), page, page)], page)
    asked = routine.parameters[0].name, routine.steps[0], routine.examples
    assert offered_for(*asked, page) == TEAS
    assert {*TEAS} <= {*offered_for(*asked, cards("div.renamed"))}
