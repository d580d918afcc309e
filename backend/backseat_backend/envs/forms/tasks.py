"""Each kind of drill: its page, its task, its script and its checker."""

from collections.abc import Callable
from html import escape
from random import Random

from backseat_backend.envs.exercise import Exercise
from backseat_backend.envs.forms import markup, words
from backseat_backend.envs.forms.drill import Drill as Drill
from backseat_backend.envs.forms.journeys import journey
from backseat_backend.harness.chromium import PairedBrowser
from backseat_backend.harness.local_site import Site
from backseat_backend.harness.simulated_user import SimulatedUser
from backseat_shared.protocol.calls import Call, Click, PressKeys, Select, Write

RESULT_PATH = "/result"


def _quote(rng: Random, text: str, bare: float) -> str:
    return text if rng.random() < bare else rng.choice(["'{}'", "'{}'", '"{}"', '"{}"', "“{}”"]).format(text)


def _thanks_page(rng: Random, title: str, value: str) -> str:
    return markup.page(rng, title, f"<p>{escape(rng.choice(words.THANKS).format(value))}</p>")


def _one_field(rng: Random, topic: words.FieldTopic) -> Drill:
    title, label, text = rng.choice(topic.titles), rng.choice(topic.labels), words.value(rng, topic.kind)
    if topic.kind == "phrase" and rng.random() < 0.3:
        text = words.jumble(rng)
    button = rng.choice(topic.buttons) if rng.random() < (0.5 if topic.collects else 0.75) else None
    if button == label:
        label = f"{label} here"
    initial = words.value(rng, topic.kind) if not topic.collects and rng.random() < 0.15 else ""
    reaction = "collect" if topic.collects else rng.choice(["leave", "replace", "thank", "thank"])
    roomy = button and rng.random() < 0.15  # where Enter would send nothing
    field = markup.text_area(label, "text") if roomy else markup.text_field(rng, label, "text", initial)
    html = markup.page(rng, title, markup.form(rng, field + markup.buttons(rng, button), reaction, RESULT_PATH))
    send: Call = Click(target=button) if button else PressKeys(keys=["Enter"])
    write = Write(target=label, message=text)
    bare = {"jumble": 0.1, "phrase": 0.25}.get(topic.kind, 0.5)
    task = rng.choice(topic.tasks).format(_quote(rng, text, bare), title)
    result = _thanks_page(rng, title, text)
    if rng.random() > 0.08:
        return Drill(task, html, [[write, send]], [{"text": text}], result)

    async def type_it(user: SimulatedUser) -> None:
        await user.page.click("[name=text]", click_count=3)
        await user.page.keyboard.type(f"{text} 2")
        await user.press("Hand back")

    return Drill(task, html, [[write, send], [send]], [{"text": f"{text} 2"}], result, type_it)


def _several_fields(rng: Random) -> Drill:
    labels = rng.sample(sorted(words.FORM_FIELDS), rng.randint(2, 3))
    values = {label: words.value(rng, words.FORM_FIELDS[label]) for label in labels[: rng.randint(1, 3)]}
    button, box = rng.choice(words.GO_BUTTONS), rng.choice(words.TICK_BOXES)
    parts = [f"{label.lower()} {_quote(rng, text, 0.4)}" for label, text in values.items()]
    rng.shuffle(parts)
    task = rng.choice(words.FORM_TASKS).format(" and ".join(parts))
    controls = "".join(markup.text_field(rng, label, label) for label in labels)
    calls: list[Call] = [Write(target=label, message=text) for label, text in values.items()]
    if rng.random() < 0.5:
        controls += markup.tick_box(box, "box")
        if rng.random() < 0.5:
            task, values = f"{task}, and tick {_quote(rng, box, 0.5)}", {**values, "box": "on"}
            calls.append(Click(target=box))
    title = rng.choice(["registration", "contact us", "your details", "request form"])
    body = markup.form(rng, controls + markup.buttons(rng, button), rng.choice(["leave", "thank"]), RESULT_PATH)
    turns = [[*calls, Click(target=button)]]
    return Drill(task, markup.page(rng, title, body), turns, [values], _thanks_page(rng, title, "your form"))


