"""What the user has let through the fence, so that one version of a routine can be practised."""

from pydantic import BaseModel, ConfigDict, Field

from backseat_shared.routines.routine import Routine
from backseat_shared.routines.templates import parts_of

ANY_ID, ANYTHING = "{#}", "{*}"
_SHOWN_LENGTH = 200


class RequestTemplate(BaseModel):
    """A request with a slot for each of a routine's values, and `ANY_ID` for each number, id and token."""

    model_config = ConfigDict(frozen=True)

    method: str
    origin: str
    path: tuple[str, ...]
    fields: tuple[tuple[str, str], ...] = ()
    """Those of the query, whose names begin with a question mark, and those of the body."""


def in_words(template: RequestTemplate) -> str:
    """Writes a template for the user, such as `GET https://example.com/users/[id]?q=[name]`."""

    def readable(text: str) -> str:
        text = text.replace(ANY_ID, "{id}").replace(ANYTHING, "{anything}")
        text = " ".join("".join(plain + (f"[{name}]" if name else "") for plain, name, _ in parts_of(text)).split())
        return text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}…"

    pairs = [f"{readable(name)}={readable(value)}" for name, value in template.fields]
    query, body = "&".join(e[1:] for e in pairs if e[0] == "?"), ", ".join(e for e in pairs if e[0] != "?")
    address = template.origin + "/".join(map(readable, template.path))
    return f"{template.method} {address}{f'?{query}' if query else ''}{f' with {body}' if body else ''}"


class Response(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    status: int
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = Field(default=b"", repr=False)

    def header(self, name: str) -> str:
        return next((value for own, value in self.headers if own.lower() == name), "")


class KeptAnswer(BaseModel):
    """What the site answered to a write that the user let through once, or to the redirect after it."""

    request: RequestTemplate
    response: Response
    values: dict[str, str]
    """Those that it was sent with. They are swapped for a later task's."""


class Approval(BaseModel):
    reads: list[RequestTemplate] = []
    refused: list[RequestTemplate] = []
    """Those that the user has said are to be stopped, so that they are not asked again."""
    answers: list[KeptAnswer] = []
    ends_by_reading: bool = False
    """The last step changes nothing, as when it opens a page. A routine takes its last step to write."""
    volatile: list[str] = []
    """The fields that differ between two runs of one task, such as a time or a key that the page makes up."""
    is_ready: bool = False
    """The routine has finished behind the fence, and from a recording."""
    paraphrases: list[str] | None = None
    """Model-written wordings of its sentence, as templates. None until they have been written."""
    near_misses: list[str] = []
    note: str = ""
    """Why it is not being practised, if it cannot be."""

    def seals_the_end(self, routine: Routine) -> bool:
        """Tells whether the routine ends in a write, so that nothing may pass from its last writing step on."""
        return routine.answer is None and not self.ends_by_reading
