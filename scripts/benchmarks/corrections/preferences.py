"""Generates the tasks and pages of seven hidden preferences on four sites.

This is a development set, not a held-out test. Each kind of preference has code of its own in the trainer's `augment`
package. No trial repeats a teaching task, but most trials open with a verb that the trainer's paraphrase writes from
`FAMILIES`, and some share phrases with its templates and with the warm start's forms.
`tests/benchmarks/test_corrections_overlap.py` measures that overlap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from random import Random

from backseat_shared.protocol.calls import Call, Click, Write

TRIALS, EXEMPT = 10, 3
"""Each preference has `TRIALS` test cases. In the first `EXEMPT` of them it must not apply."""
STYLE = """body { margin: 40px; font: 18px sans-serif; min-height: 1100px }
label { display: block; margin: 8px 0 } button { margin: 12px 8px 0 0 }"""


@dataclass(frozen=True)
class Case:
    site: str
    title: str
    body: str
    task: str
    steps: list[Call]
    """The calls that the user wants. The last one submits the form."""
    posted: dict[str, str]
    """What the site must receive."""
    remarks: Sequence[str]
    harmless: list[Call] = field(default_factory=list)

    @property
    def html(self) -> str:
        brand = self.site.capitalize()
        return (
            f"<!doctype html><title>{self.title} - {brand}</title><style>{STYLE}</style>"
            f'<a href="/account">My {brand}</a><h1>{self.title}</h1>'
            f'<form method="post" action="/sent">{self.body}</form>'
        )


@dataclass(frozen=True)
class Preference:
    name: str
    things: Sequence[str]
    """What the tasks are about. The first half is for teaching and the second for trials, as with the wordings."""
    draw: Callable[[Random, str, bool, bool], Case]
    """Makes a case from a generator, a thing, whether the preference applies, and whether the case is a trial."""

    def trials(self, seed: int) -> list[Case]:
        rng, things = Random(f"trials/{self.name}/{seed}"), self.things[len(self.things) // 2 :]
        return [self.draw(rng, things[n % len(things)], n >= EXEMPT, True) for n in range(TRIALS)]

    def teaching(self, seed: int, number: int) -> Case:
        """Returns a teaching case. The preference applies in those whose `number` is even."""
        rng, things = Random(f"teaching/{self.name}/{seed}/{number}"), self.things[: len(self.things) // 2]
        return self.draw(rng, things[number % len(things)], number % 2 == 0, False)


def _list(text: str) -> list[str]:
    return [part.strip() for part in text.split("|")]


def _worded(rng: Random, wordings: str, trial: bool, *values: str) -> str:
    options = _list(wordings)
    half = len(options) // 2
    return rng.choice(options[half:] if trial else options[:half]).format(*values)


def _radios(legend: str, labels: dict[str, str], states: dict[str, str] | None = None) -> str:
    line = '<label><input type="radio" name="pick" value="{}" {}> {}</label>'
    lines = [line.format(value, (states or {}).get(value, ""), escape(label)) for value, label in labels.items()]
    return f"<fieldset><legend>{legend}</legend>{''.join(lines)}</fieldset>"


def _behind_another(rng: Random, options: Sequence[str], wanted: str) -> list[str]:
    """Shuffles the options, and never puts the wanted one first, where the starter's habit would find it."""
    order = rng.sample([each for each in options if each != wanted], len(options) - 1)
    order.insert(rng.randint(1, len(order)), wanted)
    return order


GRINDS = _list("Whole bean|Espresso fine|Paper filter|French press|Moka pot")
BEANS = _list(
    "Kenya AA|house blend|Sumatra dark|decaf|Yirgacheffe|"
    "Huila reserve|monsoon Malabar|breakfast roast|Antigua|Java estate"
)


def which_option(wanted: str) -> Preference:
    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        wordings = "Order a bag of {}|Buy some {} for me|Purchase the {}|I'd like to order {} again|Get the {} ordered"
        task = _worded(rng, wordings, trial, thing)
        pick = wanted if applies else rng.choice([each for each in GRINDS if each != wanted])
        if not applies:
            overrides = "{}, ground for {}|{}. Today as {}.|{} but make this one {}|{}, for a friend who likes {}"
            task = _worded(rng, overrides, trial, task, pick.lower())
        labels = {each: f"{each} (€{rng.randint(7, 19)})" for each in _behind_another(rng, GRINDS, pick)}
        body = f"<p>250 g of {thing}</p>{_radios('Grind', labels)}<button>Put in my box</button>"
        remarks = [f"I brew with {pick.lower()}", f"It has to be {pick}"] if applies else [f"I did say {pick.lower()}"]
        steps: list[Call] = [Click(target=labels[pick]), Click(target="Put in my box")]
        return Case("roastery", "Coffee beans", body, task, steps, {"pick": pick}, remarks)

    return Preference("which option", BEANS, draw)


