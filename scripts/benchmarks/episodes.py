"""Generated episodes for the context benchmark: wordy pages, and on one of them a fact that the task needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from string import ascii_uppercase

from backseat_shared.prompt.context import Context, Step
from backseat_shared.protocol.calls import Click, Write
from backseat_shared.protocol.observation import Box, Element, Observation


def _words(text: str) -> list[str]:
    return text.split()


BOX, VIEWPORT = Box(x=0, y=0, width=100, height=20), Box(x=0, y=0, width=1280, height=1000)
THINGS = _words("""
    kettle lantern ladder cushion saddle compass basket mirror blanket stove
    helmet easel hammock barrel shovel candle drum kite anchor telescope
""")
QUALITIES = _words("copper folding woven sturdy quiet painted compact antique striped heavy northern handmade")
FIRST_NAMES = _words("Marta Kofi Ingrid Tomas Leila Arjun Noemi Pavel Sofia Hugo Amara Jonas")
LAST_NAMES = ["Okafor", "Lindqvist", "Haddad", "Moreau", "Tanaka", "Novak", "Brennan", "Castillo", "Weber", "Rossi"]
MONTHS = ["January", "March", "April", "June", "August", "October", "November"]
SENTENCES = (
    "Our {quality} {thing} is back in stock and ships with a {other} at no charge.",
    "Customers who liked the {thing} also looked at the {quality} {other}.",
    "The {quality} {thing} now costs ${amount}.",
    "{person} wrote about the {thing} on {date}.",
    "Read how to care for a {quality} {thing}, and why it should never be stored beside the {other}.",
    "More than {number} people have ordered the {thing} this season.",
    "You can find the form for returns on the last page of the catalogue for the {thing}.",
    "Article {code}: {quality} {thing}",
    "A code of conduct applies to every review of the {thing}, whatever its date or price.",
)
HEADER = ("Northwind Supplies", "Free delivery on orders over $50", "Home Catalogue Offers Help")
FOOTER = ("Call us on 0800 555 0199", "© 2026 Northwind Supplies Ltd. All rights reserved.", "Privacy Terms Cookies")


def _code(rng: Random) -> str:
    return f"{''.join(rng.choices(ascii_uppercase, k=2))}-{rng.randint(1000, 9999)}"


def _person(rng: Random) -> str:
    return f"{rng.choice(FIRST_NAMES)} {rng.choice(LAST_NAMES)}"


def _date(rng: Random) -> str:
    return f"{rng.randint(10, 28)} {rng.choice(MONTHS)} {rng.randint(2025, 2028)}"


def _amount(rng: Random) -> str:
    return f"{rng.randint(100, 999)}.{rng.randint(10, 99)}"


def filler(rng: Random, lines: int) -> list[str]:
    """Writes lines of distracting prose, with codes, prices, names and dates, and with words that the tasks use."""

    def sentence() -> str:
        thing, other = rng.sample(THINGS, 2)
        values = {"amount": _amount(rng), "person": _person(rng), "date": _date(rng), "code": _code(rng)}
        words = {"thing": thing, "other": other, "quality": rng.choice(QUALITIES), "number": rng.randint(2, 900)}
        return rng.choice(SENTENCES).format(**values, **words)

    return [" ".join(sentence() for _ in range(rng.choice([1, 1, 2, 3]))) for _ in range(lines)]


@dataclass(frozen=True)
class Fact:
    task: str
    lines: Sequence[str]
    value: str


def _beside(rng: Random) -> Fact:
    code = _code(rng)
    return Fact("Go to the last page and enter the voucher code in the form", [f"Your voucher code is {code}."], code)


def _under(rng: Random) -> Fact:
    person = _person(rng)
    lines = ["Branch", "Harbour Street", "Account manager", person, "Status", "Active"]
    return Fact("Send the form on the last page to our account manager", lines, person)


def _row(rng: Random) -> Fact:
    rows = {f"{rng.choice(QUALITIES).title()} {thing}": f"${_amount(rng)}" for thing in rng.sample(THINGS, 8)}
    cells = [cell for name, price in rows.items() for cell in (name, _code(rng), price)]
    name = rng.choice([*rows])
    return Fact(f"Report the price of the {name.lower()}", ["Product", "Article", "Price", *cells], rows[name])


def _inflected(rng: Random) -> Fact:
    date = _date(rng)
    return Fact("Find out when my membership expires and put it in the form", ["Expiry for members", date], date)


def _japanese(rng: Random) -> Fact:
    number = str(rng.randint(10**6, 10**7))
    lines = ["ご利用ありがとうございます。", f"お客様の予約番号は{number}です。当日は受付でお伝えください。"]
    return Fact("最後のページで予約番号を入力してください", lines, number)


def _reworded(rng: Random) -> Fact:
    code = _code(rng)
    return Fact("Go to the last page and claim my discount", ["Coupon", code], code)


def _lookalike(rng: Random) -> Fact:
    """Makes a fact that only its meaning sets apart from the filler."""
    price = f"${_amount(rng)}"
    return Fact("Report what the thing for boiling water sells for", [f"The copper kettle now costs {price}."], price)


FACTS: dict[str, Callable[[Random], Fact]] = {
    "in a sentence": _beside,
    "under a label": _under,
    "in a table row": _row,
    "in another inflection": _inflected,
    "in Japanese": _japanese,
    "with no shared word": _reworded,
    "with no shared word, among its like": _lookalike,
}


def page(rng: Random, number: int, links: int, fact: Sequence[str] = ()) -> Observation:
    body = filler(rng, 25)
    at = rng.randint(0, len(body))
    title = f"{rng.choice(QUALITIES).title()} {rng.choice(THINGS)}s"
    names = [f"{rng.choice(QUALITIES)} {rng.choice(THINGS)} {each}" for each in range(links)]
    elements = [
        *(Element(name=name, role="link", box=BOX) for name in names),
        Element(name="Note", role="textbox", box=BOX, states=["editable"], value=""),
        Element(name="Next", role="button", box=BOX),
    ]
    text = "\n".join([*HEADER, title, *body[:at], *fact, *body[at:], "Next", *FOOTER])
    return Observation(url=f"https://shop.test/{number}", title=title, viewport=VIEWPORT, elements=elements, text=text)


def walk(rng: Random, fact: Fact, pages: int, fact_on: int = 0, links: int = 30) -> Context:
    """Returns the context at the last of `pages` pages. The fact is on page number `fact_on`."""
    seen = [page(rng, number, links, fact.lines if number == fact_on else ()) for number in range(pages)]
    steps = []
    for number, each in enumerate(seen[:-1], start=1):
        note = rng.choice(THINGS)
        calls = (Write(target="Note", message=note), Click(target="Next"))
        feedback = (f'typed; field holds "{note}"', f'clicked button "Next"; now at /{number}')
        steps.append(Step(calls, feedback, observation=each))
    return Context(fact.task, steps, seen[-1], None)
