import re

import pytest

from backseat_shared.model.encode import encode
from backseat_shared.prompt.context import Context, Step, build_prompt
from backseat_shared.protocol.calls import AskUser, Click, GoBack, Write
from support import element, jpeg, observation

ENDINGS = ("a", "o", "ina", "ton", "ric", "ia", "ex", "an", "is", "y")
NAMES = [start + ending for start in ("Al", "Ber", "Cor", "Dan", "El") for ending in ENDINGS]


def click(name, page=None):
    return Step([Click(target=name)], [f'clicked button "{name}"; page changed'], observation=page)


def steps_of(history, budget, page=None):
    built = build_prompt(Context("Do it", history, page or observation(), None), budget, lambda text: len(text) // 4)
    return built.text.split("Steps so far:\n")[1].split("\nPage:")[0].split("\n")


def test_the_history_says_where_each_step_was_made_once_a_page_was_left():
    cart, pay = observation(title="Cart"), observation(title="Pay", url="http://shop.test/pay")
    history = [click("A", cart), click("B", cart), click("C", pay)]
    assert [line.split(" -> ")[0] for line in steps_of(history, 500, pay)] == [
        "On Cart (shop.test/):",
        'click("A")',
        'click("B")',
        "On Pay (shop.test/pay):",
        'click("C")',
    ]


def test_older_steps_become_brief_and_then_a_summary():
    history = [click(f"Open ({name})") for name in NAMES[:30]]
    assert all(" -> " in line for line in steps_of(history, 1000))
    brief = steps_of(history, 250)
    assert (len(brief), brief[0], " -> " in brief[-1]) == (30, 'click("Open (Ala)")', True)
    summary, *rest = steps_of(history, 130)
    folded = 30 - len(rest)
    assert summary == f'({folded} earlier steps: click("Open (*)") x{folded}: {", ".join(NAMES[:folded])})'


@pytest.mark.parametrize("label", ["Edit ({})", "{}", "Open {}"])
def test_in_512_tokens_a_long_list_still_shows_how_many_and_which_were_done(model, label):
    page = observation(*(element(label.format(name)) for name in NAMES), text="\n".join(NAMES))
    history = []
    for name in NAMES[:49]:
        history += [
            click(label.format(name), page),
            click("Approve", page),
            Step([GoBack()], ["went back"], None, page),
        ]
    text = encode(model, Context("Approve every request", history, page, jpeg()), 512).prompt.text
    steps = text.split("Steps so far:\n")[1].split("\nPage:")[0]
    summary, _, recent = steps.partition("\n")
    assert int(re.search(r'click\("Approve"\) x(\d+)', summary)[1]) + recent.count('click("Approve")') == 49
    named = [*dict.fromkeys(word for word in re.findall(r"\w+", steps) if word in NAMES)]
    assert named == NAMES[:49]
    assert f'"{label.format(NAMES[49])}"' in text


def test_numbered_items_fold_into_ranges_and_a_failure_is_not_counted_as_done():
    history = [click(f"Row {number}") for number in range(1, 51)]
    history[19] = Step([Click(target="Row 20")], ["failed: it is covered"])
    summary, *rest = steps_of(history, 70)
    last = 50 - len(rest)
    assert summary == f'({last} earlier steps, 1 without effect: click("Row *") x{last - 1}: 1 to 19, 21 to {last})'


def test_an_old_answer_keeps_its_question():
    asked = [Step([AskUser(question="Which size?")], ["the user answered"]), Step(remark="Large")]
    history = [*asked, *(Step([Write(target="N", message=str(n))], ["typed"]) for n in range(100))]
    assert steps_of(history, 120)[:2] == ['ask_user("Which size?")', "User: Large"]


def test_the_newest_failure_is_shown_however_many_calls_it_dropped():
    step = Step(
        [Click(target=name) for name in NAMES[:16]], ["failed: gone", *["not done: an earlier call failed"] * 15]
    )
    assert steps_of([step], 60) == ['click("Ala") -> failed: gone']
