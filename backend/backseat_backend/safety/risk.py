"""Whether a call looks irreversible, judged from what it would reach. `harmless.py` says if it may run unasked."""

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from backseat_backend.safety import risk_words as words
from backseat_shared.protocol.calls import Call, PressKeys
from backseat_shared.protocol.observation import Form, Hit, Observation

KINDS = {"pay": words.PAYS, "delete": words.DELETES, "send": words.SENDS, "confirm": words.COMMITS, "end": words.ENDS}
# Using these changes a form, and sends nothing.
INERT_ROLES = ("textbox", "checkbox", "radio", "tab", "select", "combobox", "slider", "list", "html", "body")
MOVING_KEYS = re.compile(r"(shift\+)?(tab|esc(ape)?|(arrow)?(up|down|left|right)|page(up|down)|home|end)")
EDITING_KEYS = re.compile(r"(shift\+)?(.|space|backspace|del(ete)?)|(ctrl|control|meta|cmd|command)\+[azy]")
KNOWN_SCRIPTS = ("LATIN", "CYRILLIC", "CJK", "HIRAGANA", "KATAKANA")


def plain_words(text: str) -> str:
    """Returns lower-case words, also out of `camelCase`, `snake_case` and full-width letters, with none invisible."""
    text = "".join(each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf")
    return re.sub(r"[\s_/.=&?-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)).casefold().strip()


def _label_risk(label: str) -> str | None:
    label = re.sub(r"^order (by|history|status|details)\b", "", plain_words(label))
    return next((f"it may {kind} something" for kind, pattern in KINDS.items() if pattern.search(label)), None)


def _icon_risk(hints: str) -> str | None:
    hints = plain_words(hints)
    return next((f"it may {kind} something" for kind, icon in words.ICONS.items() if icon.search(hints)), None)


def _address_risk(url: str | None) -> str | None:
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return "its address cannot be read"
    found = words.ADDRESSES.search(plain_words(unquote(f"{parts.path} {parts.query}")))
    return f"its address says “{found[0]}”" if found else None


def _form_risk(form: Form) -> str | None:
    label, _, hints = form.submit.partition(" | ")
    if form.takes_card:
        return "it sends a form with card details"
    risk = _label_risk(label) or _icon_risk(hints) or _address_risk(form.action) or _address_risk(f"?{form.commands}")
    if risk:
        return risk
    harmless = form.method in ("get", "dialog") or (form.method == "post" and words.HARMLESS.search(plain_words(label)))
    return None if harmless else "it sends a form"


def _is_understood(hit: Hit) -> bool:
    letters = [unicodedata.name(each, "") for each in hit.name if each.isalpha()]
    known = all(letter.startswith(KNOWN_SCRIPTS) for letter in letters)
    return known and (hit.language.lower().partition("-")[0] or "en") in words.LANGUAGES


def _press_risk(hit: Hit) -> str | None:
    """Returns the risk of clicking the element, or of pressing Enter or Space on it."""
    name, is_sender = plain_words(hit.name), hit.form is not None and hit.role in ("button", "link")
    if hit.role in INERT_ROLES:
        return None
    if risk := _label_risk(hit.name) or _icon_risk(hit.hints) or _address_risk(hit.href):
        return risk
    if hit.form and is_sender and (risk := _form_risk(hit.form)):
        return risk
    if (risk := _label_risk(hit.context)) and not words.DECLINES.search(name):
        return risk
    if (hit.href or "").startswith("http") and not (hit.href or "").endswith("#"):
        return None
    is_icon = name in ("", hit.role) or name.endswith(" icon") or not any(map(str.isalpha, name))
    if is_icon and not words.HARMLESS_ICONS.search(f"{name} {plain_words(hit.hints)}"):
        return "nothing says what it does"
    return None if _is_understood(hit) else "its label is in a language that the guard does not read"


def _enter_risk(hit: Hit) -> str | None:
    if hit.form and (hit.field != "search" or hit.form.method != "get"):
        return _form_risk(hit.form) or (_press_risk(hit) if hit.field is None else None)
    if hit.field is None:
        return "Enter may set off anything here" if hit.role in INERT_ROLES else _press_risk(hit)
    return None if hit.field == "search" else "Enter may send what was typed"


def keys_of(call: PressKeys) -> list[str]:
    """Returns the presses in lower case. Two rounds stand for any more."""
    return [key.lower() for key in (["+".join(call.keys)] if call.is_hotkey else call.keys)] * min(call.presses, 2)


def _keys_risk(call: PressKeys, hit: Hit) -> str | None:
    moved = False
    for key in keys_of(call):
        if MOVING_KEYS.fullmatch(key):
            moved = moved or hit.field is None or key.endswith("tab")
        elif moved:
            return f"it is not known what {key} would reach"
        elif key in ("enter", "return"):
            moved = True
            if risk := _enter_risk(hit):
                return risk
        elif hit.field is None and key in ("space", " "):
            if risk := _press_risk(hit):
                return risk
        elif hit.field is None or not EDITING_KEYS.fullmatch(key):
            return f"{key} may be a shortcut that sends or deletes"
    return None


def risk_of(call: Call, hits: Sequence[Hit], observation: Observation) -> str | None:
    """Returns why the call may not be possible to undo, or None."""
    match call.name:
        case "click":
            return _press_risk(hits[0])
        case "press_keys":
            return _keys_risk(call, hits[0])
        case "select":
            is_list = hits[0].role in ("select", "combobox", "textbox")
            return _label_risk(call.option) or (None if is_list else _press_risk(hits[0]))
        case "drag":
            # A drag that ends where it began is a click.
            pressed = _press_risk(hits[0]) if hits[0].role in ("button", "link") else None
            return pressed or _label_risk(hits[1].name) or _icon_risk(hits[1].hints)
        case "dialog":
            asks = observation.dialog is None or observation.dialog.kind != "alert"
            return "it answers the page's question with yes" if call.accept and asks else None
        case "goto_url":
            return _address_risk(call.url)
        case "upload":
            return "it sends a file"
        case _:
            return None
