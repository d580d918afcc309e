import pytest

from backseat_shared.prompt.context import Context, Step, build_prompt
from backseat_shared.protocol.calls import Click
from support import element, observation

CROWD = [element(f"Add product {number} to the list") for number in range(400)]


def listed(task, *elements, history=()):
    """These stand in the middle of a crowd of buttons, of which about ten fit."""
    page = observation(*CROWD[:200], *elements, *CROWD[200:])
    built = build_prompt(Context(task, history, page, None), 100, lambda text: len(text.split()))
    assert len(built.elements) < 20
    return {each.name for each in built.elements}


@pytest.mark.parametrize(
    ("task", "needed"),
    [
        ("Add the product Zanzibar to the list", element("Zanzibar highlights", "link", states=["offscreen"])),
        ("Change where it is delivered", element("Deliveries", "link", states=["offscreen"])),
        ("設定を開いてください", element("アカウント設定", "link")),
        ("Open the cafe", element("Cafés", "link")),
        ("Replace Smith", element("Field 9", "link", value="Jo Smith")),
        ("Ship to Norway", element("Country", "select", options=["Chile", "Norway"], states=["offscreen"])),
        ("Show the invoices", element("Icon", "link", href="https://shop.test/invoices")),
        ("Go on", element("Here", "link", states=["focused"])),
    ],
    ids=["rare word", "stem", "unspaced", "accent", "value", "option", "address", "focus"],
)
def test_the_needed_element_is_listed(task, needed):
    assert needed.name in listed(task, needed)


def test_a_wanted_fields_form_is_listed_with_its_button():
    far = {"states": ["offscreen", "editable"]}
    fields = [element(name, "textbox", **far) for name in ("Email", "First", "Last", "Street", "Town", "Zip")]
    assert {"Email", "Send"} <= listed("Give my email", *fields, element("Send", states=["offscreen"]))


def test_the_button_that_sends_a_long_form_is_listed():
    box, save = element("Newsletter", "checkbox", form=1), element("Save", states=["offscreen"], form=1)
    other = element("Search", states=["offscreen"], form=2)
    between = [element(f"Move {number} up") for number in range(40)]
    assert {"Save", "Search"} & listed("Tick newsletter", box, *between, other, save) == {"Save"}


def test_a_dialog_that_has_just_opened_is_listed():
    history = [Step([Click(target=CROWD[0].name)], ["clicked"], observation=observation(*CROWD))]
    assert "Yes" in listed("Add a product to the list", element("Yes", "link"), history=history)


def test_what_is_on_screen_comes_before_what_is_not():
    names = listed("Go on", element("Far", states=["offscreen"]), element("Near"))
    assert "Near" in names and "Far" not in names


def test_an_element_named_by_an_earlier_page_is_listed():
    first = observation(text="Your parcel is in locker Kestrel", url="http://shop.test/mail")
    history = [Step([Click(target="Lockers")], ["clicked"], observation=first)]
    assert "Kestrel" in listed("Collect my parcel", element("Kestrel", "link", states=["offscreen"]), history=history)
