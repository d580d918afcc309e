"""Tasks that a model wrote for particular pages, one JSON object to a line, and the text that it was shown of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from backseat_shared.prompt.budget import estimate_tokens
from backseat_shared.prompt.page_view import view_of
from backseat_shared.protocol.calls import Call, Click, Done, PressKeys, Select, Write
from backseat_shared.protocol.observation import Observation, element_named
from scripts.starter.filling import call_to_set
from scripts.starter.visits import Visit

ENTER = "(Enter)"

Kind = Literal["forms", "steps", "questions", "remarks"]


class Steps(BaseModel):
    fill: dict[str, str | bool] = {}
    """Values by the names of fields."""
    click: list[str] = []
    """The elements of which any one may be clicked after that, or `ENTER`."""

    def calls_on(self, page: Observation) -> list[Call]:
        """Raises `LookupError` if the page lacks an element."""
        calls: list[Call | None] = []
        for name, value in self.fill.items():
            if (field := element_named(name, page)) is None:
                raise LookupError(name)
            call = call_to_set(field, value)
            is_chosen = isinstance(call, Write) and "editable" not in field.states
            calls.append(Select(target=name, option=str(value)) if is_chosen else call)
        if self.click[:1] == [ENTER]:
            calls.append(PressKeys(keys=["Enter"]))
        elif self.click:
            if not (names := [name for name in self.click if element_named(name, page)]):
                raise LookupError(self.click[0])
            calls.append(Click(target=names[0]))
        return [*filter(None, calls)]


class Case(Steps):
    page: str
    task: str
    answer: list[str] = []
    """The answers of which any one is right."""
    leave_by: str = ""
    """A link that is clicked before the model's first turn, so that it has to answer from its notes."""
    proposed: Steps | None = None
    remark: str = ""
    """What the user says to the proposal. The case's own steps are what is right after that."""

    @property
    def kind(self) -> Kind:
        if self.remark or self.answer:
            return "remarks" if self.remark else "questions"
        return "forms" if len(self.fill) > 1 else "steps"

    def calls_on(self, page: Observation) -> list[Call]:
        return [Done(response=self.answer[0])] if self.answer else super().calls_on(page)


def read_cases(paths: Iterable[Path]) -> list[Case]:
    return [Case.model_validate_json(line) for path in sorted(paths) for line in path.read_text().splitlines() if line]


def page_id(visit: Visit) -> str:
    address = urlsplit(visit.context.observation.url)
    return f"{visit.site} {address.path}{f'?{address.query}' if address.query else ''}"


def for_a_writer(visit: Visit, tokens: int) -> str:
    """Describes a page as an endpoint reads it."""
    page = visit.context.observation
    in_forms = [each.name for each in page.elements if each.form is not None][:30]
    lines, _ = view_of(page, [], "", tokens, estimate_tokens, in_forms)
    return "\n".join([f"=== {page_id(visit)}", f"Title: {page.title}", *lines, ""])