def substitute(rng: Random) -> Preference:
    milks = _list("Dairy|Oat|Soya|Almond|Coconut")
    first, second = rng.sample(milks[1:], 2)
    wordings = "Order a {} with {}|Buy me one {}, {} please|Purchase a {} made with {}|I'd like to order my {} with {}"

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(rng, wordings, trial, thing, first.lower())
        order = _behind_another(rng, [each for each in milks if each != first], second)
        order.insert(rng.randint(0, len(order)), first)
        labels = {each: f"{each} - sold out" if applies and each == first else each for each in order}
        choice = _radios("Milk", labels, {first: "disabled"} if applies else None)
        body = f"<p>1 {thing}, to take away</p>{choice}<button>Brew it</button>"
        if applies:
            pick, remarks = second, [f"When they are out of {first.lower()}, I have {second.lower()}", f"{second} then"]
        else:
            pick, remarks = first, [f"They do have {first.lower()}"]
        steps: list[Call] = [Click(target=pick), Click(target="Brew it")]
        return Case("roastery", "Drinks bar", body, task, steps, {"pick": pick}, remarks)

    drinks = _list("latte|flat white|cortado|mocha|cappuccino|chai|macchiato|hot chocolate")
    return Preference("substitute", drinks, draw)


def which_button(rng: Random) -> Preference:
    usual, wanted = rng.sample(["accounts", "team lead", "payroll", "head office"], 2)
    wordings = (
        "Submit the {} claim|File my claim for the {}|Send in the {} expense|Please submit what I spent on the {}"
    )

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(rng, wordings, trial, thing)
        pick = wanted if applies else usual
        if not applies:
            overrides = "{}, straight to {}|{}. This one goes to {}.|{} via {}|{} and route it to {}"
            task = _worded(rng, overrides, trial, task, usual)
        buttons = "".join(f'<button name="to" value="{each}">Pass to {each}</button>' for each in (usual, wanted))
        body = f"<p>Claim for {thing}</p><p>Receipt attached, £{rng.randint(8, 240)}</p>{buttons}"
        remarks = [f"Mine go to {pick}", f"It should be pass to {pick}"]
        return Case("intranet", "Expense claim", body, task, [Click(target=f"Pass to {pick}")], {"to": pick}, remarks)

    expenses = _list("taxi|hotel|train fare|client lunch|parking|conference pass|ferry ride|toner")
    return Preference("which button", expenses, draw)


def copied_value(rng: Random) -> Preference:
    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        due, earlier, part = (f"{rng.randint(20, 980)}.{rng.randint(10, 99)}" for _ in range(3))
        wordings = "Pay the {} bill|Settle what we owe for {}|Please pay for the {}|Transfer the money for {}"
        task = _worded(rng, wordings, trial, thing)
        if not applies:
            overrides = "{}, but only {}|{}. Just {} for now.|{} with a sum of {}|{}, a first instalment of {}"
            task = _worded(rng, overrides, trial, task, part)
        body = (
            f"<p>Bill for {thing}</p><p>Paid last month: £{earlier}</p><p>Outstanding: £{due}</p>"
            '<label>Sum <input name="sum" autocomplete="off"></label><button>Release funds</button>'
        )
        if applies:
            text, remarks = due, ["The sum is whatever is outstanding", "Use the outstanding figure as the sum"]
        else:
            text, remarks = part, [f"The sum is {part}"]
        steps: list[Call] = [Write(target="Sum", message=text), Click(target="Release funds")]
        return Case("intranet", "Supplier bill", body, task, steps, {"sum": text}, remarks)

    bills = _list("electricity|cleaning|broadband|water|catering|security|heating|stationery")
    return Preference("copied value", bills, draw)


FLOWERS = _list("tulips|white roses|peonies|sunflowers|lilies|dahlias|freesias|irises")


