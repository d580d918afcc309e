"""Routines that are written out by hand, for the tests of edits, routes and screens."""

from backseat_shared.protocol.calls import Click, Select, Write
from backseat_shared.routines.routine import Description, Evidence, Expectation, Parameter, Routine, Row, Step


def recipe_routine(origin="http://recipes.test"):
    """Adds a recipe with the constant note "Try it", ticks its tags, and saves it."""
    form, saved = f"{origin}/new", f"{origin}/recipes/{{title:slug}}/try-it"

    def step(call, role, label, row=None, **more):
        return Step(call=call, element=Description(role=role, label=label, row=row), address=form, **more)

    return Routine(
        sentence="Add the {course} {title}, tagged {tags}",
        start=form,
        parameters=[
            Parameter(name="course", kind="option", example="soup", label="Course", choices=["soup", "cake"]),
            Parameter(name="title", kind="text", example="Leek soup", label="Title"),
            Parameter(name="tags", kind="row", example="quick\ncheap", is_list=True),
        ],
        steps=[
            step(Write(target="Title (1)", message="{title}"), "textbox", "Title"),
            step(Select(target="Course", option="{course}"), "combobox", "Course"),
            step(Write(target="Note", message="Try it"), "textbox", "Note"),
            step(Click(target="Use (quick)"), "checkbox", "Use", Row(cell="{tags}"), checked=True, repeats="tags"),
            step(
                Click(target="Save"),
                "button",
                "Save",
                writes=True,
                record=[Evidence(source="field", text="Note: Try it ")],
                expects=Expectation(address=saved, shows=["{title}", "Try it", "Try it again"]),
            ),
        ],
    )


GUEST_FORM = """<!doctype html><title>Guests</title><h1>Guests</h1><form method=post action=/saved>
<label>Full name <input name=guest></label> <label>Town <input name=town></label> <button>Add</button></form>"""


def guest_routine(origin="http://127.0.0.1:8000", button="Add"):
    start = f"{origin}/new"
    fields = {"guest": ("Full name", "Ann Lee"), "town": ("Town", "Bath")}
    writes = [
        Step(
            call=Write(target=label, message=f"{{{name}}}"),
            element=Description(role="textbox", label=label, field=name),
            address=start,
            expects=Expectation(address=start),
        )
        for name, (label, _) in fields.items()
    ]
    send = Step(
        call=Click(target=button),
        element=Description(role="button", label=button),
        address=start,
        writes=True,
        expects=Expectation(address=f"{origin}/saved", gained=["text:saved"], sent=True),
    )
    parameters = [Parameter(name=name, kind="text", label=e[0], example=e[1]) for name, e in fields.items()]
    return Routine(sentence="Add {guest} of {town}", start=start, parameters=parameters, steps=[*writes, send])