def _choice(rng: Random, lure: bool = False) -> Drill:
    """Draws a drill with one choice. Where the task leaves it open, the script takes the page's own, or the first.

    It picks even an option that is picked already: a model that may skip that step skips it on the wrong pages.
    With `lure` the button sounds like the task, which is no reason to skip the choice either.
    """
    topic = rng.choice(words.CHOICE_TOPICS)
    options = rng.sample(topic.options, rng.randint(3, 5))
    price = rng.choice(["", "", " (${})", " - €{}.50", ", £{}", " · ${}.00"])
    labels = [option + price.format(rng.randint(1, 30)) for option in options]
    as_list = rng.random() < 0.15
    preset = 0 if as_list else None
    if not as_list and rng.random() < 0.25:
        preset = rng.randrange(len(options))
    thing, button = rng.choice(words.NOUNS), rng.choice([*words.GO_BUTTONS, "Place order", "Book now", "Buy"])
    task = rng.choice(topic.tasks).format(thing)
    if lure:
        verb = task.split()[0]
        button = rng.choice([verb, f"{verb} now", f"Confirm and {verb.lower()}", f"{verb} order", "Submit order"])

    def choose(index: int) -> list[Call]:
        pick = Select(target=topic.heading, option=labels[index]) if as_list else Click(target=labels[index])
        return [pick, Click(target=button)]

    def mention(index: int) -> str:
        option = options[index]
        word = rng.choice(option.split())
        telling = len(word) > 3 and " ".join(options).lower().count(word.lower()) == 1
        name = word if telling and rng.random() < 0.25 else option
        return _quote(rng, rng.choice([name, name.lower()]), 0.8)

    wanted = preset or 0
    other = rng.choice([index for index in range(len(options)) if index != wanted])
    remark = rng.choice(words.REMARKS).format(mention(other))

    async def say_it(user: SimulatedUser) -> None:
        await user.remark(remark)

    async def click_it(user: SimulatedUser) -> None:
        await user.page.click(f"[value='{other}']")
        await user.press("Hand back")

    turns, objection, roll = [choose(wanted)], None, rng.random() * (2.5 if lure else 1)
    if roll < 0.42:
        wanted = rng.choice([other, other, other, wanted])
        task = rng.choice(words.NAMING_A_CHOICE).format(task, mention(wanted), task[0].lower() + task[1:])
        turns = [choose(wanted)]
    elif roll < 0.54:
        wanted, turns, objection = other, [*turns, choose(other)], say_it
    elif roll < 0.78 and not as_list:
        wanted, turns, objection = other, [*turns, [Click(target=button)]], click_it

    controls = markup.drop_down(topic.heading, labels) if as_list else markup.radios(topic.heading, labels, preset)
    title = rng.choice([thing, topic.heading, "your order", "almost there", "options"])
    reaction = rng.choice(["leave", "leave", "replace", "thank"])
    expected, result = [{"choice": str(wanted)}], _thanks_page(rng, "thank you", options[wanted])
    if reaction == "leave" and rng.random() < 0.35:  # a page to confirm on, so the second turn is not always `done`
        confirm = rng.choice(["Confirm", "Yes, go ahead", "Confirm and finish", "Accept"])
        review = f'<input type="hidden" name="sure" value="yes"><p>{escape(labels[wanted])}. Is this right?</p>'
        title_of_review = rng.choice(["review", "please confirm", "last step"])
        result = markup.page(rng, title_of_review, markup.form(rng, review + markup.buttons(rng, confirm), "replace"))
        turns, expected = [*turns, [Click(target=confirm)]], [*expected, {"sure": "yes"}]
    body = markup.form(rng, controls + markup.buttons(rng, button), reaction, RESULT_PATH)
    return Drill(task, markup.page(rng, title, body), turns, expected, result, objection)


