"""A routine that is written out by hand, for the tests of edits, routes and screens."""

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
