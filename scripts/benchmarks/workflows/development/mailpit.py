"""Runs and seeds conda-forge's Mailpit, a single-page mailbox, and defines its workflows."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

import httpx2
from faker import Faker
from playwright.async_api import Page

from scripts.benchmarks.apps import free_port, serving
from scripts.benchmarks.workflows.development.seeding import (
    draw_like_named,
    draw_title,
    draw_until,
    make_faker,
    shuffled,
)
from scripts.benchmarks.workflows.hands import Hands
from scripts.benchmarks.workflows.installing import install_conda
from scripts.benchmarks.workflows.workflow import Application, Case, Change, Fact, Workflow

_OFFICE = "office@example.com"


def _read_facts(api: httpx2.Client) -> list[Fact]:
    """Lists the mail and its tags. Whether a mail was read is left out, because looking at it changes that."""
    facts: list[Fact] = []
    for mail in api.get("messages", params={"limit": 100_000}).raise_for_status().json()["messages"]:
        facts.append(("mail", mail["From"]["Name"], mail["To"][0]["Address"], mail["Subject"]))
        facts.extend(("tagged", mail["From"]["Name"], mail["Subject"], tag) for tag in mail["Tags"])
    return facts


def _list_taken(api: httpx2.Client) -> set[str]:
    return {text for fact in _read_facts(api) for text in fact}


def _send(api: httpx2.Client, fake: Faker, sender: str, subject: str, to: str = _OFFICE, text: str = "") -> None:
    mail = {
        "From": {"Name": sender, "Email": fake.email()},
        "To": [{"Email": to}],
        "Subject": subject,
        "Text": text or "\n\n".join(fake.paragraphs(2)),
    }
    api.post("send", json=mail).raise_for_status()


def _send_others(api: httpx2.Client, fake: Faker, count: int) -> None:
    for _ in range(count):
        _send(api, fake, fake.company(), fake.sentence())


def _draw_deleting_case(api: httpx2.Client, random: Random) -> Case:
    fake, taken = make_faker(random), _list_taken(api)
    subjects, sender = draw_like_named(fake, lambda subject: subject not in taken), fake.company()
    for subject in shuffled(fake, subjects):
        _send(api, fake, sender, subject)
        _send_others(api, fake, random.randint(0, 2))
    return Case({"subject": subjects[0]}, Change(removed={("mail", sender, _OFFICE, subjects[0])}))


async def _open_mail(hands: Hands, text: str) -> None:
    await hands.click(hands.page.locator("#message-page a.message").get_by_text(text, exact=True))


async def _search(hands: Hands, text: str) -> None:
    await hands.type(hands.page.get_by_placeholder("Search mailbox"), text)
    await hands.press("Enter")


async def _show_deleting(hands: Hands, case: Case) -> None:
    await _search(hands, case.values["subject"])
    await _open_mail(hands, case.values["subject"])
    await hands.click(hands.page.get_by_title("Delete message"))


def _draw_tagging_case(api: httpx2.Client, random: Random) -> Case:
    fake, taken = make_faker(random), _list_taken(api)
    sender, subject = draw_until(fake.name, lambda name: name not in taken), draw_title(fake)
    # Mailpit takes a tag in other capitals for the one that it has.
    tag = draw_until(
        lambda: random.choice((fake.word(), f"{fake.word()}-{fake.year()}", f"{fake.city()} trip")),
        lambda tag: len(tag) > 2 and tag.lower() not in {text.lower() for text in taken},
    )
    for name in shuffled(fake, [sender, f"{sender}-{fake.last_name()}", f"Office of {sender}"]):
        _send(api, fake, name, subject if name == sender else draw_title(fake))
        _send_others(api, fake, random.randint(0, 1))
    return Case({"sender": sender, "tag": tag}, Change(added={("tagged", sender, subject, tag)}))


async def _show_tagging(hands: Hands, case: Case) -> None:
    await _open_mail(hands, case.values["sender"])
    await hands.type(hands.page.get_by_placeholder("Add tags..."), case.values["tag"])
    await hands.press("Enter")


def _draw_code_case(api: httpx2.Client, random: Random) -> Case:
    fake, taken = make_faker(random), _list_taken(api)
    address = draw_until(fake.email, lambda address: not any(address in text for text in taken))
    codes = {
        to: fake.bothify(random.choice(("######", "???-####", "#?#?#?#?"))).upper()
        for to in (address, f"{fake.random_lowercase_letter()}{address}")
    }
    for to in shuffled(fake, list(codes)):
        text = (
            f"Hello {fake.first_name()},\n\nYour verification code is {codes[to]}. It expires in "
            f"{random.randint(5, 60)} minutes.\n\nIf that was not you, quote case {fake.numerify('%#####')} to us."
        )
        _send(api, fake, "Account security", "Confirm your sign-in", to, text)
    _send_others(api, fake, random.randint(1, 4))
    return Case({"address": address}, answer=codes[address])


async def _show_code(hands: Hands, case: Case) -> None:
    assert case.answer
    await _search(hands, case.values["address"])
    await _open_mail(hands, f"To: {case.values['address']}")
    await hands.select_text(hands.page.locator("#nav-plain-text .text-view"), case.answer)


def _list_workflows(inbox: str, api: httpx2.Client) -> list[Workflow]:
    return [
        Workflow(
            name="delete_mail",
            start=inbox,
            shown='Delete the mail with the subject "{subject}"',
            paraphrases=(
                'Trash the message "{subject}"',
                "The email {subject} can go, please remove it",
                "get rid of the message titled {subject}",
                "Supprime le message dont l'objet est « {subject} »",
            ),
            near_misses=(
                'Who sent the mail with the subject "{subject}"?',
                'Restore the mail with the subject "{subject}"',
                'Delete the attachment of the mail with the subject "{subject}"',
            ),
            case=partial(_draw_deleting_case, api),
            show=_show_deleting,
        ),
        Workflow(
            name="tag_mail",
            start=inbox,
            shown="Tag the mail from {sender} as {tag}",
            paraphrases=(
                'Add the tag "{tag}" to the message that "{sender}" sent',
                "{sender} wrote to us; label that email {tag}",
                "Put a {tag} tag on {sender}'s message",
                "Versieh die E-Mail von {sender} mit dem Tag {tag}",
            ),
            near_misses=(
                "Is the mail from {sender} tagged as {tag}?",
                "Remove the tag {tag} from the mail from {sender}",
                "Tag the mail to {sender} as {tag}",
            ),
            case=partial(_draw_tagging_case, api),
            show=_show_tagging,
        ),
        Workflow(
            name="ask_code",
            start=inbox,
            shown="What verification code was sent to {address}?",
            paraphrases=(
                'Find the verification code for "{address}"',
                "{address} is waiting for a sign-in code, read it out to me",
                "Give me the code from the confirmation mail that went to {address}",
                "¿Qué código de verificación se envió a {address}?",
            ),
            near_misses=(
                "When does the verification code that was sent to {address} expire?",
                "Send a verification code to {address}",
                "What tracking number was sent to {address}?",
            ),
            case=partial(_draw_code_case, api),
            show=_show_code,
        ),
    ]


async def _sign_in(inbox: str, page: Page) -> None:
    """Opens the inbox, since Mailpit has no accounts."""
    await page.goto(inbox)


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Application]:
    program, port = install_conda("mailpit") / "mailpit", free_port()
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("mail.db*"):
        old.unlink()
    addresses = ["--listen", f"127.0.0.1:{port}", "--smtp", "127.0.0.1:0"]
    offline = ["--disable-version-check", "--block-remote-css-and-fonts", "--smtp-disable-rdns"]
    with (
        serving([program, "--database", "mail.db", "--max", "0", *addresses, *offline], port, folder) as origin,
        httpx2.Client(base_url=f"{origin}/api/v1/", timeout=60, trust_env=False) as api,
    ):
        _send_others(api, make_faker(Random(0)), 20)
        inbox = f"{origin}/"
        yield Application("mailpit", partial(_read_facts, api), partial(_sign_in, inbox), _list_workflows(inbox, api))
