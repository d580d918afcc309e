"""All that differs between the architectures: loading, the chat's frame, pictures and positions."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
import transformers
from PIL import Image

from backseat_shared.errors import BackseatError
from backseat_shared.prompt.conversation import text_of
from backseat_shared.prompt.forms import COMPACT, Form, block_form

# One small tile. The processor's default of 13 tiles of 512 px takes minutes on a laptop's CPU.
IMAGE_PIXELS = 256
TEXT_SLOT = "\0"
BLIND = "This model reads only text, so it cannot be shown a picture."


@dataclass(frozen=True)
class Sight:
    """A screenshot as N tokens. Level 0 is their embeddings, and level n is added to the output of the nth layer."""

    features_LND: torch.Tensor
    grid: torch.Tensor | None = None


def _opened(screenshot: bytes) -> Image.Image:
    return Image.open(io.BytesIO(screenshot))


class Family:
    language_name: ClassVar[str]
    vision_name: ClassVar[str]
    """Empty for a model that reads only text."""
    end_of_reply: str
    image_slot: ClassVar[str]
    """What the chat template writes for a picture."""
    dtype: ClassVar[torch.dtype]
    """The dtype in which the weights are loaded and hashed, on any device."""
    text_lead: ClassVar[str] = ""
    reply_lead: ClassVar[str] = ""
    loader: ClassVar[str] = "AutoModelForImageTextToText"
    levels = 1
    is_recurrent: ClassVar[bool] = False
    """Some of its layers keep a state in place of a KV cache, and a state cannot be cut back to fewer tokens."""
    is_thinking = False
    """Its chat template opens a thought for each reply."""
    processor: Any
    tokenizer: Any
    form: Form

    def __init__(self, name: str, **options: bool) -> None:
        # The library looks for an adapter by options of its own, and would ask the hub in spite of `local_files_only`.
        loader = getattr(transformers, self.loader)
        self.network = loader.from_pretrained(name, dtype=self.dtype, adapter_kwargs=dict(options), **options)
        self._chats: dict[tuple[int, str], str] = {}

    def parts(self) -> tuple[Any, Any]:
        """Returns the language model and the vision tower."""
        return getattr(self.network.model, self.language_name), getattr(self.network.model, self.vision_name)

    def render(self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()) -> str:
        """Applies the chat template, up to where the reply begins."""
        options = {"tools": [*tools] or None, "add_generation_prompt": True, "tokenize": False}
        chat: str = self.processor.apply_chat_template([*messages], **options)
        return chat

    def with_pictures(self, chat: str, pictures: Sequence[bytes]) -> str:
        head, *afters = chat.split(self.image_slot)
        return head + "".join(self.image_text(picture) + after for picture, after in zip(pictures, afters, strict=True))

    def chat(self, images: int, instructions: str = "") -> str:
        if (images, instructions) not in self._chats:
            system = [{"role": "system", "content": instructions}] if instructions else []
            content = [{"type": "text", "text": TEXT_SLOT}, *[{"type": "image"}] * images]
            self._chats[images, instructions] = self.render([*system, {"role": "user", "content": content}])
        return self._chats[images, instructions]

    def image_text(self, screenshot: bytes) -> str:
        """Returns the placeholder tokens that take the place of `image_slot`."""
        raise BackseatError(BLIND)

    def pixels(self, screenshot: bytes) -> dict[str, torch.Tensor]:
        """Preprocesses a screenshot into the arguments that the network's own `forward` takes."""
        raise BackseatError(BLIND)

    def see(self, screenshot: bytes, device: torch.device) -> Sight:
        raise BackseatError(BLIND)

    def places(self, ids_T: torch.Tensor, sights: Sequence[Sight]) -> torch.Tensor:
        """Returns each token's position id, on as many axes as the model has."""
        return torch.arange(len(ids_T))[None]

    def turns(self, hidden_TD: torch.Tensor, places_AT: torch.Tensor) -> Any:
        """Returns the rotary embedding (RoPE) of those positions."""
        return self.parts()[0].rotary_emb(hidden_TD, places_AT)

    def room(self, budget: int, frame: int) -> int:
        """Returns the number of tokens for the prompt's text, when the instructions and the pictures take `frame`."""
        return budget - frame


class TextOnly(Family):
    language_name, vision_name, dtype, loader = "model", "", torch.bfloat16, "AutoModelForCausalLM"

    def __init__(self, name: str, **options: bool) -> None:
        self.processor = self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        if not self.tokenizer.chat_template:
            raise BackseatError(f"{name} has no chat template. Choose a model that was tuned for chat.")
        self.end_of_reply, self.form = self.tokenizer.eos_token, COMPACT
        super().__init__(name, **options)

    def parts(self) -> tuple[Any, Any]:
        return self.network.model, torch.nn.Identity()

    def render(self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()) -> str:
        return super().render([{"role": each["role"], "content": text_of(each)} for each in messages], tools)

    def with_pictures(self, chat: str, pictures: Sequence[bytes]) -> str:
        if pictures:
            raise BackseatError(BLIND)
        return chat


