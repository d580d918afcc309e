"""What a routine consists of. It is stored, exported and imported in this form.

A template is text with slots such as `{title}` or `{title:slug}`. See `templates.py`.
"""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from backseat_shared.protocol.base import Wire
from backseat_shared.protocol.calls import MAX_TEXT, Call

MAX_STEPS, MAX_PARAMETERS, MAX_ITEMS = 200, 30, 100

Name = Annotated[str, Field(pattern=r"^\w{1,40}$")]
Template = Annotated[str, Field(max_length=MAX_TEXT)]
Values = Mapping[str, str]
"""By parameter name. A list has one item on each line."""


class Parameter(Wire):
    name: Name
    kind: Literal["text", "option", "row", "address"]
    example: str = Field(max_length=MAX_TEXT, description="The value that it was shown with")
    label: str = Field(default="", description="What the page called the field or the list")
    choices: list[str] = Field(default_factory=list, description="The options or rows that the page offered then")
    is_list: bool = Field(default=False, description="The steps that use it are repeated for each item")


class Column(Wire):
    """Which of a row's cells names its record."""

    position: int | None = Field(default=None, description="Among the cells of a table's row")
    heading: str = ""
    mark: str = Field(default="", description="Outside a table, the cell's first class")


class Row(Wire):
    """Which of several like elements is meant: the one that stands with this text."""

    cell: Template
    exact: bool = Field(default=True, description="The text is a whole cell, and not some words of one")
    height: int = Field(default=0, description="How many ancestors lie between the element and its row")
    path: str = Field(default="", description="The tags of the cell and of its parent")
    column: Column | None = None
    also: list[Template] = Field(default_factory=list, description="Other cells that the row must have")


class Description(Wire):
    """An element by many properties, so that it is found again when some have changed. Empty means unknown."""

    role: str
    label: Template
    tag: str = ""
    id: Template = ""
    field: Template = ""
    hint: Template = ""
    classes: str = ""
    path: str = Field(default="", description="Its nearest ancestors")
    near: Template = Field(default="", description="The text before it")
    href: Template = ""
    form: Template = Field(default="", description="The method and the address of its form")
    place: int = Field(default=0, description="How many like elements come before it")
    others: list[str] = Field(default_factory=list, description="The labels of like controls, which it is not")
    row: Row | None = None


class Place(Wire):
    """Where a text stands on a page."""

    path: str = Field(default="", description="Its node and the nearest ancestors")
    column: int = Field(default=0, description="Its position in its row, or else among its siblings")
    order: int = Field(default=0, description="Which of the page's like nodes it is; -1 is the last")
    near: Template = Field(default="", description="The label before its node, if it has one")
    before: Template = Field(default="", description="What leads up to it within its node")
    after: Template = ""
    example: str = ""
    row: Row | None = None
    field: Description | None = Field(default=None, description="If it is what a field holds")


class Expectation(Wire):
    """The state that a step led to, as far as it differed from the state before."""

    address: Template = ""
    gained: list[str] = Field(default_factory=list, description="Features of the page that were new")
    lost: list[str] = Field(default_factory=list)
    shows: list[Template] = Field(default_factory=list, description="Values that the page then showed")
    hides: list[Template] = Field(default_factory=list, description="Rows that had gone")
    complaints: list[str] = Field(default_factory=list, description="Marks of an error that were there even so")
    sent: bool = Field(default=False, description="A request that writes was sent")


class Evidence(Wire):
    """A value with the words on either side of it, as a page showed it."""

    source: Literal["heading", "address", "field", "text"]
    text: Template


class Step(Wire):
    call: Call = Field(description="Its texts are templates, and its target is only the name that it had then")
    element: Description | None = None
    end_element: Description | None = Field(default=None, description="Where a drag ends")
    address: Template = Field(default="", description="Of the page that it was made on")
    record: list[Evidence] = Field(default_factory=list, description="What told which record that page was about")
    reads: dict[Name, Place] = Field(default_factory=dict, description="Values that are read off its page first")
    checked: bool | None = Field(default=None, description="The state in which it leaves a box")
    repeats: Name | None = Field(default=None, description="The list for each of whose items it is done")
    kept: bool = Field(default=False, description="Its field still held the value when the form was sent")
    optional: bool = Field(default=False, description="It only made way for the next step, as closing a banner does")
    writes: bool = False
    expects: Expectation = Field(default_factory=Expectation)


class Routine(Wire):
    sentence: Template
    start: Template = Field(description="The address that it begins at")
    parameters: list[Parameter] = Field(default_factory=list, max_length=MAX_PARAMETERS)
    steps: list[Step] = Field(max_length=MAX_STEPS)
    answer: Place | None = Field(default=None, description="On the last page, if the task is a question")
    joiner: str = Field(default="", description="The word before a list's last item in the shown sentence")
    end_record: list[Evidence] = Field(default_factory=list, description="As a step's `record`, for the last page")

    @property
    def writes(self) -> bool:
        return any(step.writes for step in self.steps)

    @property
    def examples(self) -> dict[str, str]:
        return {each.name: each.example for each in self.parameters}
