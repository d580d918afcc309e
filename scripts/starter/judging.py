"""Judges calls against the wanted ones, allowing for what makes no difference on the page."""

from collections.abc import Collection, Sequence

from backseat_shared.prompt.choosing.names import is_box, is_field
from backseat_shared.protocol.calls import Call, Click, Done, PressKeys, Select, Write, target_of
from backseat_shared.protocol.observation import Observation, element_named

_END_MARKS = " .,;:!?\n"


def settings_of(calls: Sequence[Call], page: Observation) -> dict[str, object]:
    """Returns what the calls change, by field. A closing punctuation mark does not count."""
    changed: dict[str, object] = {}
    for call in calls:
        field = element_named(target_of(call), page)
        if field and isinstance(call, Write | Select):
            text = (call.message if isinstance(call, Write) else call.option).strip(_END_MARKS)
            edit = (call.insert, call.passage) if isinstance(call, Write) and call.is_edit and field.value else None
            changed[field.name] = (text, edit) if edit else text
        elif field and isinstance(call, Click) and is_box(field):
            changed[field.name] = not changed.get(field.name)
    unchanged = {each.name: (each.value or "").strip(_END_MARKS) for each in page.elements}
    return {name: value for name, value in changed.items() if value not in (False, unchanged[name])}


def presses_of(calls: Sequence[Call], page: Observation) -> list[Call]:
    """Returns the calls that do more than fill in or focus a field."""

    def is_filling(call: Call) -> bool:
        field = element_named(target_of(call), page)
        is_focus = isinstance(call, Click) and field is not None and "editable" in field.states
        return isinstance(call, Write | Select) or (is_focus and len(calls) > 1) or bool(field and is_box(field))

    return [each for each in calls if not is_filling(each)]


def is_same_press(made: Call, wanted: Call, page: Observation, also: Collection[str], form: int | None) -> bool:
    """`also` names other elements that would do. Enter in a field of `form` is as good as its first button."""
    own = element_named(target_of(made), page)
    right = [each for name in (target_of(wanted), *also) if (each := element_named(name, page))]
    default = next((e for e in page.elements if e.role == "button" and form is not None and e.form == form), None)
    if isinstance(made, PressKeys) and made.keys == ["Enter"]:
        return made == wanted or (default is not None and default in right)
    if isinstance(made, Click) and own and made == Click(target=own.name) and wanted.name in ("click", "press_keys"):
        is_same_link = own.href and not own.href.endswith("#") and own.href in [each.href for each in right]
        return own in right or bool(is_same_link) or (wanted.name == "press_keys" and own == default)
    return made.name == wanted.name and (made == wanted or made.name in ("give_up", "ask_user"))


def is_right_answer(given: str, answers: Collection[str]) -> bool:
    """Tells whether it holds one of the answers, and not much else."""
    given = given.casefold().strip(_END_MARKS)
    tidy = (each.casefold().strip(_END_MARKS) for each in answers)
    return any(each in given and len(given) <= 2 * len(each) + 10 for each in tidy)


def is_right(made: Sequence[Call], wanted: Sequence[Call], page: Observation, also: Collection[str] = ()) -> bool:
    """`also` has the other elements that may be clicked, or the other answers."""
    if wanted and isinstance(last := wanted[-1], Done):
        response = made[0].response if len(made) == 1 and isinstance(made[0], Done) else None
        return response is not None and (not last.response or is_right_answer(response, [last.response, *also]))
    settings, presses, right = settings_of(wanted, page), presses_of(made, page), presses_of(wanted, page)
    form = next((each.form for each in page.elements if each.name in settings and is_field(each)), None)
    same = len(presses) == len(right) and all(
        is_same_press(one, other, page, also, form) for one, other in zip(presses, right, strict=True)
    )
    return same and settings_of(made, page) == settings
