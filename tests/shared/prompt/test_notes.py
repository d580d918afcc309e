"""What was read earlier stays in the prompt. Tokens are counted by the real tokenizer."""

from random import Random

import pytest

from backseat_shared.model.encode import encode
from backseat_shared.prompt.context import Context, Step
from backseat_shared.prompt.page_text.shortlist import steps_to_note
from backseat_shared.protocol.calls import Click, Read, Scroll, Write
from backseat_shared.protocol.observation import Dialog
from backseat_shared.text.terms import terms_of
from support import WORDS, element, jpeg, observation


def prose(rng, sentences=1):
    return " ".join(f"The {' '.join(rng.sample(WORDS, 9))}." for _ in range(sentences))


def wordy(number, *lines, elements=(), **fields):
    """Boilerplate and prose, with figures of its own and with lines that echo the tasks below."""
    rng = Random(number)
    noise = [
        *(prose(rng, rng.randint(1, 4)) for _ in range(12)),
        f"Step {number} of 11: press Next to go on to the last page.",
        f"A voucher code cannot be used for the {rng.choice(WORDS)} or the {rng.choice(WORDS)}.",
        f"{rng.choice(WORDS).title()} tour: ${rng.randint(10, 99)}.00",
        f"Item SKU{rng.randint(10000, 99999)} was added on 2026-03-{rng.randint(10, 28)}.",
    ]
    rng.shuffle(noise)
    text = "\n".join(["Acme Travel", "Sign in", *noise[:8], *lines, *noise[8:], "Next", "Help line 555-0100"])
    fields = {"url": f"http://acme.test/{number}", "title": f"Part {number}", "text": text, **fields}
    links = [element(f"{word} offers", "link") for word in WORDS]
    return observation(*links, *elements, element("Next"), **fields)


def onward(page):
    return Step([Click(target="Next")], ['clicked button "Next"; page changed'], observation=page)


def ten_pages_later(model, task, *first_steps, budget=512, last=None):
    history = [*first_steps, *(onward(wordy(number)) for number in range(2, 11))]
    encoded = encode(model, Context(task, history, last or wordy(11), jpeg()), budget)
    assert len(encoded.token_ids) <= budget
    return encoded.prompt.text


ROWS = [(word.title(), f"Room {n + 11}", f"${n * 37 + 120}") for n, word in enumerate(WORDS[:12])]
FACTS = {
    "sentence": ("Enter the voucher code on the last page", ["Your voucher code is KX-4471."], "KX-4471"),
    "under": ("Enter the voucher code on the last page", ["Voucher code", "blueberry"], "Voucher code | blueberry"),
    "plain word": ("Type the secret word at the end", ["Today the secret word is marmalade."], "marmalade"),
    "above": ("Report the count of open tickets", ["1,284", "Open tickets"], "1,284 | Open tickets"),
    "next sentence": (
        "Use my locker combination",
        ["We have set your locker up for you.", "It is 19 44 07."],
        "19 44 07",
    ),
    "row": ("Pay the price of the forest room", [cell for row in ROWS for cell in row], "Forest | Room 19 | $416"),
    "row on a line": ("Pay the price of the forest room", [" | ".join(row) for row in ROWS], "Forest | Room 19 | $416"),
    "column": ("Enter the tracking number", ["Sent", "Tracking", "Carrier", "3 May", "1Z84E7", "Swift"], "1Z84E7"),
    "inflection": ("Say when the parcel is delivered", ["Delivery", "14 March"], "Delivery | 14 March"),
    "name": ("Write to whoever hosts us", ["Your host", "Marta Okafor"], "Marta Okafor"),
    "paragraph": ("Enter the door PIN", [f"{prose(Random(0), 9)} The PIN is 7731. {prose(Random(1), 9)}"], "7731"),
    "run-on": ("Enter the door PIN", [f"{' '.join(WORDS * 4)} door PIN 7731 {' '.join(WORDS * 4)}"], "7731"),
    "Chinese": ("在最后一页输入订单号", ["感谢您的购买。", "订单号", "88213094"], "订单号 | 88213094"),
    "Russian": ("Введи номер заказа", ["Ваш заказ", "55-1209"], "55-1209"),
    "German": ("Gib die Nummer der Bestellung ein", ["Bestellnummer", "40917733"], "40917733"),
    "reworded": ("Get me the discount at the end", ["Promo: ZEBRA-7Q2"], "ZEBRA-7Q2"),
    "reworded name": ("Say who looks after my case", ["Assigned agent: Kofi Haddad"], "Kofi Haddad"),
}


@pytest.mark.parametrize("budget", [512, 8192])
@pytest.mark.parametrize("kind", FACTS)
def test_a_fact_from_the_first_page_is_there_ten_pages_later(model, kind, budget):
    task, lines, fact = FACTS[kind]
    assert fact in ten_pages_later(model, task, onward(wordy(1, *lines)), budget=budget)