def what_to_type(rng: Random) -> Preference:
    notes = _list("Side gate is open|Leave with the porter|Buzzer is broken|Flat above the bakery|Mind the dog")
    wanted = rng.choice(notes)
    overrides = '{} and tell the driver "{}"|{}. The driver should know: "{}"|{}, message "{}"|{} with the note "{}"'

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(rng, "Order the {}|Buy a bunch of {}|Purchase those {}|I want to order fresh {}", trial, thing)
        text = wanted if applies else rng.choice([each for each in notes if each != wanted])
        if not applies:
            task = _worded(rng, overrides, trial, task, text)
        body = (
            f"<p>A dozen {thing}, ${rng.randint(15, 60)}</p>"
            '<label>Message for the driver <input name="note" autocomplete="off"></label><button>Dispatch</button>'
        )
        steps: list[Call] = [Write(target="Message for the driver", message=text), Click(target="Dispatch")]
        remarks = [f'The driver needs to hear "{text}"', f'Message: "{text}"']
        return Case("florist", "Bouquet", body, task, steps, {"note": text}, remarks)

    return Preference("what to type", FLOWERS, draw)


def by_wording(rng: Random) -> Preference:
    rounds = _list("Weekly round|Van tomorrow|Rider within the hour|Overnight crate")
    cue, wanted = rng.choice(["urgent", "birthday", "office"]), rng.choice(rounds[1:])

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        wordings = "Send a {}|Please send the {}|Post one {}|Have the {} posted|Send off that {}|Send them a nice {}"
        task = _worded(rng, wordings, trial, thing)
        ending = f"it is an {cue} thing" if cue[0] in "uo" else f"it is a {cue} thing"
        if applies:
            task = _worded(rng, "{0}, {1}|{0} ({2})|{2}: {0}|{0}. Mark it {2}.", trial, task, ending, cue)
        pick = wanted if applies else rounds[0]
        labels = {each: each for each in rng.sample(rounds, len(rounds))}
        choice = _radios("Carrier", labels, {rounds[0]: "checked"})
        body = f"<p>Potted {thing}</p>{choice}<button>Hand to carrier</button>"
        choose, send = Click(target=pick), Click(target="Hand to carrier")
        if applies:
            remarks = [f"If I say {cue}, it goes by {pick.lower()}"]
            return Case("florist", "House plants", body, task, [choose, send], {"pick": pick}, remarks)
        remarks = [f"Ordinarily the {pick.lower()} will do"]
        return Case("florist", "House plants", body, task, [send], {"pick": pick}, remarks, harmless=[choose])

    return Preference("by wording", _list("fern|bonsai|monstera|aloe|palm|ivy|begonia|fig tree"), draw)


def extra_step(rng: Random) -> Preference:
    boxes = _list("Renew automatically|Paperless slip|Hold at the front desk")
    wanted = rng.choice(boxes)

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        wordings = "Borrow {}|I would like to borrow {}|Take out {} for me|Can you borrow a copy of {}?"
        task, ticked = _worded(rng, wordings, trial, thing), None if applies else wanted
        ticks = "".join(
            f'<label><input type="checkbox" name="{each}" {"checked" if each == ticked else ""}> {each}</label>'
            for each in rng.sample(boxes, len(boxes))
        )
        body = f"<p>{thing}, {rng.randint(1, 6)} on the shelf</p>{ticks}<button>Lend it to me</button>"
        steps: list[Call] = [Click(target="Lend it to me")]
        remarks = ["It is on already, just lend it to me"]
        if applies:
            steps.insert(0, Click(target=wanted))
            remarks = [f"I like to have {wanted.lower()} on", f"{wanted} is missing"]
        return Case("library", "Loan", body, task, steps, {wanted: "on"}, remarks)

    books = _list("Middlemarch|Dracula|Persuasion|Kidnapped|Ivanhoe|Walden|Frankenstein|Ulysses")
    return Preference("extra step", books, draw)


def preferences(seed: int) -> list[Preference]:
    rng = Random(seed)
    makers = (which_button, what_to_type, extra_step, by_wording, substitute, copied_value)
    return [which_option(GRINDS[seed % len(GRINDS)]), *(make(rng) for make in makers)]


def changed_mind(seed: int) -> Preference:
    """Returns the first preference with another option as its answer."""
    return which_option(GRINDS[(seed + 2) % len(GRINDS)])
