"""Draws the values that fill the wordings' slots. The lists are model-written."""

from collections.abc import Callable
from random import Random

from faker import Faker


def _split(text: str) -> list[str]:
    return [each.strip() for each in text.replace("\n", "|").split("|") if each.strip()]


_TITLES = _split("""
    Login fails on Safari | Crash when saving a draft | Update the README | Add dark mode | Notes from the retreat
    Fix typo in footer | How to brew cold coffee | Plans for next year | Search is slow | Printer out of toner
    Welcome to the team | Your order has shipped | Lunch on Friday? | Re: budget for Q3 | A guide to sourdough
    Export to CSV drops the last row | Cannot reset my password | Call the plumber | Buy milk and eggs | The Long Walk
    Move to the new office | What we learned in 2024 | Broken link on the home page | Remove unused imports
    Ten tips for remote work | Weekly sync with design | Invoice for March | Pride and Prejudice | Water the plants
    Timeout in the payment step | Why the build is red | Minutes of the board meeting | Open day at the library
    Send the contract to legal | Images don't load | Review of the year | Trip to Lisbon | Don't forget the keys
    Support for right-to-left text | Close of business report | New page layout | Wrong total with two coupons
    An introduction to bees | Fehler beim Speichern | Réunion de rentrée | Ideas para el verano | Urlaub im Mai
    Delete button does nothing | Parking rules, updated | Getting started | Upgrade to version 2.1 | Tea with Anna
""")
_TEXTS = _split("""
    thanks, this works for me | I can reproduce this on Linux | please send the logs | looks good to me | see you there
    we will be closed on Monday | the meeting has moved to room 4 | fixed in the latest release | bring your own mug
    this is a duplicate of an older report | call back after lunch | the key is under the mat | not a bug | on it
    remember to lock the door at night | backups run every night at two | ask Maria for the details | well done, all
    prices go up in January | it's ready for review | we are looking into it | sorry for the delay | any news on this
    the parcel arrived with a dent in it | add salt and stir for ten minutes | do not feed the ducks | works as intended
    visitors must sign in at the front desk | I'll take a look tomorrow | fresh bread from our own oven | me too
    the wifi password is on the fridge | needs more tests before we merge | all staff are invited to the picnic
    wir melden uns morgen | merci pour votre retour | nos vemos el lunes | coffee is free on Fridays | happy birthday
    open the window and turn off the heating | a short history of the town and its harbour | waiting for the customer
    tools for working with maps | this page is out of date | check the cable first, then restart | no longer needed
""")
_PHRASES = _split("""
    spam | out of date | wrong size | duplicate entry | damaged in transit | consulting work | taxi to the airport
    typo | vandalism | printer paper | team lunch | take out the bins | no longer relevant | created by mistake
    room 12 | the old logo | every Tuesday | ten euros | on hold | front desk | pay the rent | too many errors | test
""")
_FOOD = _split("""
    a pizza | two teas | an espresso | a large salad | some chips | a bottle of water | a cheese sandwich | a burger
    three bagels | a hot chocolate | an orange juice | a bowl of soup | sushi | a latte with oat milk | a muffin
""")
_ADJECTIVES = _split("""
    amber|quiet|annual|blue|rapid|northern|spare|golden|weekly|silent|old|new|open|public|final|brisk|hollow|mossy|crisp
    shared|urgent|winter|spring|little|broken|missing|slow|lunar|rustic|velvet|copper|main|daily|first|gentle|wild|green
""")
_NOUNS = _split("""
    falcon|harbor|budget|garden|kettle|roadmap|lantern|meadow|report|otter|canyon|ledger|policy|notes|plan|recipes|maple
    onboarding|checklist|archive|review|release|travel|music|design|python|backend|docs|finance|reading|work|compass|list
    bridge|orchard|pebble|walnut|schedule|handbook|survey|workshop|launch|printer|invoice|guide|river|engine|tulip|page
""")

_FAKERS = [Faker(locale) for locale in ("en_US", "en_US", "en_GB", "de_DE", "fr_FR", "es_ES")]
_ENGLISH = _FAKERS[0]


def _words(random: Random, least: int, most: int) -> str:
    return " ".join(_ENGLISH.words(random.randint(least, most)))


def _pair(random: Random) -> str:
    return f"{random.choice(_ADJECTIVES)} {random.choice(_NOUNS)}"


def _token(random: Random) -> str:
    return "".join(random.choices("abcdefghkmnpqrstvwxz0123456789", k=random.randint(3, 6)))


