"""Reads a server's error: what it says, whether to try again and when, and which part of a request it refuses."""

import html
import re
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz

RETRIED_STATUSES = (408, 409, 425, 429)
TOO_LARGE, NOT_IMPLEMENTED = 413, 501
# llama.cpp and Ollama refuse with 500, and OpenRouter with 404.
REFUSING_STATUSES = (400, 404, 415, 422, 500, NOT_IMPLEMENTED)

OPTIONAL = ("stream_options", "temperature", "top_p", "strict", "parallel_tool_calls", "cache_control")
"""The parts of a request that are left out if a refusal names them."""

# No standard names these refusals, so they are told by their words.
_REFUSES = re.compile(
    r"support|not (allowed|permitted|implemented|enabled|available|accept|a multi)|unknown|unexpected|unrecogni[sz]ed"
    r"|requires|cannot|can't|must be|at most|too many|only|invalid (content )?type|missing data|disabled"
    r"|does ?n.t|does not|\bno\b|refuse|reject"
)
_OTHER_TROUBLE = re.compile(r"context (length|window|size)|too (large|long)|decod|corrupt")
_STREAM = re.compile(r"\bstream(ing)?\b")
_TOOLS = re.compile(r"\btools?\b|\btool_(choice|calls?)\b|function.call")
_IMAGES = re.compile(r"\bimage(s|_url)?\b|multi-?modal|text.only|\bvision\b|content\W.*\bstring\b")
_ROLES = re.compile(r"roles must alternate|unexpected role")
_OVERFLOW = re.compile(
    r"context.(length|window|size)|prompt (is )?too long|too long to fit|input token count|input tokens exceed"
    r"|n_ctx|max_model_len|request_too_large|maximum (prompt|input) length"
)
_CONTEXT_SIZE = re.compile(
    r"(?:n_ctx|max_model_len|context (?:length|size|window)(?: is| of(?: only)?)?|limit of|tokens allowed|tokens >)"
    r"[ :=(]+(\d[\d,]{2,})"
)
_PAGE, _PAGE_START = re.compile(r"<(!doctype html|html|head|body|h1)\b", re.IGNORECASE), 10_000
_TITLE = re.compile(r"<(?:title|h1)[^<>]*>([^<>]{1,100})<", re.IGNORECASE)
_DELAY = re.compile(r"[0-9]{1,9}(\.[0-9]+)?(?=s$)")
_UNREADABLE_CALL = re.compile(r"tool_use_failed|pars(e|ing) tool call|failed to parse input at pos")


@dataclass(frozen=True)
class Abilities:
    """What a server is taken to accept."""

    images: int
    """How many images one request may hold."""
    tools: bool
    stream: bool
    limit_name: str = "max_tokens"
    refused: frozenset[str] = frozenset()
    """Those of `OPTIONAL` that it does not take."""
    must_not_reason: bool = False
    """It takes tools only with `reasoning_effort` set to "none"."""