def _options(rng: Random) -> Drill:
    """Draws a drill with spare controls. The script leaves them alone, which gives a hint something to change."""
    topic, thing = rng.choice(words.CHOICE_TOPICS), rng.choice(words.NOUNS)
    task, expected = rng.choice(topic.tasks).format(thing), {}
    calls: list[Call] = []
    parts = []
    if rng.random() < 0.35:
        field = rng.choice(words.FIELD_TOPICS)
        label, text = rng.choice(field.labels), words.value(rng, field.kind)
        task = rng.choice(field.tasks).format(_quote(rng, text, 0.3), rng.choice(field.titles))
        parts.append(markup.text_field(rng, label, "text"))
        calls, expected = [Write(target=label, message=text)], {"text": text}
    if rng.random() < 0.6:
        price = rng.choice(["", "", " (${})", " - €{}.50"])
        labels = [option + price.format(rng.randint(1, 30)) for option in rng.sample(topic.options, rng.randint(3, 4))]
        if rng.random() < 0.25:
            parts.append(markup.drop_down(topic.heading, labels))
            calls, wanted = [*calls, Select(target=topic.heading, option=labels[0])], 0
        else:
            gone = rng.randrange(len(labels)) if rng.random() < 0.4 else None
            if gone is not None:
                labels[gone] += rng.choice(["", " (unavailable)", " - none left", " (full)"])
            parts.append(markup.radios(topic.heading, labels, disabled=gone))
            wanted = 1 if gone == 0 else 0
            calls.append(Click(target=labels[wanted]))
        expected["choice"] = str(wanted)
    extras = [markup.tick_box(name, name) for name in rng.sample(words.EXTRAS, rng.choice([0, 1, 1, 2]))]
    extras += [markup.text_field(rng, name, name) for name in rng.sample(words.SPARE_FIELDS, rng.choice([0, 1, 1]))]
    facts = [f"<p>{escape(words.fact(rng))}</p>" for _ in range(rng.choice([0, 1, 2]))]
    send, other = rng.choice(words.BUTTON_PAIRS)
    second = f'<button name="other" value="yes">{escape(other)}</button>' if rng.random() < 0.6 else ""
    controls = "".join([*facts, *parts, *rng.sample(extras, len(extras)), f"<button>{escape(send)}</button>{second}"])
    body = markup.form(rng, controls, rng.choice(["leave", "replace"]), RESULT_PATH)
    html = markup.page(rng, rng.choice([thing, "details", "your request", "summary"]), body)
    return Drill(task, html, [[*calls, Click(target=send)]], [expected], _thanks_page(rng, "thank you", thing))


def _menu(rng: Random) -> Drill:
    names = rng.sample(words.LINKS, rng.randint(3, 7))
    wanted = rng.choice(names)
    send = "event.preventDefault(); this.previousSibling.click()"
    as_link = f'<button hidden {{0}}></button><a href="#" onclick="{send}">{{1}}</a> '
    entry = rng.choice(["<button {0}>{1}</button> ", as_link])
    entries = "".join(entry.format(f'name="page" value="{name}"', name) for name in names)
    search = markup.text_field(rng, "Search", "") if rng.random() < 0.4 else ""
    html = markup.page(rng, "welcome", search + markup.form(rng, entries, "leave", RESULT_PATH), clutter=False)
    task = rng.choice(words.LINK_TASKS).format(_quote(rng, rng.choice([wanted, wanted.lower()]), 0.7))
    return Drill(task, html, [[Click(target=wanted)]], [{"page": wanted}], markup.page(rng, wanted, ""))


def _journey(rng: Random) -> Drill:
    while (inner := DRILLS[rng.choice(["list", "field", "field", "fields", "choice"])](rng)).objection:
        pass
    return journey(rng, inner)


DRILLS: dict[str, Callable[[Random], Drill]] = {
    "list": lambda rng: _one_field(rng, words.LIST_TOPIC),
    "field": lambda rng: _one_field(rng, rng.choice(words.FIELD_TOPICS[1:])),
    "any": lambda rng: _one_field(rng, words.ANY_TOPIC),
    "fields": _several_fields,
    "choice": _choice,
    "lure": lambda rng: _choice(rng, lure=True),
    "menu": _menu,
    "options": _options,
    "journey": _journey,
}


async def open_drill(browser: PairedBrowser, site: Site, name: str, seed: int) -> Exercise:
    rng = Random(f"{name}/{seed}")
    drill = DRILLS[name](rng)
    site.posted.clear()
    site.pages |= {RESULT_PATH: drill.result_html, **drill.pages}
    path = rng.choice(["/", "/index.html", "/app/", f"/{rng.choice(words.BRANDS)[:4].lower()}/start", "/form.html"])
    await browser.open(site.put(path, drill.html))

    async def reward() -> float:
        return float(site.posted == drill.expected)

    return Exercise(drill.task, lambda page: drill.turns, reward, drill.objection, slips=drill.slips)
