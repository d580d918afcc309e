"""What makes two steps alike, so that allowing one may stand for the other."""

import hashlib
import json
import re
from collections.abc import Sequence

from backseat_backend.safety.addresses import shape_of
from backseat_backend.safety.harmless import address_doubt, is_worded_as_act, leads_to_page
from backseat_backend.safety.risk import plain_words, risk_of
from backseat_backend.wording import describe
from backseat_shared.protocol.calls import Call
from backseat_shared.protocol.observation import Hit, Observation
from backseat_shared.sites import site_of

_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»')
_MAX_LABEL = 120


def _without_record(text: str, row: Sequence[str] = ()) -> str:
    """Returns the text with a mark for each number, each quotation, and each text of its row."""
    for piece in sorted(row, key=len, reverse=True):
        # The first word stays, or "Refund" beside the status "Refund" would be like any other button.
        text = re.sub(rf"(?<=\W){re.escape(piece)}(?!\w)", "…", text)
    return re.sub(r"\d+", "…", _QUOTED.sub("…", text))


def _is_named_by_row(hit: Hit, is_lasting: bool) -> bool:
    """Whether its label is the name of a record, so that only its place and its address say what it does."""
    if hit.href:
        is_action = hit.has_twin or hit.looks_like_button or hit.form or is_worded_as_act(hit) or address_doubt(hit)
        return leads_to_page(hit) and not is_action
    if hit.likeness.startswith(("tr<", "article<")):
        return True
    is_in_list = "<tr<" in hit.likeness or "<li<" in hit.likeness
    is_item = hit.likeness.startswith("li<") and hit.role == "button"
    return not is_lasting and (is_item or (is_in_list and hit.role in ("checkbox", "radio", "textbox")))


def _describe_hit(hit: Hit, is_lasting: bool) -> list[object]:
    label = "" if _is_named_by_row(hit, is_lasting) else _without_record(hit.name, hit.row).casefold()
    is_icon = hit.name in ("", hit.role) or not any(map(str.isalpha, hit.name))
    address = shape_of(hit.href) if hit.href and leads_to_page(hit) else ""
    if not is_lasting and not label:
        address = ""  # the records of one list may be named in their addresses
    form = None
    if hit.form:
        submit = _without_record(hit.form.submit.partition(" | ")[0], hit.row)
        form = hit.form.method, shape_of(hit.form.action), hit.form.commands, submit
    hints = _without_record(plain_words(hit.hints)) if is_icon else ""
    dialog = _gist(hit.context, is_lasting)
    return [hit.role, hit.likeness, site_of(hit.url), label, hints, address, form, dialog]


def _gist(question: str, is_lasting: bool) -> str:
    """Returns a dialog's question without its record. Within a task, capitalised names and mail addresses go too."""
    text = _without_record(question)
    return text if is_lasting else re.sub(r"(?<=\w )(?:(?:[^\W_a-z]\S*|\S+@\S+) ?)+", "…", text)


def likeness_of(call: Call, hits: Sequence[Hit], observation: Observation, *, is_lasting: bool) -> str:
    """Returns a hash that is equal for the same step on another record. For a permit, fewer steps count as such."""
    details: object = None
    if call.name == "click":
        details = call.button, call.clicks, call.modifiers
    elif call.name == "press_keys":
        details = call.keys, call.presses, call.is_hotkey
    elif call.name == "select":
        details = call.option
    elif call.name == "goto_url":
        details = site_of(call.url), shape_of(call.url)
    elif call.name == "dialog" and observation.dialog:
        details = call.accept, observation.dialog.kind, _gist(observation.dialog.message, is_lasting)
    reached = [_describe_hit(hit, is_lasting) for hit in hits]
    key = [call.name, site_of(observation.url), details, risk_of(call, hits, observation), reached]
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()


def describe_likeness(call: Call, hits: Sequence[Hit], observation: Observation) -> str:
    """Words a step for the list of what a site allows, without its record and without any typed text."""
    names = [
        "an item" if _is_named_by_row(hit, is_lasting=True) else f"“{_without_record(hit.name, hit.row) or hit.role}”"
        for hit in hits
    ]
    dialog = observation.dialog.message if observation.dialog else next((hit.context for hit in hits), "")
    match call.name:
        case "click":
            words = f"Click {names[0]}"
        case "press_keys":
            words = f"{describe(call)} in {names[0]}"
        case "select":
            words = f"Choose “{call.option}” in {names[0]}"
        case "drag":
            words = f"Drag {names[0]} to {names[1]}"
        case "write":
            words = f"Set {names[0]}"
        case "upload":
            words = f"Upload a file to {names[0]}"
        case "goto_url":
            words = f"Open /{shape_of(call.url).rstrip('?')}"
        case _:
            words = "Accept the dialog"
    words += f" after “{_without_record(dialog)}”" if dialog else ""
    return words if len(words) <= _MAX_LABEL else f"{words[: _MAX_LABEL - 1]}…"