class Failure(Exception):
    """One request failed. The text holds no secret."""

    def __init__(self, cause: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.wait = wait
        """The seconds that the server asked for."""

    @property
    def may_pass(self) -> bool:
        if self.status is None:
            return True
        if "insufficient_quota" in str(self):  # a 429 that only money cures
            return False
        if "perday" in str(self).lower() or self.is_overflow:  # Gemini's daily quota comes with a short wait too
            return False
        return self.status in RETRIED_STATUSES or (self.status >= 500 and self.status != NOT_IMPLEMENTED)

    @property
    def is_overflow(self) -> bool:
        """Tells whether the prompt did not fit the model's context."""
        return self.status == TOO_LARGE or (self.status != 429 and bool(_OVERFLOW.search(str(self).lower())))

    @property
    def context_size(self) -> int | None:
        """The size of the context in tokens, if an overflow names it."""
        return int(found[1].replace(",", "")) if (found := _CONTEXT_SIZE.search(str(self).lower())) else None

    @property
    def is_unreadable_call(self) -> bool:
        """Tells whether the server reports that it could not parse the model's tool call."""
        return bool(_UNREADABLE_CALL.search(str(self).lower()))


class TimedOut(Failure):
    pass


def _in_plain_words(text: str) -> str:
    """Puts a web page's title in place of the page, which is what a proxy or another server on the port answers."""
    if not _PAGE.search(start := text[:_PAGE_START]):
        return text
    title = _TITLE.search(start)
    return f"with a web page{f', “{html.unescape(title[1]).strip()}”' if title else ''}"


def error_text(body: object, depth: int = 3) -> str:
    """Returns the message in an error's body, without the copy of our request that FastAPI's errors hold."""
    if isinstance(body, dict) and depth:
        inner = body.get("error") if isinstance(body.get("error"), dict) else None
        message = inner or body.get("message") or body.get("detail") or body.get("msg") or body.get("error")
        place = ".".join(map(str, body["loc"])) if isinstance(body.get("loc"), list) else body.get("param")
        size = f"n_ctx {body['n_ctx']}" if type(body.get("n_ctx")) is int else None
        notes = [note for note in (place, body.get("code"), size) if note and isinstance(note, str)]
        return error_text(message, depth - 1) + (f" ({', '.join(notes)})" if notes else "")
    if isinstance(body, list) and depth:
        return "; ".join(error_text(each, depth - 1) for each in body[:3])
    return _in_plain_words(body) if isinstance(body, str) else ""


def _values_named(name: str, body: object, depth: int = 8) -> Iterator[object]:
    if isinstance(body, dict) and name in body:
        yield body[name]
    for each in (body.values() if isinstance(body, dict) else body) if isinstance(body, dict | list) and depth else ():
        yield from _values_named(name, each, depth - 1)


def retry_delay(body: object) -> float | None:
    """Returns the seconds to wait that Gemini gives in an error's body, as in `"retryDelay": "39s"`."""
    delays = (_DELAY.match(each) for each in _values_named("retryDelay", body) if isinstance(each, str))
    return next((float(each[0]) for each in delays if each), None)


def quota_in(body: object) -> str:
    """Returns the names of the quotas that Gemini says are used up."""
    return " ".join(each for each in _values_named("quotaId", body) if isinstance(each, str))


def error_status(body: object) -> int | None:
    """Returns the status that an error inside a 200 response gives itself, if it does."""
    error = body.get("error", body) if isinstance(body, dict) else None
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Returns the seconds to wait. A date counts from the server's own Date, so a wrong clock here does no harm."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) / per_second
    try:
        then, now = (parsedate_tz(headers.get(name, "")) for name in ("retry-after", "date"))
        return max(0.0, mktime_tz(then) - (mktime_tz(now) if now else time.time())) if then else None
    except (ValueError, OverflowError):
        return None


def lowered(
    abilities: Abilities, failure: Failure, images_sent: int, tools_sent: bool, optional_sent: Collection[str] = ()
) -> Abilities | None:
    """Returns the abilities to try next, if the failure refuses a part of the request that we can do without."""
    text = str(failure).lower()
    if failure.status not in REFUSING_STATUSES or _OTHER_TROUBLE.search(text):
        return None
    if named := {name for name in optional_sent if name in text}:
        return replace(abilities, refused=abilities.refused | named)
    if not _REFUSES.search(text) and not _ROLES.search(text):
        return None
    if tools_sent and "reasoning_effort" in text and not abilities.must_not_reason:
        return replace(abilities, must_not_reason=True)
    if abilities.limit_name == "max_tokens" and "max_completion_tokens" in text:
        return replace(abilities, limit_name="max_completion_tokens")
    if abilities.stream and _STREAM.search(text):  # before tools: some servers only refuse the two together
        return replace(abilities, stream=False)
    if images_sent and _IMAGES.search(text):
        return replace(abilities, images=1 if images_sent > 1 else 0)
    if tools_sent and (_TOOLS.search(text) or _ROLES.search(text)):
        return replace(abilities, tools=False)
    return None
