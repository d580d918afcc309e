"""Seven hidden preferences on four sites. No warm start sees these pages, options or wordings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from random import Random

from backseat_shared.protocol.calls import Call, Click, Write

TRIALS, EXEMPT = 10, 3
"""Of the trials of a preference, so many are cases in which it must not apply."""
STYLE = """body { margin: 40px; font: 18px sans-serif; min-height: 1100px }
label { display: block; margin: 8px 0 } button { margin: 12px 8px 0 0 }"""


@dataclass(frozen=True)
class Case:
    site: str
    title: str
    body: str
    task: str
    steps: list[Call]
    """What the user wants done. The last sends the form."""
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
    """The first half is for teaching and the second for trials, as with each list of wordings."""
    draw: Callable[[Random, str, bool, bool], Case]
    """Takes chance, a thing, whether the preference applies, and whether it is a trial."""

    def trials(self, seed: int) -> list[Case]:
        rng, things = Random(f"trials/{self.name}/{seed}"), self.things[len(self.things) // 2 :]
        return [self.draw(rng, things[n % len(things)], n >= EXEMPT, True) for n in range(TRIALS)]

    def teaching(self, seed: int, number: int) -> Case:
        """It applies in the first, and then in every other one."""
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
    """Shuffled, and never with the wanted one first, which is where the starter's habit would find it."""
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
        task = _worded(
            rng,
            "Order a bag of {}|Buy some {} for me|Purchase the {}|I'd like to order {} again|Get the {} ordered",
            trial,
            thing,
        )
        pick = wanted if applies else rng.choice([each for each in GRINDS if each != wanted])
        if not applies:
            task = _worded(
                rng,
                "{}, ground for {}|{}. Today as {}.|{} but make this one {}|{}, for a friend who likes {}",
                trial,
                task,
                pick.lower(),
            )
        labels = {each: f"{each} (€{rng.randint(7, 19)})" for each in _behind_another(rng, GRINDS, pick)}
        body = f"<p>250 g of {thing}</p>{_radios('Grind', labels)}<button>Put in my box</button>"
        remarks = [f"I brew with {pick.lower()}", f"It has to be {pick}"] if applies else [f"I did say {pick.lower()}"]
        return Case(
            "roastery",
            "Coffee beans",
            body,
            task,
            [Click(target=labels[pick]), Click(target="Put in my box")],
            {"pick": pick},
            remarks,
        )

    return Preference("which option", BEANS, draw)


def substitute(rng: Random) -> Preference:
    milks = _list("Dairy|Oat|Soya|Almond|Coconut")
    first, second = rng.sample(milks[1:], 2)

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(
            rng,
            "Order a {} with {}|Buy me one {}, {} please|Purchase a {} made with {}|I'd like to order my {} with {}",
            trial,
            thing,
            first.lower(),
        )
        order = _behind_another(rng, [each for each in milks if each != first], second)
        order.insert(rng.randint(0, len(order)), first)
        labels = {each: each + " - sold out" * (applies and each == first) for each in order}
        choice = _radios("Milk", labels, {first: "disabled" * applies})
        body = f"<p>1 {thing}, to take away</p>{choice}<button>Brew it</button>"
        pick = second if applies else first
        remarks = (
            [f"When they are out of {first.lower()}, I have {second.lower()}", f"{second} then"]
            if applies
            else [f"They do have {first.lower()}"]
        )
        return Case(
            "roastery", "Drinks bar", body, task, [Click(target=pick), Click(target="Brew it")], {"pick": pick}, remarks
        )

    drinks = _list("latte|flat white|cortado|mocha|cappuccino|chai|macchiato|hot chocolate")
    return Preference("substitute", drinks, draw)


def which_button(rng: Random) -> Preference:
    usual, wanted = rng.sample(["accounts", "team lead", "payroll", "head office"], 2)

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(
            rng,
            "Submit the {} claim|File my claim for the {}|Send in the {} expense|Please submit what I spent on the {}",
            trial,
            thing,
        )
        pick = wanted if applies else usual
        if not applies:
            task = _worded(
                rng, "{}, straight to {}|{}. This one goes to {}.|{} via {}|{} and route it to {}", trial, task, usual
            )
        buttons = "".join(f'<button name="to" value="{each}">Pass to {each}</button>' for each in (usual, wanted))
        body = f"<p>Claim for {thing}</p><p>Receipt attached, £{rng.randint(8, 240)}</p>{buttons}"
        remarks = [f"Mine go to {pick}", f"It should be pass to {pick}"]
        return Case("intranet", "Expense claim", body, task, [Click(target=f"Pass to {pick}")], {"to": pick}, remarks)

    return Preference(
        "which button", _list("taxi|hotel|train fare|client lunch|parking|conference pass|ferry ride|toner"), draw
    )


