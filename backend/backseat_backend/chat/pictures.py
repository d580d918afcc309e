"""Converts a request's pictures to JPEG. All are checked first, so that a bad one is refused quickly."""

import binascii
import contextlib
import io
from collections.abc import Iterator, Sequence

from PIL import Image, ImageOps

from backseat_backend.chat.errors import Refusal
from backseat_shared.protocol.limits import MAX_IMAGE_SIDE

MAX_PICTURES = 64
MAX_PIXELS, MAX_PIXELS_IN_ALL = 2**24, 2**27
"""Enough for a 5K screen, and for 64 screens of 1920 x 1080. A pixel takes four bytes, however small its file is."""
FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_LONGEST_HEAD = 200


@contextlib.contextmanager
def _open_image(file: bytes) -> Iterator[Image.Image]:
    try:
        with contextlib.closing(Image.open(io.BytesIO(file), formats=FORMATS)) as image:
            is_too_wide = max(image.size) > MAX_IMAGE_SIDE
            if image.width * image.height > MAX_PIXELS:
                image.draft("RGB", (image.width // 2, image.height // 2))  # a JPEG is then read at half its size
            if is_too_wide or image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        most = f"{MAX_IMAGE_SIDE} pixels a side, or of {MAX_PIXELS:,} in all"
        raise Refusal(f"A picture is over the limit of {most}.", param="messages") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise _refuse_broken() from error


def _refuse_broken() -> Refusal:
    return Refusal(f"A picture is broken, or none of: {', '.join(FORMATS)}.", 400, "invalid_image", "messages")


def _decode_data_url(url: str) -> bytes:
    head = url[:_LONGEST_HEAD].partition(",")[0]
    if not head.lower().startswith("data:") or not head.lower().endswith(";base64"):
        problem = "Backseat fetches no picture. Send it as a base64 data: URL."
        raise Refusal(problem, 400, "invalid_image_url", "messages")
    try:
        return binascii.a2b_base64(url[len(head) + 1 :])
    except ValueError as error:
        raise _refuse_broken() from error


def _count_pixels(file: bytes) -> int:
    with _open_image(file) as image:
        image.verify()  # finds a PNG that is cut short or garbled, without unpacking it
        return image.width * image.height


def _convert_to_jpeg(file: bytes) -> bytes:
    with _open_image(file) as image:
        upright, buffer = ImageOps.exif_transpose(image).convert("RGBA"), io.BytesIO()
        on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
        on_white.convert("RGB").save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def read_pictures(urls: Sequence[str]) -> dict[str, bytes]:
    """Returns the JPEG for each `data:` URL. The model is shown the very picture that is stored."""
    if len(urls) > MAX_PICTURES:
        raise Refusal(f"A request may have at most {MAX_PICTURES} pictures.", param="messages")
    files = {url: _decode_data_url(url) for url in urls}
    if sum(map(_count_pixels, files.values())) > MAX_PIXELS_IN_ALL:
        raise Refusal(f"A request's pictures may have at most {MAX_PIXELS_IN_ALL:,} pixels together.", param="messages")
    # Last come the PNGs, which have passed a check. In a conversation, the earlier pictures have been taken before.
    newest_first = reversed(files.values())
    for file in sorted(newest_first, key=lambda each: each.startswith(b"\x89PNG")):
        with _open_image(file) as image:
            image.draft("RGB", (1, 1))  # a JPEG is then read at an eighth of its size
            image.load()
    return {url: _convert_to_jpeg(file) for url, file in files.items()}
