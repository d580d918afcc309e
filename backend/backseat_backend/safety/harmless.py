"""Whether a call is known to be harmless. It goes by structure first, and what it does not know is in doubt."""

import re
from collections.abc import Sequence
from urllib.parse import urldefrag

from backseat_backend.safety import risk_words as words
from backseat_backend.safety.addresses import commands_in, ends_in_id, may_change_data
from backseat_backend.safety.risk import MOVING_KEYS, keys_of, plain_words, risk_of
from backseat_shared.protocol.calls import Call, PressKeys
from backseat_shared.protocol.observation import Form, Hit, Observation

_UNKNOWN = "it is not known what this does"
_AT_ONCE = "this may take effect at once"
_BY_GET = "this address may change something"
_CHOICES = ("checkbox", "radio", "select", "slider", "switch")
_PRESSED = ("button", "link", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "treeitem", "canvas")
_WORDS_OF_A_TITLE = 5
_STEPPING_KEYS = re.compile(r"(shift\+)?((arrow)?(up|down|left|right)|page(up|down)|home|end)")


def leads_to_page(hit: Hit) -> bool:
    """Whether it is a link to another address, as opposed to `#`, a script or the page itself."""
    address, fragment = urldefrag(hit.href or "") if (hit.href or "").startswith("http") else ("", "")
    is_elsewhere = address != hit.url.partition("#")[0] or fragment.startswith(("/", "!/"))
    return bool(address) and is_elsewhere and not (hit.href or "").endswith("#")


def address_doubt(hit: Hit) -> str | None:
    """Returns a doubt if the link's address alone suggests that opening it changes data."""
    return _BY_GET if may_change_data(hit.href or "", plain_words(hit.name)) else None


def is_worded_as_act(hit: Hit) -> bool:
    return words.ACTS.search(plain_words(hit.name)) is not None


def _only_looks(hit: Hit) -> bool:
    """Tells whether the control's whole label is one that only shows or hides something."""
    label = plain_words(hit.name).removesuffix(" icon").strip(" .…<>«»←→\u2039\u203a")
    if hit.context and words.BACKS_OUT.fullmatch(label):
        # "Cancel" may be the very thing that a dialog asks about.
        return len(re.findall(re.escape(label), plain_words(hit.context))) <= 1
    is_paging = hit.in_navigation and (label.isdigit() or not label)
    return is_paging or (not hit.context and bool(words.LOOKS.fullmatch(label)))


def _form_doubt(form: Form) -> str | None:
    """Returns a doubt unless the form is a search or routine. GET says little: a form that a script sends has it."""
    label = plain_words(form.submit.partition(" | ")[0])
    if commands_in(form.commands) and not words.ROUTINE_FORMS.fullmatch(label):
        return _UNKNOWN
    is_search = form.method == "get" and form.searches and not may_change_data(form.action)
    return None if is_search or words.ROUTINE_FORMS.fullmatch(label) else _UNKNOWN


def _choice_doubt(hit: Hit) -> str | None:
    waits = hit.waits and hit.listeners != "own" and hit.role != "switch"
    return None if waits or hit.listeners == "none" else _AT_ONCE


def _names_record(hit: Hit) -> bool:
    """Whether it is like the router's link to a mail: a line of text, and an address that ends in an id."""
    return len(hit.name.split()) >= _WORDS_OF_A_TITLE and not hit.has_twin and ends_in_id(hit.href or "")


def _link_doubt(hit: Hit) -> str | None:
    is_scripted = hit.listeners == "own"
    if hit.jumps and not (is_scripted or hit.looks_like_button or is_worded_as_act(hit)):
        return None
    if doubt := address_doubt(hit):
        return doubt
    if _only_looks(hit):
        return None
    if not leads_to_page(hit):
        is_inert = hit.listeners == "none" and (hit.href or "").startswith("http")
        return None if is_inert and not is_worded_as_act(hit) else _UNKNOWN
    if not is_scripted and words.VIEWS.fullmatch(plain_words(hit.name)):
        return None
    # The same label in every row is something to do to the row.
    is_for_row = hit.has_twin and bool(hit.row) and not hit.in_navigation
    is_action = hit.looks_like_button or is_for_row or is_worded_as_act(hit)
    return _UNKNOWN if is_action or (is_scripted and not (hit.in_navigation or _names_record(hit))) else None


def _press_doubt(hit: Hit) -> str | None:
    if hit.field is not None or hit.role == "file":
        return None
    if hit.role in _CHOICES:
        return None if hit.role in ("select", "slider") and hit.listeners != "own" else _choice_doubt(hit)
    if hit.form:
        return _form_doubt(hit.form)
    if hit.discloses or hit.role in ("tab", "combobox"):
        return address_doubt(hit)
    if hit.href:
        return _link_doubt(hit)
    if hit.likeness.startswith("th<tr<thead") and not is_worded_as_act(hit):  # a column's head sorts
        return None
    if hit.role in _PRESSED:
        return None if _only_looks(hit) or words.ROUTINE_FORMS.fullmatch(plain_words(hit.name)) else _UNKNOWN
    return None if hit.listeners == "none" else _UNKNOWN


def _keys_doubt(call: PressKeys, hit: Hit) -> str | None:
    """Returns a doubt about key presses. `risk_of` has already objected to shortcuts and keys after a focus move."""
    has_left = False
    for key in keys_of(call):
        doubt = None
        if _STEPPING_KEYS.fullmatch(key):
            if has_left:
                doubt = _UNKNOWN
            elif hit.role in _CHOICES:
                doubt = _choice_doubt(hit)
        elif key in ("enter", "return") and hit.form and (hit.field != "search" or hit.form.method != "get"):
            doubt = _form_doubt(hit.form)
        elif not MOVING_KEYS.fullmatch(key):
            doubt = _press_doubt(hit)
        if doubt:
            return doubt
        has_left |= key.endswith("tab")
    return None


def doubt_of(call: Call, hits: Sequence[Hit], observation: Observation) -> str | None:
    """Says why the call is not known to be harmless, or returns None if it is."""
    if risk := risk_of(call, hits, observation):
        return risk
    match call.name:
        case "click":
            return _choice_doubt(hits[0]) if hits[0].role == "slider" else _press_doubt(hits[0])
        case "press_keys":
            return _keys_doubt(call, hits[0])
        case "write":
            return _choice_doubt(hits[0]) if hits[0].role in _CHOICES else None
        case "select":
            return _choice_doubt(hits[0]) if hits[0].role == "select" or hits[0].field else _AT_ONCE
        case "drag":
            return _choice_doubt(hits[0]) if hits[0].role == "slider" else _AT_ONCE
        case "goto_url":
            labels = [plain_words(each.label) for each in observation.elements if each.href == call.url]
            return _BY_GET if any(may_change_data(call.url, label) for label in labels or [""]) else None
        case _:
            return None


def changes_nothing(call: Call, hits: Sequence[Hit], observation: Observation) -> bool:
    """Tells whether the call is harmless, or follows a plain link such as "Edit", which at most opens a form."""
    if doubt_of(call, hits, observation) is None:
        return True
    is_link = call.name == "click" and leads_to_page(hits[0]) and hits[0].listeners != "own" and not hits[0].form
    return is_link and not address_doubt(hits[0]) and not risk_of(call, hits, observation)
