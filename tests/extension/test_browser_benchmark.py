"""The browser benchmark's own scoring. browser-use is not installed for the tests, and nothing here is timed."""

from dataclasses import replace
from random import Random

import pytest

from scripts.benchmarks.browser.figures import Pair, figures_of
from scripts.benchmarks.browser.ours import Backseat
from scripts.benchmarks.browser.pages import CLICKS_PER_PAGE, KINDS, Needed, clicks_on
from scripts.benchmarks.browser.site import slow_site
from scripts.benchmarks.browser.visit import Sight, Visit, count_found, visit


@pytest.fixture
def site():
    with slow_site() as site:
        yield site


def test_an_element_listed_twice_does_not_make_up_for_one_that_is_missing():
    elements = {"1": ["STREET:"], "2": ["", "Street"], "3": ["Details (INV-1)"], "4": ["Edit (Postcode)"]}
    needed = [Needed(label) for label in ("Street", "Postcode", "Details", "Details")]
    assert count_found(Sight(elements, "", True, 0), needed) == 2


def test_only_the_clicks_that_both_tools_made_are_timed():
    ours, theirs = Visit(9, 7, {"a": 0.3, "b": 0.5}), Visit(9, 9, {"a": 0.5, "b": 0.5, "c": 9})
    figures = {figure.name: figure for figure in figures_of([Pair("form", ours, theirs)])}
    ratio = figures["all pages: ratio of the medians"]
    assert (ratio.value, ratio.holds) == (0.8, False)
    assert figures["all pages: needed elements found of 9, Backseat"].holds is False


async def test_a_click_counts_only_if_the_page_noted_it(rig, site):
    page, tool = KINDS["fetched update"](Random(0), site.other_origin), Backseat(rig.browser, site.origin)
    clicks = clicks_on(page, Random(0))
    whole = await visit(tool, site, page, clicks)
    assert (whole.found, whole.landed, whole.settled) == (whole.needed, CLICKS_PER_PAGE, CLICKS_PER_PAGE)

    one_dead_button = replace(page, body=page.body.replace(f"load(`{clicks[0].key}`)", ""))
    broken = await visit(tool, site, one_dead_button, clicks[:2])
    assert (len(broken.seconds), broken.landed, broken.settled) == (2, 1, 1)


@pytest.mark.parametrize("kind", ["long table", "shop grid", "listeners only"])
async def test_the_last_needed_element_of_a_long_page_is_on_its_first_screen(rig, site, kind):
    page = KINDS[kind](Random(0), site.other_origin)
    site.serve(page)
    await rig.browser.open(site.origin)
    labels = [each.label for each in page.needed]
    box = await rig.page.get_by_text(labels[-1], exact=True).nth(labels.count(labels[-1]) - 1).bounding_box()
    assert box["y"] + box["height"] <= rig.page.viewport_size["height"]
