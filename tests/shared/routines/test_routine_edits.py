import random

import pytest

from backseat_shared.errors import BackseatError
from backseat_shared.routines import edit
from backseat_shared.routines.routine import Place
from backseat_shared.routines.templates import fill, names_in, readable
from sample_routines import recipe_routine

RECIPE = recipe_routine()


def test_what_later_steps_expect_follows_a_changed_constant():
    changed = edit.change_constant(RECIPE, 3, "Serve {hot}")
    assert edit.constant_of(changed.steps[2]) == "Serve {hot}"
    expects = changed.steps[-1].expects
    assert [fill(each, {"title": "Pie"}) for each in expects.shows] == ["Pie", "Serve {hot}", "Try it again"]
    assert expects.address == "http://recipes.test/recipes/{title:slug}/serve-hot"


def test_a_constant_becomes_a_parameter_and_a_constant_again():
    opened = edit.make_parameter(RECIPE, 3, "note", f"{readable(RECIPE.sentence)}: [note]")
    assert (opened.steps[2].call.message, opened.examples["note"]) == ("{note}", "Try it")
    assert opened.steps[-1].expects.address.endswith("/{note:slug}")
    assert opened.steps[-1].record[0].text == "Note: {note} "
    closed = edit.make_constant(opened, "note", "Try it")
    assert (closed.steps, closed.parameters) == (RECIPE.steps, RECIPE.parameters)
    assert edit.change_constant(closed, 3, "Yum").sentence.endswith("{tags}: Yum")


def test_a_list_that_becomes_a_constant_has_a_step_for_each_item():
    fixed = edit.make_constant(RECIPE, "tags", "vegan\n\n mild ")
    assert [(edit.constant_of(step), step.repeats) for step in fixed.steps[3:5]] == [("vegan", None), ("mild", None)]
    assert fixed.sentence.endswith("tagged vegan, mild") and len(fixed.steps) == 6


def test_a_removed_step_is_no_longer_expected_and_hands_on_what_it_read():
    steps = [*RECIPE.steps]
    steps[2] = steps[2].model_copy(update={"reads": {"number": Place()}})
    shorter = edit.remove_step(RECIPE.model_copy(update={"steps": steps}), 3)
    assert [*shorter.steps[2].reads] == ["number"]
    assert shorter.steps[-1].expects.shows == ["{title}", "Try it again"]


@pytest.mark.parametrize(
    ("change", "arguments", "reason"),
    [
        (edit.reword, ["Add the [course] [titel] [tags]"], r"lacks \[title\]"),
        (edit.reword, ["[course] [title], [tags]"], "a word of its own"),
        (edit.remove_step, [1], r"Only this step uses \[title\]"),
        (edit.remove_step, [0], "no step 0"),
        (edit.change_constant, [1, "Pie"], "no constant"),
        (edit.change_constant, [3, " "], "is empty"),
        (edit.make_parameter, [3, "note", "Add the [course] [title] [tags]"], r"lacks \[note\]"),
        (edit.make_parameter, [3, "title", "Add [title]"], "already has"),
        (edit.make_parameter, [3, "my note", "Add [my note]"], "letters, digits"),
        (edit.make_constant, ["size", "big"], "no parameter"),
        (edit.make_constant, ["tags", "\n".join(map(str, range(300)))], "over a limit"),
    ],
)
def test_an_edit_that_would_break_the_routine_is_refused(change, arguments, reason):
    with pytest.raises(BackseatError, match=reason):
        change(RECIPE, *arguments)


def test_brackets_and_braces_in_a_sentence_stay_text():
    pieces, draw = ["[", "]", "{", "}", "{title}", "[other]", "\\1", " ", "é"], random.Random(0)
    for _ in range(300):
        around = ["".join(draw.choices(pieces, k=3)) for _ in range(3)]
        sentence = f"Add {around[0]}[course]{around[1]}[title]{around[2]}[tags]"
        template = edit.reword(RECIPE, sentence).sentence
        assert (readable(template), names_in(template)) == (sentence, ["course", "title", "tags"])
