"""Draws the values of the development applications' cases."""

from collections.abc import Callable, Sequence
from random import Random

from faker import Faker

PASSWORD = "tulip-harbour-41"
_DRAWS = 10_000


def make_faker(random: Random) -> Faker:
    fake = Faker("en_US")
    fake.seed_instance(random.getrandbits(64))
    return fake


def draw_until(draw: Callable[[], str], is_fit: Callable[[str], bool]) -> str:
    for _ in range(_DRAWS):
        if is_fit(value := draw()):
            return value
    raise RuntimeError(f"None of {_DRAWS} values was fit for the case. The last was {value!r}.")


def draw_title(fake: Faker) -> str:
    """Draws a title of one to about eight words, in one of several styles."""
    styles: list[Callable[[], str]] = [
        fake.catch_phrase,
        lambda: fake.bs().capitalize(),
        lambda: fake.sentence(6).rstrip("."),
        lambda: f"{fake.last_name()}'s {fake.word()} in {fake.city()}",
        lambda: f"{fake.word().capitalize()}: {fake.file_name()} ({fake.random_int(2, 99)}%)",
        lambda: fake.bothify("??-####").upper(),
    ]
    return str(fake.random.choice(styles)())


def draw_like_named(fake: Faker, is_free: Callable[[str], bool]) -> list[str]:
    """Draws a title, followed by two that resemble it, such as Invoice 12, Invoice 112 and Invoice 12 (copy)."""

    def draw() -> str:
        if fake.boolean():
            return draw_title(fake)
        kind = fake.random.choice(("Invoice", "Order", "Shipment", "Quote", "Incident", f"{fake.city()} report"))
        return f"{kind} {fake.random_int(2, 999)}"

    def add_lookalikes(title: str) -> list[str]:
        head, _, last = title.rpartition(" ")
        longer = f"{head} 1{last}" if last.isdigit() else f"Old {title}"
        return [title, longer, f"{title} (copy)"]

    return add_lookalikes(draw_until(draw, lambda title: all(map(is_free, add_lookalikes(title)))))


def shuffled(fake: Faker, values: Sequence[str]) -> list[str]:
    return list(fake.random.sample(values, len(values)))


def join_list(values: Sequence[str]) -> str:
    """Writes two or more values as "a, b and c"."""
    return f"{', '.join(values[:-1])} and {values[-1]}"


def split_list(text: str) -> list[str]:
    return text.replace(" and ", ", ").split(", ")
