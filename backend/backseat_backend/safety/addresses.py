"""What the shape of an address says about whether opening it changes data, as some links do by GET."""

import re
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from backseat_backend.safety import risk_words as words

_COMMAND_KEYS = re.compile(r"_?(action|method)|do|op|cmd|command|task")
# A site guards a request with such a token only if it changes something.
_TOKEN_KEYS = re.compile(r".*(csrf|xsrf|nonce|token|sectok|sesskey).*|sig(nature)?")
_SEARCH_KEYS = re.compile(r"q|s|query|search|term|filter|sort|order")
_RECORD_ID = re.compile(r"\d+|(?=.*\d)[\w-]{16,}|(?=.*\d)[0-9a-f]{7,}")


def _split(url: str) -> SplitResult:
    """Splits an address, or its fragment where a single-page application keeps its path and query there."""
    try:
        parts = urlsplit(url)
        return urlsplit(parts.fragment.lstrip("!")) if parts.fragment.startswith(("/", "!/")) else parts
    except ValueError:
        return urlsplit("")


def _segments(parts: SplitResult) -> list[str]:
    return [re.sub(r"\.\w{2,4}$", "", unquote(each)).lower() for each in parts.path.split("/") if each]


def commands_in(query: str) -> list[str]:
    """Returns the values by which a query says what is to be done, except those that only show something."""
    named = [value for key, value in parse_qsl(query.lower()) if _COMMAND_KEYS.fullmatch(key)]
    return [value for value in named if not words.VIEWS.fullmatch(value)]


def ends_in_id(url: str) -> bool:
    return any(_RECORD_ID.fullmatch(each) for each in _segments(_split(url))[-1:])


def may_change_data(url: str, label: str = "") -> bool:
    """Tells whether opening the address may change data. `label` is the link's, in plain lower-case words."""
    parts = _split(url)
    query, segments = parse_qsl(parts.query.lower(), keep_blank_values=True), _segments(parts)
    if commands_in(parts.query) or any(_TOKEN_KEYS.fullmatch(key) for key, _ in query):
        return True
    values = [value for key, value in query if not _SEARCH_KEYS.fullmatch(key)]
    if any(words.LEAVES.fullmatch(each) for each in (*segments[-1:], *values)):
        return True
    # As in /orders/7/refund.
    is_after_id = len(segments) > 1 and _RECORD_ID.fullmatch(segments[-2])
    if is_after_id and re.fullmatch(r"[a-z]+([_-][a-z]+)?", segments[-1]) and not words.VIEWS.fullmatch(segments[-1]):
        return True
    # As in a link “Refund” to /refund?order=7, where a link “Order 7” would name its record.
    ids = {each for each in (*segments, *values) if _RECORD_ID.fullmatch(each)} - set(label.split())
    first = label.partition(" ")[0]
    said = [*segments[-2:], *(key for key, _ in query), *values]
    is_repeated = any(re.split(r"[\W_]", each)[0] == first for each in said) and len(label.split()) <= 3
    return bool(ids and first.isalpha() and is_repeated and not words.VIEWS.fullmatch(first))


def shape_of(url: str) -> str:
    """Returns the address without what tells one record from another. It is the same for like links."""
    parts = _split(url)
    path = "/".join("*" if _RECORD_ID.fullmatch(each) or len(each) >= 20 else each for each in _segments(parts))
    pairs = parse_qsl(parts.query.lower(), keep_blank_values=True)
    unnamed = (_SEARCH_KEYS, _TOKEN_KEYS)
    query = {
        key if re.search(r"\d", value) or any(each.fullmatch(key) for each in unnamed) else f"{key}={value}"
        for key, value in pairs
    }
    return f"{path}?{'&'.join(sorted(query))}"