class SmolVlm(Family):
    language_name, vision_name, dtype = "text_model", "vision_model", torch.float32
    end_of_reply, image_slot = "<end_of_utterance>", "<image>"
    text_lead, reply_lead = " ", "\n"  # so the first call reads like the rest

    def __init__(self, name: str, **options: bool) -> None:
        self.processor = self._load_processor(name, **options)
        self.tokenizer, self.form = self.processor.tokenizer, COMPACT
        super().__init__(name, **options)

    def _load_processor(self, name: str, **options: bool) -> Any:
        return transformers.AutoProcessor.from_pretrained(name, **options)

    def image_text(self, screenshot: bytes) -> str:
        side = IMAGE_PIXELS // self.network.config.vision_config.patch_size // self.network.config.scale_factor
        return f"<fake_token_around_image><global-img>{'<image>' * side**2}<fake_token_around_image>"

    def pixels(self, screenshot: bytes) -> dict[str, torch.Tensor]:
        size = {"longest_edge": IMAGE_PIXELS}
        options = {"do_image_splitting": False, "size": size, "max_image_size": size, "return_tensors": "pt"}
        tile = self.processor.image_processor([[_opened(screenshot).convert("RGB")]], **options)
        return {"pixel_values": tile["pixel_values"]}

    def see(self, screenshot: bytes, device: torch.device) -> Sight:
        pixels = self.pixels(screenshot)["pixel_values"].to(device)
        return Sight(self.network.model.get_image_features(pixels).pooler_output[0][None])


class _SmolVlm2(SmolVlm):
    def _load_processor(self, name: str, **options: bool) -> Any:
        """Builds SmolVLM's processor from its parts. Its own also loads one for video, which needs torchvision."""
        found, _ = transformers.ProcessorMixin.get_processor_dict(name, **options)
        return transformers.Idefics3Processor(
            transformers.Idefics3ImageProcessorPil.from_pretrained(name, **options),
            transformers.AutoTokenizer.from_pretrained(name, **options),
            chat_template=found.get("chat_template"),
        )


class QwenVl(Family):
    language_name, vision_name, dtype = "language_model", "visual", torch.bfloat16
    end_of_reply, image_slot = "<|im_end|>", "<|image_pad|>"
    AREA: ClassVar = {"shortest_edge": 64 * 64, "longest_edge": 1280 * 1024}
    """The least and greatest area of a picture, in pixels. OpenWebRL was trained on screenshots of 1280 by 1000."""
    TEXT_SCALE = 32
    """Its text gets so many times the budget that is set for the small model."""

    def __init__(self, name: str, **options: bool) -> None:
        # Its own processor also loads one for video, which needs torchvision.
        self.processor = self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        self._images = transformers.Qwen2VLImageProcessorPil.from_pretrained(name, **options)
        if not self.tokenizer.chat_template:
            found, _ = transformers.ProcessorMixin.get_processor_dict(name, **options)
            self.tokenizer.chat_template = found.get("chat_template")
        super().__init__(name, **options)
        self.levels = 1 + len(getattr(self.network.config.vision_config, "deepstack_visual_indexes", ()))
        self.is_thinking = self.chat(0).rstrip().endswith("<think>")
        self.form = block_form(self.is_thinking)

    def image_text(self, screenshot: bytes) -> str:
        width, height = _opened(screenshot).size
        patches: int = self._images.get_number_of_image_patches(height, width, {"size": self.AREA})
        return self.image_slot * int(patches // self._images.merge_size**2)

    def pixels(self, screenshot: bytes) -> dict[str, torch.Tensor]:
        return dict(self._images([_opened(screenshot).convert("RGB")], size=self.AREA, return_tensors="pt"))

    def see(self, screenshot: bytes, device: torch.device) -> Sight:
        pixels = self.pixels(screenshot)
        seen = self.network.model.get_image_features(**{name: each.to(device) for name, each in pixels.items()})
        levels = [each[0] for each in (seen.pooler_output, *seen.deepstack_features)]
        return Sight(torch.stack(levels), pixels["image_grid_thw"][0])

    def places(self, ids_T: torch.Tensor, sights: Sequence[Sight]) -> torch.Tensor:
        kinds_T = (ids_T == self.network.config.image_token_id).int()
        grids = [each.grid for each in sights]
        places_A1T: torch.Tensor = self.network.model.get_rope_index(ids_T[None], kinds_T[None], grids)[0]
        return places_A1T[:, 0]

    def turns(self, hidden_TD: torch.Tensor, places_AT: torch.Tensor) -> Any:
        return self.network.model.language_model.rotary_emb(hidden_TD, places_AT[:, None])

    def room(self, budget: int, frame: int) -> int:
        return budget * self.TEXT_SCALE


class Qwen35(QwenVl):
    """Qwen3-VL's pictures and chat, on layers of which three in four are Gated DeltaNet (arXiv 2412.06464)."""

    is_recurrent = True

    def see(self, screenshot: bytes, device: torch.device) -> Sight:
        pixels = self.pixels(screenshot)
        seen = self.network.model.get_image_features(**{name: each.to(device) for name, each in pixels.items()})
        return Sight(seen.pooler_output[0][None], pixels["image_grid_thw"][0])


FAMILIES: dict[str, type[Family]] = {"idefics3": SmolVlm, "smolvlm": _SmolVlm2, "qwen3_vl": QwenVl, "qwen3_5": Qwen35}
FAMILIES |= dict.fromkeys(["llama", "qwen2", "qwen3"], TextOnly)
