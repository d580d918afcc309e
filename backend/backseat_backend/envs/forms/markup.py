"""The HTML of the drills: one form, in varied clutter."""

import json
from collections.abc import Sequence
from html import escape
from random import Random

from backseat_backend.envs.forms import words

# Sends the form to the drill's checker, then reacts in one of the ways in which real pages do.
BEHAVIOUR = """
const form = document.querySelector("form"), result = document.querySelector("#result");
form?.addEventListener("submit", async (event) => {
  if (reaction.kind === "leave") return;
  event.preventDefault();
  const data = new URLSearchParams(new FormData(form)), text = [...data.values()][0] ?? "";
  await fetch(location.pathname, { method: "POST", body: data });
  if (reaction.clear) form.reset();
  if (reaction.kind === "replace") form.remove();
  if (reaction.kind !== "collect") return void (result.textContent = reaction.thanks.replace("{0}", text));
  const row = document.querySelector("template").content.cloneNode(true);
  row.querySelector("span").textContent = text;
  document.querySelector("ul").append(row);
  document.querySelector("#tools").hidden = false;
});
"""


def links(names: Sequence[str], href: str = "#") -> str:
    return " ".join(f'<a href="{href}">{escape(name)}</a>' for name in names)


def page(rng: Random, title: str, body: str, clutter: bool = True) -> str:
    brand = rng.choice(words.BRANDS)
    names = rng.sample(words.LINKS, 5)
    header = links(names[: rng.choice([0, 0, 2, 3])]) if clutter else ""
    footer = "".join(f"<p>{aside}</p>" for aside in rng.sample(words.ASIDES, rng.choice([0, 0, 1, 2])))
    if clutter and rng.random() < 0.35:
        credit = rng.choice(["Built by", "Photos by", "Run by", "Thanks to"])
        footer += f"<p>{credit} {links([words.person(rng)])}</p>{links(names[3 : rng.randint(3, 5)])}"
    dark = rng.random() < 0.15
    style = (
        f"background:hsl({rng.randrange(360)} {rng.choice([0, 0, 30])}% {12 if dark else rng.choice([92, 97, 100])}%);"
        f"color:{'#eee' if dark else '#222'};font:{rng.randint(14, 22)}px {rng.choice(['sans-serif', 'serif'])};"
        f"max-width:{rng.randint(420, 900)}px;margin:{rng.randint(8, 120)}px {rng.choice(['auto', '12px'])}"
    )
    title = rng.choice([title, title.capitalize(), title.title()])
    tab_title = rng.choice([title, brand, f"{title} - {brand}", f"{brand} · {title}"])
    return (
        f"<!doctype html><title>{escape(tab_title)}</title>"
        "<style>input,button,select{font:inherit;margin:4px}</style>"
        f'<body style="{style}"><nav>{header}</nav><h1>{escape(title)}</h1>{body}<footer>{footer}</footer>'
    )


def text_field(rng: Random, label: str, key: str, initial: str = "") -> str:
    attributes = f'name="{key}" value="{escape(initial)}" autocomplete="off"'
    label = escape(label)
    unlabelled = [f'<input {attributes} placeholder="{label}">', f'<input {attributes} aria-label="{label}">']
    return rng.choice([*unlabelled, f"<div><label>{label} <input {attributes}></label></div>"])


def text_area(label: str, key: str) -> str:
    return f'<div><textarea name="{key}" placeholder="{escape(label)}"></textarea></div>'


def tick_box(label: str, key: str) -> str:
    return f'<div><label><input type="checkbox" name="{key}"> {escape(label)}</label></div>'


def drop_down(heading: str, labels: Sequence[str]) -> str:
    items = "".join(f'<option value="{index}">{escape(label)}</option>' for index, label in enumerate(labels))
    return f'<label for="c">{heading}</label><select id="c" name="choice">{items}</select>'


def radios(heading: str, labels: Sequence[str], checked: int | None = None, disabled: int | None = None) -> str:
    return f"<p>{heading}</p>" + "".join(
        f'<div><label><input type="radio" name="choice" value="{index}" '
        f"{'checked' if index == checked else ''} {'disabled' if index == disabled else ''}> "
        f"{escape(label)}</label></div>"
        for index, label in enumerate(labels)
    )


def buttons(rng: Random, submit: str | None) -> str:
    """Returns the submit button if there is one, and sometimes another that is no use."""
    shown = [f"<button>{escape(submit)}</button>"] if submit else []
    if rng.random() < 0.3:
        shown.append(f'<button type="button">{rng.choice(words.SIDE_BUTTONS)}</button>')
    rng.shuffle(shown)
    return f"<div>{''.join(shown)}</div>"


def form(rng: Random, controls: str, reaction: str, action: str = "") -> str:
    """Returns a form. Its `reaction` to being sent is `leave` (for `action`), `replace`, `thank` or `collect`."""
    settings = {"kind": reaction, "clear": rng.random() < 0.5, "thanks": rng.choice(words.THANKS)}
    collection = ""
    if reaction == "collect":
        settings["clear"] = True
        tick, remove = rng.choice(["", '<input type="checkbox"> ']), rng.choice(["", "", " <button>Remove</button>"])
        earlier = [words.phrase(rng) for _ in range(rng.choice([0, 0, 0, 1, 2]))]
        rows = [f"<li>{tick}<span>{escape(text)}</span>{remove}</li>" for text in ["", *earlier]]
        tools = rng.choice(["", links(rng.sample(["Newest", "Oldest", "Pending", "Ticked", "Show all"], 3))])
        collection = (
            f"<template>{rows[0]}</template><ul>{''.join(rows[1:])}</ul>"
            f'<div id="tools" {"" if earlier else "hidden"}>{tools}</div>'
        )
    return (
        f'<form method="post" action="{action}">{controls}</form><p id="result"></p>{collection}'
        f"<script>const reaction = {json.dumps(settings)};{BEHAVIOUR}</script>"
    )
