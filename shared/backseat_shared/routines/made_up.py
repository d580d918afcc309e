"""Makes up a value that is built like an example."""

import re
import string
from collections.abc import Callable
from datetime import date, timedelta
from random import Random

from faker import Faker

_CANDIDATES = 6
_LOOSE_SHARE, _LONG_SHARE = 0.6, 0.15
_USUAL, _LONG = (1, 10), (10, 24)
"""Numbers of words. With only the usual ones, the model learns to cut a longer value off."""
_IN_PARTS_SHARE = 0.35
_JOINED = ("{}, {}", "{}, {}", "{} {}", "{}. {}", "{} - {}", "{} ({})", "{}: {}", "{}/{}")


def _like_characters(example: str, rng: Random) -> str:
    """Returns a code or a number of the same build. After a colon a digit stays under 6, as in a time."""

    def redraw(found: re.Match[str]) -> str:
        own, at = found[0], found.start()
        if own.isdigit():
            if ":" in example:
                return str(rng.randint(0, 1 if example[at + 2 : at + 3] == ":" else 5))
            return str(rng.randint(own != "0" and not example[:at][-1:].isdigit(), 9))
        return rng.choice(string.ascii_uppercase)

    return re.sub(r"[0-9]|(?<![a-z])[A-Z](?![a-z])", redraw, example)


def _words_like(example: str, fake: Faker, rng: Random) -> str:
    count = len(example.split())
    makers: list[Callable[[], str]] = [fake.word, fake.user_name, fake.last_name, fake.color_name, fake.domain_word]
    if count > 1:
        makers = [fake.catch_phrase, fake.bs, fake.name, fake.job, fake.company, fake.street_name]
        makers += [lambda: fake.sentence(min(count, 30)).rstrip(".")] * 3
    wanted = count * rng.uniform(0.5, 1.5)
    text = min((rng.choice(makers)() for _ in range(_CANDIDATES)), key=lambda each: abs(len(each.split()) - wanted))
    first = text[0].upper() if example[:1].isupper() else text[0].lower()
    return first + text[1:] + (example[-1] if example[-1] in ".!?" else "")


def _faker(rng: Random) -> Faker:
    fake = Faker()
    fake.seed_instance(rng.random())
    return fake


def some_words(count: int, rng: Random) -> str:
    """Returns about so many words, in either letter case."""
    return _words_like(" ".join([rng.choice("aA")] * count), _faker(rng), rng)


def made_up(example: str, is_date: bool, rng: Random) -> str:
    """Returns another text of the example's build: an address, a date, a code or some words."""
    day, fake = date.today() + timedelta(days=rng.randint(1, 300)), _faker(rng)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", example):
        return day.isoformat()
    if is_date:
        return rng.choice([f"{day:%B} {day.day}, {day.year}", f"{day.day} {day:%B %Y}", day.isoformat()])
    if re.fullmatch(r"\S+@\S+\.\w+", example):
        return f"{fake.user_name()}@{fake.domain_word()}.example"
    if re.match(r"https?://\S+$", example):
        return f"https://{fake.domain_word()}.example/{fake.uri_path()}"
    if re.search(r"\d", example) and not re.search(r"[^\W\d_A-Z]{3}", example):
        return _like_characters(example, rng)
    return _words_like(example, fake, rng)


def _in_parts(rng: Random) -> str:
    """Returns words with marks and figures among them, or the model would learn that a value ends at the first."""
    fake, text = _faker(rng), some_words(rng.randint(1, 4), rng)
    figures = [fake.numerify(rng.choice(["%", "%#", "%###", "%.#", "%#:00"])), fake.bothify("??-%#").upper()]
    for _ in range(rng.randint(1, 2)):
        part = rng.choice(figures) if rng.random() < 0.3 else some_words(rng.randint(1, 3), rng)
        text = rng.choice(_JOINED).format(text, part)
    return text


def any_text_like(example: str, rng: Random) -> str:
    """As `made_up`, but words or a code often become words of any number: one example does not tell what may come."""
    is_text = re.search(r"[^\W\d]", example) and not re.search(r"@|://", example)
    if is_text and rng.random() < _LOOSE_SHARE:
        if rng.random() < _IN_PARTS_SHARE:
            return _in_parts(rng)
        return some_words(rng.randint(*(_LONG if rng.random() < _LONG_SHARE else _USUAL)), rng)
    return made_up(example, False, rng)