Style = Callable[[Random, Faker], str]

_NAME: list[Style] = [
    lambda r, f: _pair(r),
    lambda r, f: _pair(r).title(),
    lambda r, f: _pair(r).capitalize(),
    lambda r, f: r.choice(_NOUNS).title(),
    lambda r, f: f"{_pair(r)} {r.choice(_NOUNS)}".capitalize(),
    lambda r, f: f"{_pair(r).title()} {r.randint(1, 10 ** r.randint(1, 4))}",
    lambda r, f: f"{r.choice(_NOUNS).title()} {r.choice(_NOUNS)} {_token(r)}",
    lambda r, f: _pair(r).title().replace(" ", ""),
    lambda r, f: _words(r, 1, 3).title(),
    lambda r, f: _words(r, 1, 3),
    lambda r, f: r.choice(_TITLES),
]
_SLUG: list[Style] = [
    lambda r, f: _pair(r).replace(" ", r.choice("-_")),
    lambda r, f: f"{r.choice(_NOUNS)}{r.choice(['', '-'])}{r.randint(1, 999)}",
    lambda r, f: r.choice(_NOUNS),
]
STYLES: dict[str, list[Style]] = {
    "name": _NAME,
    "slug": _SLUG,
    "title": [
        *[lambda r, f: r.choice(_TITLES)] * 4,
        lambda r, f: r.choice(_TITLES).lower(),
        lambda r, f: f"{r.choice(_TITLES).rstrip('?')} {r.choice([_token(r), r.randint(1, 999)])}",
        lambda r, f: f"{_pair(r).capitalize()} {r.choice(['for', 'in', 'of the', 'and', 'with', 'to'])} {_pair(r)}",
        lambda r, f: _ENGLISH.catch_phrase(),
        lambda r, f: _words(r, 2, 6).capitalize(),
        *_NAME[1:7],
    ],
    "text": [
        *[lambda r, f: r.choice(_TEXTS)] * 2,
        *[lambda r, f: (text := r.choice(_TEXTS))[0].upper() + text[1:]] * 2,
        lambda r, f: r.choice(_TEXTS).capitalize() + r.choice("...!"),
        lambda r, f: f"The {_pair(r)} {r.choice(['is in', 'needs', 'goes to', 'comes with'])} the {r.choice(_NOUNS)}",
        lambda r, f: f"{r.choice(_TEXTS).capitalize()} {_token(r)}",
        lambda r, f: _ENGLISH.bs(),
        lambda r, f: _words(r, 3, 9).capitalize() + ".",
        lambda r, f: _words(r, 2, 8),
    ],
    "phrase": [*[lambda r, f: r.choice(_PHRASES)] * 3, lambda r, f: r.choice(_TEXTS), *_NAME[:4]],
    "tag": [lambda r, f: r.choice(_NOUNS), lambda r, f: _words(r, 1, 1), *_SLUG],
    "user": [lambda r, f: f.user_name(), lambda r, f: f.first_name().lower(), lambda r, f: f.first_name(), *_SLUG[:2]],
    "person": [lambda r, f: f"{f.first_name()} {f.last_name()}", lambda r, f: f.first_name(), lambda r, f: f.name()],
    "food": [lambda r, f: r.choice(_FOOD)],
    "first": [lambda r, f: f.first_name()],
    "last": [lambda r, f: f.last_name()],
    "company": [lambda r, f: f.company(), _NAME[1]],
    "city": [lambda r, f: f.city()],
    "email": [lambda r, f: f.email()],
    "phone": [lambda r, f: f.phone_number()],
    "url": [lambda r, f: f.url(), lambda r, f: f"https://example.org/{_SLUG[0](r, f)}", lambda r, f: f.domain_name()],
    "path": [lambda r, f: f"/{_SLUG[0](r, f)}", lambda r, f: f"/{r.choice(_NOUNS)}/{_token(r)}/"],
    "file": [lambda r, f: f.file_name(), lambda r, f: f"{_pair(r)}.pdf", _NAME[2]],
    "code": [
        lambda r, f: str(r.randint(1, 99999)),
        lambda r, f: f.bothify("??-####").upper(),
        lambda r, f: _token(r).upper(),
    ],
    "number": [lambda r, f: str(r.randint(1, 12)), lambda r, f: str(r.randint(1, 900)), lambda r, f: f.numerify("%.#")],
    "money": [lambda r, f: f.numerify("%#.##"), lambda r, f: f.numerify("$%##"), lambda r, f: f.numerify("%##")],
    "year": [lambda r, f: str(r.randint(1900, 2030))],
    "date": [
        lambda r, f: f"{r.randint(2020, 2030)}-{r.randint(1, 12):02}-{r.randint(1, 28):02}",
        lambda r, f: f"{r.randint(1, 28)} {f.month_name()}",
        lambda r, f: f"{f.month_name()} {r.randint(1, 28)}, {r.randint(2020, 2030)}",
        lambda r, f: f.day_of_week(),
    ],
    "time": [lambda r, f: f"{r.randint(0, 23)}:{r.choice(['00', '15', '30'])}", lambda r, f: f"{r.randint(1, 12)} pm"],
    "colour": [lambda r, f: f.hex_color(), lambda r, f: f.safe_color_name()],
}
"""For each sort of value, the ways in which one may look."""

