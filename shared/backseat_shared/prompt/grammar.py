"""The replies that a local model may give on a page, as a Lark grammar for llguidance."""

from collections.abc import Iterable, Sequence

from backseat_shared.prompt.compact import quote
from backseat_shared.protocol.calls import MAX_CALLS_PER_TURN
from backseat_shared.protocol.observation import Element

KEYS = ("Enter", "Tab", "Escape", "ArrowDown", "ArrowUp")
STRING = r'/"([^"\\\x00-\x1f]|\\["\\nt])*"/'


def one_of(texts: Iterable[str]) -> str:
    return f"({' | '.join(quote(text) for text in dict.fromkeys(texts))})"


def reply_grammar(elements: Sequence[Element], dialog_open: bool = False) -> str:
    """Builds the page's grammar. `done` stands alone, so that the model sees its last call's effect before it ends."""
    if dialog_open:
        return f"start: {one_of(['dialog(True)', 'dialog(False)'])}"
    fixed = [*(f"press_keys({quote(key)})" for key in KEYS), 'scroll("down")', 'scroll("up")', "go_back()"]
    fields, waiting = [], []
    for element in elements:
        name = quote(element.name)
        if "disabled" in element.states:
            waiting += [f"click({name})"] if element.role == "button" else []
            continue
        if element.options:
            fixed += [f"select({name}, {quote(option)})" for option in element.options]
        else:
            fixed.append(f"click({name})")
        if "editable" in element.states:
            fields.append(f"write({name}, ")
    # An earlier call of the turn may enable a button.
    later = f"(CALL | {one_of(waiting)})" if waiting else "CALL"
    return (
        f'start: DONE | CALL ("\\n" {later}){{0,{MAX_CALLS_PER_TURN - 1}}}\n'
        f'CALL: {one_of(fixed)} | {one_of([*fields, "goto_url("])} STRING ")"\n'
        'DONE: "done(" STRING? ")"\n'
        f"STRING: {STRING}"
    )
