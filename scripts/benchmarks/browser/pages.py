"""Seeded pages, each with the elements that a task there needs and the clicks to make."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

CLICKS_PER_PAGE = 4
ADJECTIVES = ("Amber", "Brisk", "Coastal", "Dusky", "Faded", "Gilded", "Hardy", "Ivory", "Lunar", "Mossy", "Nordic")
NOUNS = ("kettle", "lantern", "blanket", "satchel", "teapot", "easel", "compass", "stool", "planter", "journal")
SECTIONS = ("Overview", "Catalogue", "Reports", "Customers", "Support", "Preferences")

STYLE = """<style>body{font:15px system-ui;margin:0;color:#223}main{padding:0 24px}h1{margin:12px 0}
nav{display:flex;gap:24px;padding:14px 24px;background:#234}nav a{color:#fff}footer a{margin:12px;display:inline-block}
#status{height:24px;margin:0}label{display:block;margin:10px 0}td{padding:4px 18px;border-bottom:1px solid #ccd}
.grid{display:grid;grid-template-columns:repeat(6,1fr);gap:12px}.card{border:1px solid #ccd;padding:10px;height:190px}
.card svg{display:block}.row{padding:12px;margin:6px 0;width:420px;background:#eef}iframe{width:560px;height:320px}
</style>"""

# Clicks are noted in the page's own storage, because a request for each would be one more thing to wait for.
SCRIPT = """<script>
const show = key => { document.getElementById("status").textContent = `Receipt ${key}.`; };
const note = key => { sessionStorage.landed = `${sessionStorage.landed ?? ""} ${key}`; };
const hit = key => { note(key); show(key); };
addEventListener("message", event => hit(event.data));
</script>"""


@dataclass(frozen=True)
class Needed:
    label: str
    """The start of the element's name or text."""
    key: str | None = None
    """What the page notes when it is clicked. None for an element that is never clicked."""


@dataclass(frozen=True)
class Page:
    body: str
    needed: list[Needed]
    """The elements to find, in document order. All are on the first screen, where both tools list everything."""
    others: dict[str, str] = field(default_factory=dict)
    """Further documents that it loads, by path."""


NAVIGATION = [Needed(section) for section in SECTIONS]


def receipt(key: str) -> str:
    """Returns the text that appears once a click has had its effect."""
    return f"Receipt {key}."


def document(body: str) -> str:
    links = "".join(f'<a href="#{section}">{section}</a>' for section in SECTIONS)
    footer = "".join(f'<a href="#{noun}">About our {noun}s</a>' for noun in NOUNS)
    return (
        f"<!doctype html><title>Harbour Supply</title>{STYLE}{SCRIPT}<nav>{links}</nav>"
        f'<main><h1>Harbour Supply</h1><p id="status"></p>{body}</main><footer>{footer}</footer>'
    )


def _names(rng: Random, count: int) -> list[str]:
    return rng.sample([f"{adjective} {noun}" for adjective in ADJECTIVES for noun in NOUNS], count)


def _named(rng: Random, count: int) -> list[Needed]:
    return [Needed(name, f"k{number}") for number, name in enumerate(_names(rng, count))]


def _prose(rng: Random, words: int) -> str:
    return " ".join(rng.choices([*NOUNS, "the", "with", "and", "for", "every", "from"], k=words))


def form(rng: Random, _other_origin: str) -> Page:
    fields, boxes = ["Full name", "Street", "Postcode", "Telephone"], _named(rng, 6)
    body = "".join(f'<label for="f{n}">{name}</label><input id="f{n}">' for n, name in enumerate(fields))
    body += '<p><select aria-label="Country"><option>Norway<option>Spain<option>Poland</select></p>'
    body += "".join(f'<label><input type="checkbox" onchange="hit(`{b.key}`)"> {b.label}</label>' for b in boxes)
    needed = [*map(Needed, [*fields, "Country", "Continue"]), *boxes]
    return Page(f"<form>{body}<button>Continue</button></form>", needed)


def table(rng: Random, _other_origin: str) -> Page:
    codes = [f"INV-{number}" for number in rng.sample(range(10_000, 100_000), 300)]
    rows = "".join(
        f'<tr><td><a href="#{code}">{code}</a><td>{_prose(rng, 4)}<td>{rng.randrange(10, 900)}.00'
        f'<td><button onclick="hit(`k{number}`)">Details</button>'
        for number, code in enumerate(codes)
    )
    needed = [each for n, code in enumerate(codes[:20]) for each in (Needed(code), Needed("Details", f"k{n}"))]
    return Page(f"<table>{rows}</table>", needed)


def shop(rng: Random, _other_origin: str) -> Page:
    names = _names(rng, 60)
    cards = "".join(
        f'<div class="card"><svg width="160" height="90"><circle cx="80" cy="45" r="40" '
        f'fill="hsl({rng.randrange(360)} 50% 60%)"/></svg><a href="#p{number}">{name}</a>'
        f'<p>€{rng.randrange(5, 200)}</p><button onclick="hit(`k{number}`)">Add to cart</button></div>'
        for number, name in enumerate(names)
    )
    needed = [each for n, name in enumerate(names[:18]) for each in (Needed(name), Needed("Add to cart", f"k{n}"))]
    return Page(f'<div class="grid">{cards}</div>', needed)


def shadow_dom(rng: Random, _other_origin: str) -> Page:
    needed = _named(rng, 8)
    body = "".join(
        f'<div class="row"><template shadowrootmode="{("open", "closed")[number % 2]}"><p>{_prose(rng, 6)}</p>'
        f'<button onclick="hit(`{each.key}`)">{each.label}</button></template></div>'
        for number, each in enumerate(needed)
    )
    return Page(f'<div style="columns:2">{body}</div>', needed)


def framed(rng: Random, origin: str) -> Page:
    needed = _named(rng, 6)
    inner = "".join(f'<p><button onclick="parent.postMessage(`{e.key}`, `*`)">{e.label}</button></p>' for e in needed)
    body = f'<p>{_prose(rng, 80)}</p><iframe title="Widget" src="{origin}/widget"></iframe>'
    return Page(body, needed, {"/widget": f"<!doctype html>{inner}"})


def listeners(rng: Random, _other_origin: str) -> Page:
    """Makes rows that only an event listener marks as clickable: they have no role, attribute or hand cursor."""
    needed = _named(rng, 8)
    rows = "".join(f'<div class="row">{each.label}</div>' for each in needed)
    wiring = 'document.querySelectorAll(".row").forEach((row, n) => row.addEventListener("click", () => hit(`k${n}`)))'
    return Page(f"{rows}<script>{wiring}</script>", needed)


def links(rng: Random, _other_origin: str) -> Page:
    needed = _named(rng, 8)
    menu = "<ul>" + "".join(f'<li><a href="/{each.key}">{each.label}</a>' for each in needed) + "</ul>"

    def article() -> str:
        return menu + "".join(f"<p>{_prose(rng, 120)}</p>" for _ in range(20))

    others = {f"/{each.key}": document(f"{article()}<script>hit(`{each.key}`)</script>") for each in needed}
    return Page(article(), needed, others)


def fetched_update(rng: Random, _other_origin: str) -> Page:
    needed = _named(rng, 6)
    buttons = " ".join(f'<button onclick="load(`{each.key}`)">{each.label}</button>' for each in needed)
    script = """async function load(key) {
      note(key);
      document.getElementById("results").innerHTML = await (await fetch(`/api/${key}`)).text();
      show(key);
    }"""
    others = {f"/api/{each.key}": "".join(f"<li>{_prose(rng, 12)}" for _ in range(25)) for each in needed}
    return Page(f'{buttons}<ul id="results"></ul><script>{script}</script>', needed, others)


KINDS: dict[str, Callable[[Random, str], Page]] = {
    "form": form,
    "long table": table,
    "shop grid": shop,
    "shadow DOM": shadow_dom,
    "same-origin frame": lambda rng, _other_origin: framed(rng, ""),
    "cross-origin frame": framed,
    "listeners only": listeners,
    "links": links,
    "fetched update": fetched_update,
}


def clicks_on(page: Page, rng: Random) -> list[Needed]:
    return rng.sample([each for each in page.needed if each.key], CLICKS_PER_PAGE)
