"""How much a client may send. The size of a message is the socket's to check, and its nesting pydantic's."""

import io
import re
import time

from PIL import Image, UnidentifiedImageError

from backseat_shared.errors import BackseatError

MESSAGES_PER_SECOND, BURST = 200, 2000
MAX_BODY_BYTES, MAX_CHAT_BYTES = 2**20, 32 * 2**20
MAX_BODY_VALUES, MAX_CHAT_VALUES = 20_000, 100_000
"""A value of two bytes takes a hundred once it is parsed, and a thousand if it is refused."""
MAX_MESSAGE_VALUES, MAX_STRUCTURE = 250_000, 50_000
"""A page of 500 lists with 300 options each comes to 190,000 values and 20,000 keys, lists and objects."""
MAX_CHAT_TEXT = 4 * 2**20
"""The most bytes of a chat request without its pictures, or of other JSON without its ASCII strings."""
BYTES_AT_ONCE = 2**16
"""The size of the pieces that JSON is measured in. One takes a few milliseconds at worst."""
MAX_IMAGE_BYTES, MAX_IMAGE_SIDE = 8 * 2**20, 8192

_STRAY_STRINGS = 1000
"""Each string follows a mark. With fewer that do not, the parser is left to say where the first one is."""
_WIDE_ESCAPE = re.compile(rb"\\u(?!00)")


class Allowance:
    """A token bucket that limits the rate of a client's messages."""

    def __init__(self) -> None:
        self._left, self._counted = float(BURST), time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left, self._counted = min(BURST, self._left + (now - self._counted) * MESSAGES_PER_SECOND) - 1, now
        return self._left >= 0


class JsonMeter:
    """Measures JSON piece by piece without parsing it, for what parsing it would cost."""

    def __init__(self) -> None:
        self._marks = self._structure = self._strings = self._costly = self._length = 0
        self._is_in_string = self._is_wide = self._has_zero = False
        self._unread = b""

    def feed(self, piece: bytes) -> None:
        self._has_zero |= b"\0" in piece
        piece = (self._unread + piece).replace(b"\\\\", b"__").replace(b'\\"', b"__")
        piece, self._unread = (piece[:-1], b"\\") if piece.endswith(b"\\") else (piece, b"")
        for index, part in enumerate(piece.split(b'"')):
            if index:
                self._is_in_string = not self._is_in_string
                self._strings += self._is_in_string
                self._costly += self._length if self._is_wide else 0
                self._length, self._is_wide = 0, False
            if self._is_in_string:
                self._length += len(part)
                self._is_wide |= not part.isascii() or _WIDE_ESCAPE.search(part) is not None
            else:
                self._marks += part.count(b",") + part.count(b"[") + part.count(b"{")
                self._structure += sum(map(part.count, b":[{"))
                self._costly += len(part)  # a long number takes time by the square of its length

    def check(self, most_values: int) -> None:
        """Raises if what has come so far is too much."""
        if self._has_zero:  # Python's parser would take it for UTF-16, whose quotes were not counted rightly here
            raise BackseatError("The body is not JSON in UTF-8.")
        if self._strings > self._marks + self._structure + _STRAY_STRINGS:
            raise BackseatError("The body is not JSON: its strings have no commas between them.")
        if self._marks > most_values:
            raise BackseatError(f"The body has more than {most_values:,} JSON values, which is the limit.")
        if self._structure > MAX_STRUCTURE:
            limit = f"{MAX_STRUCTURE:,} keys, lists and objects"
            raise BackseatError(f"The body has more than {limit}, which is the limit.")
        # One emoji makes a string four times the size.
        if self._costly + (self._length if self._is_wide else 0) > MAX_CHAT_TEXT:
            raise BackseatError(f"The body has more than {MAX_CHAT_TEXT // 2**20} MiB of text, which is the limit.")


def check_json(body: bytes, most_values: int) -> None:
    """Raises if JSON that has come whole would be too costly to parse."""
    # Counted inside strings too, which is quick, and can only come out too high.
    is_small = len(body) <= MAX_CHAT_TEXT and sum(map(body.count, b":[{")) <= MAX_STRUCTURE
    if is_small and sum(map(body.count, b",[{")) <= most_values:
        return
    meter = JsonMeter()
    for start in range(0, len(body), BYTES_AT_ONCE):
        meter.feed(body[start : start + BYTES_AT_ONCE])
        meter.check(most_values)


def check_screenshot(jpeg: bytes) -> None:
    """Raises if a screenshot is broken or too large. Only its header is read: a small file can unpack to gigabytes."""
    if len(jpeg) > MAX_IMAGE_BYTES:
        raise BackseatError(f"The screenshot is over the limit of {MAX_IMAGE_BYTES // 2**20} MB.")
    try:
        too_large = max(Image.open(io.BytesIO(jpeg)).size) > MAX_IMAGE_SIDE
    except Image.DecompressionBombError:
        too_large = True
    except (UnidentifiedImageError, OSError) as error:
        raise BackseatError("The extension sent a broken screenshot.") from error
    if too_large:
        raise BackseatError(f"The screenshot is over the limit of {MAX_IMAGE_SIDE} pixels a side.")