_AWKWARD_NAME: list[Style] = [
    lambda r, f: f"{r.choice(_NOUNS).title()} {r.randint(2, 999)}",
    lambda r, f: f"{r.choice(_NAME)(r, f)} ({r.choice([*_ADJECTIVES, r.randint(1, 2030)])})",
    lambda r, f: f"{_ENGLISH.city()} {r.choice(_NOUNS)}",
    lambda r, f: f"{_ENGLISH.last_name()}'s {_pair(r)}",
    lambda r, f: _ENGLISH.job(),
    lambda r, f: _ENGLISH.company(),
    lambda r, f: _ENGLISH.slug(),
    lambda r, f: _words(r, 1, 2),
]
_AWKWARD_TITLE: list[Style] = [
    lambda r, f: _ENGLISH.catch_phrase(),
    lambda r, f: _ENGLISH.bs().capitalize(),
    lambda r, f: _words(r, 3, 8).capitalize(),
    lambda r, f: (
        f"{_words(r, 1, 1).title()}: {r.choice([f.file_name(), _pair(r)])} ({r.randint(1, 99)}{r.choice('%x')})"
    ),
    lambda r, f: f"{f.first_name()}'s {_words(r, 1, 1)} {r.choice(['in', 'at', 'from', '&'])} {f.city()}",
    lambda r, f: r.choice(STYLES["code"])(r, f),
    lambda r, f: r.choice(_AWKWARD_NAME)(r, f),
    lambda r, f: r.choice(_TITLES),
]
_AWKWARD_TEXT: list[Style] = [
    lambda r, f: _ENGLISH.sentence(r.randint(4, 14)),
    lambda r, f: _ENGLISH.paragraph(2),
    lambda r, f: " ".join(f"{text.capitalize()}." for text in r.sample(_TEXTS, r.randint(1, 2))),
    lambda r, f: f"{r.choice(STYLES['date'])(r, f)}: {r.choice(['ask', 'meet', 'pay'])} {f.name()}",
    lambda r, f: f"{_pair(r).capitalize()} {r.choice(['is', 'costs', 'at'])} {r.choice(STYLES['money'])(r, f)}",
    lambda r, f: r.choice(_AWKWARD_TITLE)(r, f),
]
_AWKWARD_PHRASE: list[Style] = [
    lambda r, f: f.street_address().replace("\n", " "),
    lambda r, f: r.choice(STYLES[r.choice(["person", "money", "date", "email", "phrase"])])(r, f),
    lambda r, f: _ENGLISH.bs(),
]


def _mixed(styles: list[Style]) -> list[Style]:
    """Adds as many styles again that pick anew for each value, so that half the slots have no one look."""
    return [*styles, *[lambda r, f: r.choice(styles)(r, f)] * len(styles)]


AWKWARD_STYLES = STYLES | {
    "name": _mixed([*_AWKWARD_NAME, *_AWKWARD_TITLE[:3]]),
    "title": _mixed(_AWKWARD_TITLE),
    "text": _mixed(_AWKWARD_TEXT),
    "phrase": _mixed(_AWKWARD_PHRASE),
    "tag": _mixed([*STYLES["tag"], _AWKWARD_NAME[2]]),
    "url": [lambda r, f: f.uri(), lambda r, f: f"{f.url()}{_ENGLISH.slug()}?id={r.randint(1, 999)}"],
    "number": _mixed([*STYLES["number"], lambda r, f: f.numerify("%.#.##")]),
}
"""Longer values, with marks and whole sentences in them."""


def draw_value(style: Style, random: Random) -> str:
    Faker.seed(random.random())
    return style(random, random.choice(_FAKERS))
