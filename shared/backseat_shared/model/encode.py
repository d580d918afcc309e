"""From a context to the tokens and embeddings that the model reads."""

import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import torch
from PIL import Image

from backseat_shared.model.load import LocalModel
from backseat_shared.prompt.context import Context, Prompt, build_prompt
from backseat_shared.prompt.grammar import reply_grammar

# One small tile. The processor's default of 13 tiles of 512 px takes minutes on a laptop's CPU.
IMAGE_PIXELS = 256
MOST_FOR_IMAGES = 0.4
"""Of the budget. Beyond it the oldest screenshots are left out; the newest always stays."""
_TEXT_SLOT = "\0"


@dataclass(frozen=True)
class Encoded:
    prompt: Prompt
    token_ids: list[int]
    grammar: str


def encode_text(model: LocalModel, text: str) -> list[int]:
    """A special token's name in `text` stays text, so a page cannot end the user's message or add an image."""
    ids: list[int] = model.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
    return ids


@lru_cache(maxsize=16384)
def _count(model: LocalModel, text: str) -> int:
    """Cached, because most lines of a prompt were in the last one too."""
    return len(encode_text(model, text))


def _frame(model: LocalModel, images: int) -> tuple[list[int], list[int]]:
    """The chat template's tokens before and after the prompt's text."""
    content = [{"type": "text", "text": _TEXT_SLOT}, *[{"type": "image"}] * images]
    chat = model.processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    config = model.network.config
    side = IMAGE_PIXELS // config.vision_config.patch_size // config.scale_factor
    image = f"<fake_token_around_image><global-img>{'<image>' * side**2}<fake_token_around_image>"
    head, tail = chat.replace("<image>", image).split(_TEXT_SLOT)
    return (
        model.tokenizer.encode(head.rstrip(" "), add_special_tokens=False),
        model.tokenizer.encode(tail + "\n", add_special_tokens=False),  # so the first call reads like the rest
    )


def encode(model: LocalModel, context: Context, budget: int, keep: Collection[str] = ()) -> Encoded:
    # Without the newest screenshot, an older one would pass for it.
    earlier = [*context.earlier_screenshots] if context.screenshot is not None else []
    while True:
        head, tail = _frame(model, len(earlier) + (context.screenshot is not None))
        if not earlier or len(head + tail) <= budget * MOST_FOR_IMAGES:
            break
        del earlier[0]
    context = replace(context, earlier_screenshots=earlier)
    prompt = build_prompt(context, budget - len(head + tail), partial(_count, model), keep)
    grammar = reply_grammar(prompt.elements, context.observation.dialog is not None)
    return Encoded(prompt, head + encode_text(model, f" {prompt.text}") + tail, grammar)


def encode_plain(model: LocalModel, text: str, screenshot: bytes | None, grammar: str) -> Encoded:
    """For a question that is no turn of the agent's."""
    head, tail = _frame(model, screenshot is not None)
    return Encoded(Prompt(text, screenshot, ()), head + encode_text(model, f" {text}") + tail, grammar)


@lru_cache(maxsize=1536)  # a warm start's screenshots
def _see(model: LocalModel, screenshot: bytes) -> torch.Tensor:
    size = {"longest_edge": IMAGE_PIXELS}
    tile = model.processor.image_processor(
        [[Image.open(io.BytesIO(screenshot)).convert("RGB")]],
        do_image_splitting=False,
        size=size,
        max_image_size=size,
        return_tensors="pt",
    )
    pixels = tile["pixel_values"].to(model.device)
    features: torch.Tensor = model.network.model.get_image_features(pixels).pooler_output[0]
    return features.float()


@torch.no_grad()
def embed(
    model: LocalModel, token_ids: list[int], screenshot: bytes | None = None, earlier: Sequence[bytes] = ()
) -> torch.Tensor:
    ids_T = torch.tensor(token_ids, device=model.device)
    embeddings_TD: torch.Tensor = model.language.get_input_embeddings()(ids_T)
    if screenshot is not None:
        embeddings_TD[ids_T == model.network.config.image_token_id] = torch.cat(
            [_see(model, each) for each in (*earlier, screenshot)]
        )
    return embeddings_TD