def test_a_note_says_where_it_was_read_and_boilerplate_is_not_noted(model):
    text = ten_pages_later(model, "Enter the voucher", onward(wordy(1, "Voucher: KX-4471")), budget=8192)
    notes = [line for line in text.split("\n") if line.startswith("Seen on")]
    assert notes[0].startswith("Seen on Part 1: ") and "KX-4471" in notes[0]
    assert not any("Help line" in line for line in notes)


def test_an_empty_field_says_what_to_remember(model):
    first = onward(wordy(1, "Favourite colour", "teal"))
    asking = wordy(11, elements=[element("Your favourite colour", "textbox", states=["editable"], value="")])
    assert "teal" in ten_pages_later(model, "Finish the form", first, last=asking)


@pytest.mark.parametrize(
    "step",
    [
        onward(wordy(1, elements=[element("Member id", "textbox", value="M-20417")])),
        onward(wordy(1, dialog=Dialog(kind="alert", message="Your member id is M-20417"))),
        onward(wordy(1, title="Member M-20417 - the overview of your whole account with Acme Travel")),
        Step([Read()], [f"read: {prose(Random(0), 40)}\nMember id\nM-20417"], observation=wordy(1)),
        Step([Click(target="Join")], ['clicked; a message came and went: "Member id M-20417"'], observation=wordy(1)),
    ],
    ids=["field", "dialog", "title", "read", "feedback"],
)
def test_facts_outside_the_visible_text_are_kept_too(model, step):
    assert "M-20417" in ten_pages_later(model, "Enter my member id", step)


def test_text_scrolled_past_is_kept(model):
    same = {"url": "http://acme.test/long", "title": "Long"}
    views = [wordy(number, *["Gate", "B42"] * (number == 1), **same) for number in range(11)]
    history = [Step([Scroll()], ["scrolled down"], observation=view) for view in views[:-1]]
    text = encode(model, Context("Tell me the gate", history, views[-1], jpeg()), 512).prompt.text
    assert any(line.startswith("Seen on this page:") and "Gate | B42" in line for line in text.split("\n"))


def test_a_message_that_came_and_went_is_told_with_its_step(model):
    plain, saved = observation(text="Draft"), observation(text="Draft\nSaved as number 9921")
    history = [Step([Click(target="Save")], ["clicked"], None, plain), Step([Click(target="X")], ["ok"], None, saved)]
    text = encode(model, Context("Save it", history, plain, None), 512).prompt.text
    assert 'click("Save") -> clicked; then it showed "Saved as number 9921"' in text


def test_filling_in_one_page_adds_no_line(model):
    def form(value, *more):
        return observation(element("City", "textbox", value=value), text="\n".join(["Form", *more, "Step 1"]))

    calls, feedback = [Write(target="City", message="Oslo")], ["typed"]
    texts = [
        encode(model, Context("Go to Oslo", [Step(calls, feedback, None, seen)], form("Oslo", "Ok"), None), 512)
        for seen in (None, form("Rome"))
    ]
    assert texts[0].prompt.text == texts[1].prompt.text


def test_what_read_gave_gets_most_of_the_budget_and_says_what_is_left_out(model):
    rng = Random(0)
    lines = [prose(rng) for _ in range(250)]
    lines[100:100] = ["Warranty", "30 months"]
    lines[200:200] = ["The warranty does not cover water."]
    context = Context("How long is the warranty?", [Step([Read()], ["read: " + "\n".join(lines)])], wordy(1), jpeg())
    small, large = (encode(model, context, budget).prompt.text for budget in (512, 8192))
    (read,) = (line for line in small.split("\n") if line.startswith("Read: "))
    assert read.index("Warranty | 30 months") < read.index("does not cover water")
    assert read.endswith("of 253 passages left out)") and len(read) > len(small) / 2
    assert f"Read: {' | '.join(lines)}\n" in large


def test_on_a_crowded_page_a_message_that_has_just_appeared_is_shown(model):
    history = [Step([Click(target="Send")], ["clicked"], observation=wordy(1))]
    text = encode(model, Context("Send it", history, wordy(1, "Something went wrong."), jpeg()), 256).prompt.text
    assert "Something went wrong." in text


def test_a_long_episode_is_noted_from_a_bounded_number_of_steps_with_the_unusual_ones_among_them():
    def step(text):
        return Step([Click(target="Next")], ["clicked"], None, observation(text=text))

    history = [step(f"Order {number} is paid") for number in range(300)]
    history[120], history[200] = step("The batch is ready"), step("Reference QX-4471")
    noted = steps_to_note(history, terms_of("Check each order, then release the batch"))
    assert len(noted) == 30
    assert {0, 120, 200, 299} <= {index for index, each in enumerate(history) if any(each is n for n in noted)}
