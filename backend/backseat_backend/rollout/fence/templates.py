"""Request templates: what a request has in common with those that the routine makes for other values."""

import html
import json
import re
from collections.abc import Callable
from urllib.parse import quote, quote_plus, unquote, urlsplit

from backseat_backend.rollout.fence.requests import Request, is_the_time
from backseat_shared.routines.approval import ANY_ID, ANYTHING, RequestTemplate, Response
from backseat_shared.routines.patterns import MIN_TELLING, templated, whole
from backseat_shared.routines.routine import Values
from backseat_shared.routines.templates import literal, parts_of, slot, spell

_ID = re.compile(
    whole(
        r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\d+|(?=[a-f]*\d)[\da-f]{6,}|[\da-f]{16,}|(?=[a-z]*\d)[\da-z]{12,}"
    ),
    re.IGNORECASE,
)
_TOKEN = re.compile(r"(?=.*(?:\d|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]))[\w+/=.\\-]{20,}", re.ASCII)
_QUOTED_TOKEN = re.compile(r"""((?:value|content|nonce)=["']|["']\s*:\s*["']|:\s["'])([\w+/=.\\-]{20,})(?=["'])""")


def _generalise(text: str, values: Values) -> str:
    items = {f"{name}__{at}": item for name, value in values.items() for at, item in enumerate(value.split("\n"))}
    exact = next((slot(name) for name, item in items.items() if item == text), None)
    pieces = []
    for constant, name, _ in parts_of(exact or templated(text, items)):
        pieces += [_ID.sub(ANY_ID, literal(constant)), slot(name.rpartition("__")[0]) if name else ""]
    return "".join(pieces)


def _generalise_field(name: str, value: str, values: Values, is_from_script: bool) -> tuple[str, str]:
    """A script may search at each key, so there the beginning of a value counts as that value."""
    begun = (own for own, whole in values.items() if value and not value.isdigit() and whole.startswith(value))
    if is_from_script and value not in values.values() and (own := next(begun, None)):
        return _ID.sub(ANY_ID, literal(name)), slot(own)
    is_token = _TOKEN.fullmatch(value) and not value.startswith("/") and templated(value, values) == literal(value)
    return _ID.sub(ANY_ID, literal(name)), ANY_ID if is_token or is_the_time(value) else _generalise(value, values)


def template_of(request: Request, values: Values) -> RequestTemplate:
    """Returns the request's template. That of a script or a style sheet has no query, which lists its modules."""
    parts = urlsplit(request.url)
    path = tuple(_generalise(unquote(each), values) for each in parts.path.split("/"))
    fields = (
        set() if request.is_code else {_generalise_field(*each, values, not request.is_page) for each in request.fields}
    )
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return RequestTemplate(method=request.method, origin=origin, path=path, fields=tuple(sorted(fields)))


def widened(one: RequestTemplate, other: RequestTemplate) -> RequestTemplate | None:
    """Returns the narrowest template that covers both, or None if they are built differently."""

    def build(each: RequestTemplate) -> object:
        return each.method, each.origin, len(each.path), {name for name, _ in each.fields}

    if build(one) != build(other):
        return None
    path = tuple(own if own == theirs else ANYTHING for own, theirs in zip(one.path, other.path, strict=True))
    varying = {name for name, _ in {*one.fields} ^ {*other.fields}}
    fields = {(name, ANYTHING if name in varying else value) for name, value in one.fields}
    return one.model_copy(update={"path": path, "fields": tuple(sorted(fields))})


def covers(approved: RequestTemplate, template: RequestTemplate) -> bool:
    return widened(approved, template) == approved


def swap_values(text: str, old: Values, new: Values, escape: Callable[[str], str] = str) -> str:
    """Puts new values where the text has the old ones, plainly or as an address spells them."""
    spellings: list[Callable[[str], str]] = [escape, quote, quote_plus, lambda value: spell(value, "slug")]
    lists = ((old[name].split("\n"), new[name].split("\n")) for name in old.keys() & new.keys())
    items = [pair for olds, news in lists for pair in zip(olds, news, strict=False) if len(pair[0]) >= MIN_TELLING]
    swaps = {how(before): how(after) for how in reversed(spellings) for before, after in items if how(before)}
    pattern = whole("|".join(map(re.escape, sorted(swaps, key=len, reverse=True))) or "(?!)")
    return re.sub(pattern, lambda found: swaps[found[0]], text)


def _rewritten(response: Response, rewrite: Callable[[str], str]) -> bytes:
    return rewrite(response.body.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def masked(response: Response) -> Response:
    """Returns an answer as it may be stored: without cookies, and without the tokens of its forms and its data."""
    headers = tuple(each for each in response.headers if re.match("content-type|location|access-c", each[0], re.I))

    def mask(found: re.Match[str]) -> str:
        return f"{found[1]}{'0' * 20 if _TOKEN.fullmatch(found[2]) and found[2][0] != '/' else found[2]}"

    body = _rewritten(response, lambda text: _QUOTED_TOKEN.sub(mask, text))
    return Response(status=response.status, headers=headers, body=body)


def with_values(response: Response, old: Values, new: Values) -> Response:
    """Returns a kept answer as it would be for other values."""
    is_json = "json" in response.header("content-type")
    escape: Callable[[str], str] = (lambda value: json.dumps(value)[1:-1]) if is_json else html.escape
    headers = ((n, swap_values(v, old, new, quote) if n.lower() == "location" else v) for n, v in response.headers)
    body = _rewritten(response, lambda text: swap_values(text, old, new, escape))
    return Response(status=response.status, headers=tuple(headers), body=body)
