"""A request, as it is stored and as the model reads it."""

import base64
import binascii
import hashlib
import io
from dataclasses import dataclass

from PIL import Image, ImageOps

from backseat_backend.chat import request as sent
from backseat_backend.chat.errors import Refusal
from backseat_backend.chat.grammar import CALL_TAIL, call_head, grammar_of
from backseat_shared.prompt.conversation import Message, said, tools_in_words
from backseat_shared.prompt.forms import OPEN
from backseat_shared.protocol.limits import MAX_IMAGE_SIDE
from backseat_shared.store.screenshots import name_of

MAX_PICTURES = 64
FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
NOT_OF_THE_REPLY = {"stream", "stream_options", "session_done", "model", "turn_type"}


@dataclass(frozen=True)
class Question:
    request: sent.ChatRequest
    messages: list[Message]
    pictures: dict[str, bytes]
    grammar: str
    digest: str


def _jpeg(url: str) -> bytes:
    """The model is shown the very picture that is stored."""
    head, _, encoded = url.partition(",")
    if not head.lower().startswith("data:") or not head.lower().endswith(";base64"):
        raise Refusal(
            "Backseat fetches no picture. Send it as a base64 data: URL.", 400, "invalid_image_url", "messages"
        )
    try:
        image, buffer = Image.open(io.BytesIO(base64.b64decode(encoded)), formats=FORMATS), io.BytesIO()
        if max(image.size) > MAX_IMAGE_SIDE:
            raise Image.DecompressionBombError
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB").save(
            buffer, "JPEG", quality=90
        )
    except Image.DecompressionBombError as error:
        raise Refusal(f"A picture is over the limit of {MAX_IMAGE_SIDE} pixels a side.", param="messages") from error
    except (binascii.Error, OSError, ValueError, SyntaxError) as error:
        raise Refusal(
            f"A picture is broken, or none of: {', '.join(FORMATS)}.", 400, "invalid_image", "messages"
        ) from error
    return buffer.getvalue()


def _stored(message: sent.Message, pictures: dict[str, bytes]) -> Message:
    parts = []
    for part in message.content:
        if isinstance(part, sent.Picture):
            jpeg = _jpeg(part.image_url.url)
            pictures[name_of(jpeg)] = jpeg
            parts.append({"type": "image", "screenshot": name_of(jpeg)})
        elif part.text:
            parts.append(part.model_dump())
    called = (each.function for each in message.tool_calls)
    calls = "\n".join(f"{OPEN}{call_head(each.name)}{each.arguments}{CALL_TAIL}" for each in called)
    parts += [{"type": "text", "text": calls}] if calls or not parts else []
    return {"role": "system" if message.role == "developer" else message.role, "content": parts}


def question_of(request: sent.ChatRequest) -> Question:
    if sum(isinstance(part, sent.Picture) for each in request.messages for part in each.content) > MAX_PICTURES:
        raise Refusal(f"A request may have at most {MAX_PICTURES} pictures.", param="messages")
    pictures: dict[str, bytes] = {}
    messages = [_stored(each, pictures) for each in request.messages]
    if request.tools:
        listed = tools_in_words([each.function.model_dump(exclude_defaults=True) for each in request.tools])
        place = next((index for index, each in enumerate(messages) if each["role"] != "system"), len(messages))
        messages.insert(place, said("system", listed))
    digest = hashlib.sha256(request.model_dump_json(exclude=NOT_OF_THE_REPLY).encode()).hexdigest()
    return Question(request, messages, pictures, grammar_of(request), digest)
