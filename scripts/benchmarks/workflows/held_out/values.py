"""Draws the values of cases: new each time, and of varied length and kind."""

from collections.abc import Callable, Sequence
from random import Random

from faker import Faker

_PAPERS = ("Invoice", "Ticket", "Order", "Report", "Release", "Survey", "Contract", "Newsletter")
_TOPICS = ("Handbook", "Roadmap", "Checklist", "Budget", "Minutes", "Guide", "Review", "Plan")
_SUFFIXES = ("Archive", "Draft", "Appendix", "Summary", "Notes")


class Source:
    """Draws values for one running application, and never the same name twice."""

    def __init__(self) -> None:
        self._faker = Faker("en_US")
        self._used: set[str] = set()

    def faker(self, random: Random) -> Faker:
        self._faker.seed_instance(random.getrandbits(64))
        return self._faker

    def draw_new(self, draw: Callable[[], Sequence[str]]) -> Sequence[str]:
        """Draws until none of the names was given out before."""
        while True:
            names = draw()
            keys = {name.casefold() for name in names}
            if len(keys) == len(names) and not keys & self._used:
                self._used |= keys
                return names

    def title(self, random: Random) -> str:
        fake = self.faker(random)
        kinds = (
            fake.catch_phrase,
            lambda: fake.bs().capitalize(),
            lambda: f"{fake.city()} {random.choice(_TOPICS).lower()}",
            lambda: f"Call with {fake.first_name()} {fake.last_name()}",
            lambda: f"Q{random.randint(1, 4)} {fake.word()} figures {random.randint(2019, 2031)}",
            lambda: fake.word(part_of_speech="noun").capitalize(),
        )
        return self.draw_new(lambda: [random.choice(kinds)()])[0]

    def like_names(self, random: Random) -> Sequence[str]:
        """Returns a name, and then two that are easily taken for it. Each word is capitalised."""
        fake = self.faker(random)

        def draw() -> Sequence[str]:
            if random.random() < 0.4:
                paper, number = random.choice(_PAPERS), random.randint(2, 899)
                return [f"{paper} {number}", f"{paper} 1{number}", f"{paper} {number}{random.randint(0, 9)}"]
            owner = random.choice((fake.city, fake.last_name, fake.color_name))().title()
            topic, other = random.sample(_TOPICS, 2)
            return [f"{owner} {topic}", f"{owner} {topic} {random.choice(_SUFFIXES)}", f"{owner} {other}"]

        return self.draw_new(draw)

    def line(self, random: Random) -> str:
        fake = self.faker(random)
        kinds = (
            lambda: fake.sentence(nb_words=random.randint(4, 12)).rstrip("."),
            lambda: f"Ask {fake.first_name()} about the {fake.word(part_of_speech='noun')} before {fake.day_of_week()}",
            lambda: f"New address is {fake.street_address()}, {fake.city()}",
            lambda: f"Budget raised to ${random.randint(2, 900) * 50:,} in {fake.month_name()}",
            lambda: f"Questions go to {fake.safe_email()}",
            lambda: f"We should {fake.bs()}",
        )
        return self.draw_new(lambda: [random.choice(kinds)()])[0]

    def paragraphs(self, random: Random, count: int) -> str:
        fake = self.faker(random)
        return "\n\n".join(fake.paragraph(nb_sentences=7) for _ in range(count))


def shuffled(random: Random, names: Sequence[str]) -> list[str]:
    return random.sample(names, len(names))