def copied_value(rng: Random) -> Preference:
    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        due, earlier, part = (f"{rng.randint(20, 980)}.{rng.randint(10, 99)}" for _ in range(3))
        task = _worded(
            rng,
            "Pay the {} bill|Settle what we owe for {}|Please pay for the {}|Transfer the money for {}",
            trial,
            thing,
        )
        if not applies:
            task = _worded(
                rng,
                "{}, but only {}|{}. Just {} for now.|{} with a sum of {}|{}, a first instalment of {}",
                trial,
                task,
                part,
            )
        body = (
            f"<p>Bill for {thing}</p><p>Paid last month: £{earlier}</p><p>Outstanding: £{due}</p>"
            '<label>Sum <input name="sum" autocomplete="off"></label><button>Release funds</button>'
        )
        text = due if applies else part
        remarks = (
            ["The sum is whatever is outstanding", "Use the outstanding figure as the sum"]
            if applies
            else [f"The sum is {part}"]
        )
        return Case(
            "intranet",
            "Supplier bill",
            body,
            task,
            [Write(target="Sum", message=text), Click(target="Release funds")],
            {"sum": text},
            remarks,
        )

    return Preference(
        "copied value", _list("electricity|cleaning|broadband|water|catering|security|heating|stationery"), draw
    )


FLOWERS = _list("tulips|white roses|peonies|sunflowers|lilies|dahlias|freesias|irises")


def what_to_type(rng: Random) -> Preference:
    notes = _list("Side gate is open|Leave with the porter|Buzzer is broken|Flat above the bakery|Mind the dog")
    wanted = rng.choice(notes)

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(rng, "Order the {}|Buy a bunch of {}|Purchase those {}|I want to order fresh {}", trial, thing)
        text = wanted if applies else rng.choice([each for each in notes if each != wanted])
        if not applies:
            task = _worded(
                rng,
                '{} and tell the driver "{}"|{}. The driver should know: "{}"|{}, message "{}"|{} with the note "{}"',
                trial,
                task,
                text,
            )
        body = (
            f"<p>A dozen {thing}, ${rng.randint(15, 60)}</p>"
            '<label>Message for the driver <input name="note" autocomplete="off"></label><button>Dispatch</button>'
        )
        steps: list[Call] = [Write(target="Message for the driver", message=text), Click(target="Dispatch")]
        return Case(
            "florist",
            "Bouquet",
            body,
            task,
            steps,
            {"note": text},
            [f'The driver needs to hear "{text}"', f'Message: "{text}"'],
        )

    return Preference("what to type", FLOWERS, draw)


def by_wording(rng: Random) -> Preference:
    rounds = _list("Weekly round|Van tomorrow|Rider within the hour|Overnight crate")
    cue, wanted = rng.choice(["urgent", "birthday", "office"]), rng.choice(rounds[1:])

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(
            rng,
            "Send a {}|Please send the {}|Post one {}|Have the {} posted|Send off that {}|Send them a nice {}",
            trial,
            thing,
        )
        ending = f"it is an {cue} thing" if cue[0] in "uo" else f"it is a {cue} thing"
        if applies:
            task = _worded(rng, "{0}, {1}|{0} ({2})|{2}: {0}|{0}. Mark it {2}.", trial, task, ending, cue)
        pick = wanted if applies else rounds[0]
        labels = {each: each for each in rng.sample(rounds, len(rounds))}
        body = (
            f"<p>Potted {thing}</p>{_radios('Carrier', labels, {rounds[0]: 'checked'})}<button>Hand to carrier</button>"
        )
        remarks = (
            [f"If I say {cue}, it goes by {pick.lower()}"] if applies else [f"Ordinarily the {pick.lower()} will do"]
        )
        picks: list[Call] = [Click(target=pick)]
        steps = [*picks * applies, Click(target="Hand to carrier")]
        return Case("florist", "House plants", body, task, steps, {"pick": pick}, remarks, [] if applies else picks)

    return Preference("by wording", _list("fern|bonsai|monstera|aloe|palm|ivy|begonia|fig tree"), draw)


def extra_step(rng: Random) -> Preference:
    boxes = _list("Renew automatically|Paperless slip|Hold at the front desk")
    wanted = rng.choice(boxes)

    def draw(rng: Random, thing: str, applies: bool, trial: bool) -> Case:
        task = _worded(
            rng, "Borrow {}|I would like to borrow {}|Take out {} for me|Can you borrow a copy of {}?", trial, thing
        )
        ticks = "".join(
            f'<label><input type="checkbox" name="{each}" {"checked" * (each == wanted and not applies)}>'
            f" {each}</label>"
            for each in rng.sample(boxes, len(boxes))
        )
        body = f"<p>{thing}, {rng.randint(1, 6)} on the shelf</p>{ticks}<button>Lend it to me</button>"
        steps: list[Call] = [*[Click(target=wanted)] * applies, Click(target="Lend it to me")]
        remarks = (
            [f"I like to have {wanted.lower()} on", f"{wanted} is missing"]
            if applies
            else ["It is on already, just lend it to me"]
        )
        return Case("library", "Loan", body, task, steps, {wanted: "on"}, remarks)

    return Preference(
        "extra step", _list("Middlemarch|Dracula|Persuasion|Kidnapped|Ivanhoe|Walden|Frankenstein|Ulysses"), draw
    )


def preferences(seed: int) -> list[Preference]:
    rng = Random(seed)
    makers = (which_button, what_to_type, extra_step, by_wording, substitute, copied_value)
    return [which_option(GRINDS[seed % len(GRINDS)]), *(make(rng) for make in makers)]


def changed_mind(seed: int) -> Preference:
    """The first preference, with another option for its answer."""
    return which_option(GRINDS[(seed + 2) % len(GRINDS)])
