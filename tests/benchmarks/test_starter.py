"""The data that the pages model is built from, and the judging of its benchmark."""

import math
from random import Random

import pytest

from backseat_shared.prompt.compact import parse_reply
from page_states import element, observation
from scripts.starter import wording
from scripts.starter.calibrating import PRECISION, calibrate
from scripts.starter.cases import read_cases
from scripts.starter.generated.episodes import visit_generated
from scripts.starter.generated.goals import draw_goal
from scripts.starter.generated.site import Site
from scripts.starter.judging import is_right
from scripts.starter.saved_pages import SavedPage
from scripts.starter.validation import Tried

PAGE = observation(
    element("Name", "textbox", states=["editable"], value="", form=0),
    element("City", "textbox", states=["editable"], value="Oslo", form=0),
    element("News", "checkbox", form=0),
    element("Send", form=0),
    element("Reset", form=0),
    element("Help", "link", href="http://shop.test/help"),
    element("Help (2)", "link", href="http://shop.test/help"),
)
WANTED = 'write("Name", "Ann Lee")\nclick("News")\nclick("Send")'


@pytest.mark.parametrize(
    ("made", "wanted", "expected"),
    [
        ('click("News")\nwrite("Name", "Ann Lee.")\nwrite("City", "Oslo")\npress_keys("Enter")', WANTED, True),
        ('write("Name", "Ann")\nclick("News")\nclick("Send")', WANTED, False),
        ('write("Name", "Ann Lee")\nclick("Send")', WANTED, False),
        ('write("Name", "Ann Lee")\nclick("News")\nclick("News")\nclick("Send")', WANTED, False),
        (f'write("City", "Lee")\n{WANTED}', WANTED, False),
        ('write("Name", "Ann Lee")\nclick("News")', WANTED, False),
        ('write("Name", "Ann Lee")\nclick("News")\nclick("Reset")', WANTED, False),
        (f'{WANTED}\nclick("Send")', WANTED, False),
        ('click("Help (2)")', 'click("Help")', True),
        ('hover("Help")', 'click("Help")', False),
        ("done()", 'click("Help")', False),
        ('done("at 9 am")', 'done("9 am")', True),
        ('done("We open at 9 am and close at 5 pm on weekdays")', 'done("9 am")', False),
        ("done()", 'done("9 am")', False),
    ],
)
def test_a_turn_is_right_only_if_it_does_just_what_was_wanted(made, wanted, expected):
    assert is_right(parse_reply(made), parse_reply(wanted), PAGE) == expected


def test_calibration_recovers_an_overconfident_models_real_chances():
    rng, click = Random(0), parse_reply('click("Send")')
    odds = [rng.uniform(-4, 12) for _ in range(2000)]
    tried = [Tried(None, rng.random() < 1 / (1 + math.exp(1 - x / 2)), click, -math.log1p(math.exp(-x))) for x in odds]
    fitted = calibrate(tried)
    assert (fitted.slope, fitted.intercepts["step"]) == (pytest.approx(0.5, abs=0.08), pytest.approx(-1, abs=0.25))
    sure = [each.is_right for each in tried if fitted.confidence(click, each.logprob) >= fitted.threshold]
    assert sum(sure) / len(sure) == pytest.approx(PRECISION, abs=0.005)


def test_a_firms_sites_are_all_in_one_split():
    hosts = ["example.com", "www.example.com", "shop.example.co.uk", "example.de"]
    assert len({SavedPage("", host, []).split for host in hosts}) == 1


def test_every_wording_can_be_filled_and_held_out_subjects_are_never_a_trained_sites():
    rng, held_out = Random(0), {each.id for each in wording.subjects(held_out=True)}
    for subject in [*wording.subjects(), *wording.subjects(held_out=True)]:
        for template in (each for kind in ("fill", "change", "ask") for each in subject.words.get(kind, ())):
            sentence, values = subject.word(template, rng, record="It")
            assert {*values} <= {*subject.fields} and "{" not in sentence
    for site in map(Site, range(20)):
        assert held_out.isdisjoint(each.subject.id for each in site.sections) and draw_goal(site, rng).sentence
    assert len(read_cases(wording.FOLDER.glob("cases_*.jsonl"))) > 1000


async def test_the_expert_fills_in_a_generated_site_through_the_extension():
    visits = await visit_generated([0])
    *_, last = visits
    ((_, stored),) = last.known.site.writes
    assert last.calls[0].name == "done" and last.known.goal.values.items() <= stored.items()
