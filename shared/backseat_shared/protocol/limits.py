"""How much a client may send. The size of a message is the socket's to check, and its nesting pydantic's."""

import io
import time

from PIL import Image, UnidentifiedImageError

from backseat_shared.errors import BackseatError

MESSAGES_PER_SECOND, BURST = 200, 2000
MAX_BODY_BYTES, MAX_CHAT_BYTES = 2**20, 32 * 2**20
MAX_IMAGE_BYTES, MAX_IMAGE_SIDE = 8 * 2**20, 8192


class Allowance:
    """A token bucket."""

    def __init__(self) -> None:
        self._left, self._counted = float(BURST), time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left, self._counted = min(BURST, self._left + (now - self._counted) * MESSAGES_PER_SECOND) - 1, now
        return self._left >= 0


def check_screenshot(jpeg: bytes) -> None:
    """By its header, since a small file can unpack to gigabytes."""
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
