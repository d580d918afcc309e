"""A request as the fence reads it: its fields, whatever their encoding, and what it seems to be."""

import email
import email.policy
import json
import re
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, urlsplit

import graphql

Fields = tuple[tuple[str, str], ...]
Key = tuple[str, str, Fields]

MAX_FIELDS, MAX_DEPTH = 5000, 50
"""A body with more fields, or nested deeper, counts as one opaque field."""
_STATIC = frozenset(
    [".css", ".js", ".mjs", ".wasm", ".woff", ".woff2", ".ttf", ".otf", ".png", ".jpg", ".jpeg", ".gif", ".svg",
     ".webp", ".avif", ".ico"]
)  # fmt: skip
_DAY = 86_400


def _flatten(name: str, value: object, depth: int = 0) -> Iterator[tuple[str, str]]:
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flatten(f"{name}.{key}" if name else key, each, depth + 1)
    elif isinstance(value, list):
        for each in value:
            yield from _flatten(name, each, depth + 1)
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)


def _parts_of(kind: str, body: bytes) -> Iterator[tuple[str, str]]:
    message = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body, policy=email.policy.HTTP)
    if not message.is_multipart():
        raise ValueError("no parts")
    for part in message.iter_parts():
        content = part.get_payload(decode=True)
        name = part.get_param("name", "", header="content-disposition")
        yield str(name), content.decode(errors="replace") if isinstance(content, bytes) else ""


def _body_fields(kind: str, body: bytes) -> list[tuple[str, str]]:
    text = body.decode(errors="replace")
    try:
        if kind.lower().startswith("multipart/"):
            fields = [*_parts_of(kind, body)]
        elif text.lstrip().startswith(("{", "[")):  # pages send JSON under any type
            fields = [*_flatten("", json.loads(text))]
        elif "urlencoded" in kind.lower():
            fields = parse_qsl(text, keep_blank_values=True)
        else:
            raise ValueError("another encoding")
    except (ValueError, RecursionError):
        return [("body", text)]
    return fields if len(fields) <= MAX_FIELDS else [("body", text)]


def is_the_time(value: str) -> bool:
    if seconds := re.fullmatch(r"(\d{10})(\d{3})?(\.\d+)?", value):
        return abs(int(seconds[1]) - time.time()) < _DAY
    return re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z", value) is not None and ":00.000" not in value


def _only_queries(document: str) -> bool:
    try:
        definitions = graphql.parse(document, max_tokens=100_000).definitions
    except (graphql.GraphQLError, RecursionError):
        return False
    operations = [each.operation for each in definitions if isinstance(each, graphql.OperationDefinitionNode)]
    return {*operations} == {graphql.OperationType.QUERY}


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    kind: str = "Document"
    """What asked for it, in the words of the DevTools protocol: Document, XHR, Fetch, Script, Image and so on."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """With names in lower case."""
    body: bytes | None = field(default=b"", repr=False)
    """None if the browser does not tell it, as for a file."""
    is_in_frame: bool = False

    @property
    def address(self) -> str:
        return urlsplit(self.url)._replace(query="", fragment="").geturl()

    @cached_property
    def fields(self) -> Fields:
        """Those of the query, each after a question mark, and those of the body, in no order that the page gave."""
        query = [(f"?{name}", value) for name, value in parse_qsl(urlsplit(self.url).query, keep_blank_values=True)]
        body = _body_fields(self.headers.get("content-type", ""), self.body) if self.body else []
        return tuple(sorted((name, value.replace("\r\n", "\n").strip()) for name, value in (*query, *body)))

    @property
    def shape(self) -> tuple[str, str, frozenset[str]]:
        """What requests share that differ only in their fields' values."""
        return self.method, self.address, frozenset(name for name, _ in self.fields)

    def key(self, volatile: Collection[str] = ()) -> Key:
        """Returns what two requests share if they ask for the same, less tokens and times."""
        fields = ((name, "" if name in volatile or is_the_time(value) else value) for name, value in self.fields)
        return self.method, self.address, tuple(fields)

    def differences(self, other: "Request") -> set[str]:
        return {name for name, _ in {*self.fields} ^ {*other.fields}}

    @property
    def is_page(self) -> bool:
        return self.kind == "Document"

    @property
    def is_tabs_page(self) -> bool:
        return self.is_page and not self.is_in_frame

    @property
    def is_code(self) -> bool:
        return self.method == "GET" and self.kind in ("Script", "Stylesheet")

    @property
    def is_static(self) -> bool:
        """Tells a file that a page is made of. An image with another ending may be a link that does something."""
        suffix = PurePosixPath(urlsplit(self.url).path).suffix.lower()
        is_fetched = self.kind in ("XHR", "Fetch") and "?" not in self.url and suffix in (".svg", ".wasm", ".css")
        is_loaded = self.kind in ("Script", "Stylesheet", "Image", "Font", "Other") and suffix in _STATIC
        return self.method == "GET" and (is_fetched or is_loaded)

    @property
    def may_matter(self) -> bool:
        """Tells whether a page could depend on it. Beacons, reports, streams and pictures are dropped unasked."""
        return self.is_code or self.kind in ("Document", "XHR", "Fetch")

    @cached_property
    def looks_like_a_read(self) -> bool:
        """Tells a GET or a GraphQL query. The site may change something all the same, so the user is asked."""
        documents = [value for name, value in self.fields if name in ("query", "?query")]
        if self.method in ("GET", "HEAD"):
            return not any(re.match(r"\s*mutation\b", each) for each in documents)
        return self.method == "POST" and bool(documents) and all(map(_only_queries, documents))
