"""Writes a generated application's pages, and serves them on loopback."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from backseat_backend.harness.local_site import send_html
from scripts.starter.generated.site import PAGE_ROWS, Record, Section, Site
from scripts.starter.wording import Value, lines_of, say, value_of_sort

_TOGGLE = "this.setAttribute('aria-expanded', !(this.nextElementSibling.hidden ^= true))"


def _link(path: str, label: str) -> str:
    return f'<a href="{path}">{escape(label)}</a> '


def _menu(label: str, content: str) -> str:
    opener = f'<button type="button" aria-haspopup="true" aria-expanded="false" onclick="{_TOGGLE}">{label}</button>'
    return f"{opener}<div hidden>{content}</div>"


def _shown(value: Value) -> str:
    return ("Yes" if value else "No") if isinstance(value, bool) else escape(value).replace("\n", "<br>")


def _row(cells: Iterable[str], tag: str = "td") -> str:
    return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"


class _Pages:
    """Every choice of design is drawn from the site's seed, so a page looks the same each time."""

    def __init__(self, site: Site, query: Mapping[str, str]) -> None:
        self._site, self._design, self._query = site, site.design, query

    def _dice(self, purpose: str) -> Random:
        return Random(f"{self._design.seed} {purpose}")

    def _search(self) -> str:
        rng = self._dice("search")
        label, value = say("generic.labels.search", rng), escape(self._query.get("q", ""))
        button = f"<button>{say('generic.labels.go', rng)}</button>" if self._design.search_button else ""
        return f'<form action="/s0"><input type="search" name="q" placeholder="{label}" value="{value}">{button}</form>'

    def frame(self, heading: str, content: str) -> str:
        site, rng = self._site, self._dice("frame")
        links = [_link(f"/c{number}", label) for number, (label, _) in enumerate(site.links)]
        folded, links = (links[:4], links[4:]) if rng.random() < 0.35 else ([], links)
        top = [_link(each.path, each.words["menu"]) for each in site.sections] + links[: rng.randint(0, 5)]
        if site.main.has_list and self._design.creating != "by search" and rng.random() < 0.3:
            top.append(_link("/s0/new", rng.choice(site.main.subject.words["new"])))
        rest = [each for each in links if each not in top]
        side = rng.randint(0, len(rest))
        header = _link("/", rng.choice([site.name, say("generic.labels.home", rng)])) + "".join(
            rng.sample(top, len(top))
        )
        header += _menu(say("generic.labels.more", rng), "".join(folded)) if folded else ""
        header += self._search() if self._design.search_in_header and site.main.has_list else ""
        message, site.message = site.message and f'<p role="status">{escape(site.message)}</p>', ""
        main = f"<main>{message}<h1>{escape(heading)}</h1>{content}</main>"
        aside = f"<nav><ul>{''.join(f'<li>{each}</li>' for each in rest[:side])}</ul></nav>"
        style = f"body{{font:15px {rng.choice(['sans-serif', 'serif'])}}} a{{margin:4px}} .all{{display:flex;gap:30px}}"
        style += f"header{{padding:12px;background:hsl({rng.randrange(360)} 50% {rng.choice([70, 90, 100])}%)}}"
        title = rng.choice([heading, f"{heading} - {site.name}", site.name])
        return (
            f"<!doctype html><title>{escape(title)}</title><style>{style}</style><header><nav>{header}</nav></header>"
            f'<div class="all">{rng.choice([aside + main, main + aside])}</div><footer>{"".join(rest[side:])}</footer>'
        )

    def _control(self, section: Section, key: str, value: Value) -> str:
        spec, label, labelling = section.subject.fields[key], escape(section.labels[key]), self._design.labelling
        if spec.box:
            return f'<p><label><input type="checkbox" name="{key}" {"checked" if value else ""}> {label}</label></p>'
        if spec.options and self._design.radios and len(spec.options) < 5:
            radios = (
                f'<label><input type="radio" name="{key}" value="{escape(each)}" {"checked" if each == value else ""}>'
                f"{escape(each)}</label>"
                for each in spec.options
            )
            return f"<fieldset><legend>{label}</legend>{''.join(radios)}</fieldset>"
        is_hinted = labelling == "placeholder" and not spec.options
        named, text = f'id="{key}" name="{key}"' + (f' placeholder="{label}"' if is_hinted else ""), escape(str(value))
        control = f"<textarea {named}>{text}</textarea>" if spec.long else f'<input {named} value="{text}">'
        if spec.options:
            blank = self._dice(key).choice(["", "<option value=''>Choose…</option>", "<option value=''>---</option>"])
            options = (
                f"<option {'selected' if each == value else ''}>{escape(each)}</option>" for each in spec.options
            )
            control = f"<select {named}>{blank}{''.join(options)}</select>"
        caption = "" if is_hinted else f'<label for="{key}">{label}{":" if labelling == "colon" else ""}</label> '
        return f"<table>{_row([caption, control])}</table>" if labelling == "table" else f"<p>{caption}{control}</p>"

    def _form(self, section: Section, path: str, record: Record, send: str, hidden: str = "") -> str:
        rng = self._dice(f"form {send}")
        fields = "".join(self._control(section, key, record.get(key, "")) for key in section.labels if key != hidden)
        fields += f'<input type="hidden" name="{hidden}" value="{escape(str(record[hidden]))}">' if hidden else ""
        others = rng.sample(lines_of("generic.labels.other_buttons"), rng.randint(0, 2))
        buttons = [f'<button name="send">{escape(send)}</button> ']
        buttons += [f'<button type="button">{each}</button> ' for each in others if each != send]
        return f'<form method="post" action="{path}">{fields}{"".join(rng.sample(buttons, len(buttons)))}</form>'

    def _actions(self, section: Section, number: int) -> str:
        path, words = f"{section.path}/{number}", section.words
        delete = _link(f"{path}/delete", words["delete"])
        if self._design.confirming != "page":
            question = json.dumps(say("generic.messages.sure", self._dice("sure"), noun="entry"))
            asks = f'onsubmit="return confirm({escape(question)})"' if self._design.confirming == "dialog" else ""
            delete = f'<form method="post" action="{path}/delete" {asks}><button>{words["delete"]}</button></form>'
        return _link(f"{path}/edit", words["edit"]) + delete

    def listing(self, section: Section) -> str:
        query, first = self._query.get("q", ""), int(self._query.get("from", 0))
        found, rows, design = section.matching(query), [], self._design
        for number in found[first : first + PAGE_ROWS]:
            name = _link(f"{section.path}/{number}", section.name_of(number))
            cells = [_shown(section.records[number][key]) for key in section.columns]
            cells += [self._actions(section, number)] if design.row_actions else []
            details = " · ".join(cells)
            forms = {
                "cards": f"<article><h3>{name}</h3><div>{details}</div></article>",
                "list": f"<li>{name}{details}</li>",
            }
            rows.append(forms.get(design.listing) or _row([name, *cells]))
        content = f"<ul>{''.join(rows)}</ul>"
        if design.listing == "table":
            heads = [escape(section.labels[key]) for key in (section.subject.key, *section.columns)]
            content = f"<table>{_row(heads + [''] * design.row_actions, 'th')}{''.join(rows)}</table>"
        content = content if found else f"<p>{say('generic.messages.nothing', self._dice('nothing'))}</p>"
        content += _link(f"{section.path}?from={first + PAGE_ROWS}", "Next") if len(found) > first + PAGE_ROWS else ""
        top = self._search() if not design.search_in_header and section is self._site.main else ""
        if design.creating != "by search" or section is not self._site.main:
            top += _link(f"{section.path}/new", section.words["new"])
        elif query and query not in map(section.name_of, found):
            label = self._dice("create").choice([query, f"Create {query}", "Create it"])
            top += f"<p>This does not exist yet. You can start it: {_link(f'/s0/new?name={quote(query)}', label)}</p>"
        return self.frame(f"Results for {query}" if query else section.words["menu"], top + content)

    def record(self, section: Section, number: int) -> str:
        rng, record = self._dice("record"), section.records[number]
        facts = [(escape(label), _shown(record[key])) for key, label in section.labels.items() if record[key] != ""]
        details = rng.choice(
            [
                f"<table>{''.join(map(_row, facts))}</table>",
                f"<dl>{''.join(f'<dt>{label}</dt><dd>{value}</dd>' for label, value in facts)}</dl>",
                "".join(f"<p><b>{label}:</b> {value}</p>" for label, value in facts),
            ]
        )
        extras = "".join(_link("#", each) for each in rng.sample(lines_of("generic.labels.record_extras"), 3))
        actions = self._actions(section, number) + extras
        actions = _menu("Actions", actions) if self._design.actions_in_menu else actions
        return self.frame(section.name_of(number), rng.choice([actions + details, details + actions]))

    def _creating(self, section: Section, path: str, posted: Record) -> str:
        key, name = section.subject.key, self._query.get("name") or self._query.get(section.subject.key)
        if self._design.creating == "name first" and not name and not posted:
            button = f'<button name="send">{section.words["next"]}</button>'
            return self.frame(
                section.words["new"], f'<form action="{path}">{self._control(section, key, "")}{button}</form>'
            )
        form = self._form(section, path, {key: name} if name else posted, section.words["send"], key if name else "")
        return self.frame(f"Creating {name}" if name else section.words["new"].strip("+ ") or "New", form)

    def at(self, path: str, posted: Record) -> str:
        site = self._site
        section, number, verb = site.locate(path)
        if section is None or verb == "thanks":
            label = site.links[int(path[2:])][0] if path[:2] == "/c" else "Thank you" if verb else "Welcome"
            rng = self._dice(path)
            return self.frame(label, "".join(f"<p>{escape(value_of_sort('text', rng))}</p>" for _ in range(2)))
        if not section.has_list:
            record = posted or section.records.get(0, {})
            return self.frame(section.words["menu"], self._form(section, path, record, section.words["send"]))
        if verb == "new":
            return self._creating(section, path, posted)
        if number is None or number not in section.records:
            return self.listing(section)
        name = section.name_of(number)
        if verb == "edit":
            is_fixed = self._design.creating == "by search"
            record, hidden = posted or section.records[number], section.subject.key if is_fixed else ""
            return self.frame(f"Edit {name}", self._form(section, path, record, section.words["save"], hidden))
        if verb == "delete":
            question = escape(say("generic.messages.sure", self._dice("sure"), record=name, noun="entry"))
            button = f'<button name="send">{section.words["confirm"]}</button>{_link(section.path, "Cancel")}'
            return self.frame("Are you sure?", f'<p>{question}</p><form method="post">{button}</form>')
        return self.record(section, number)


@contextlib.contextmanager
def serving_site(current: Callable[[], Site]) -> Iterator[str]:
    """Serves whichever site `current` returns, and yields the origin."""

    class Handler(BaseHTTPRequestHandler):
        def _send_page(self, posted: Record) -> None:
            address = urlsplit(self.path)
            if address.path == "/favicon.ico":
                return self.send_error(404)
            html = _Pages(current(), dict(parse_qsl(address.query))).at(address.path, posted)
            return send_html(self, html)

        def do_GET(self) -> None:
            self._send_page({})

        def do_POST(self) -> None:
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode(), True))
            if not (path := current().post(urlsplit(self.path).path, form)):
                return self._send_page({**form})
            self.send_response(303)
            self.send_header("Location", path)
            return self.end_headers()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
