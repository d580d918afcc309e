"""Encodes a context as the tokens and embeddings that the model reads."""

import hashlib
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import torch

from backseat_shared.model.decoder import Past, Stretch, length_of
from backseat_shared.model.families import IMAGE_PIXELS as IMAGE_PIXELS
from backseat_shared.model.families import TEXT_SLOT, Sight
from backseat_shared.model.load import LocalModel
from backseat_shared.model.prefix_cache import TokenKeys
from backseat_shared.prompt.choosing.builder import CHOOSING_VERSION, build_choices
from backseat_shared.prompt.choosing.grammar import NO_DICTATION, Dictation
from backseat_shared.prompt.context import Context, Prompt, build_prompt
from backseat_shared.prompt.forms import Form, form_for
from backseat_shared.prompt.messages import Message, thought_aloud, without_tool_roles
from backseat_shared.prompt.multi_turn import build_conversation
from backseat_shared.prompt.openwebrl import OPENWEBRL_VERSION, build_openwebrl

MOST_FOR_IMAGES = 0.4
"""The share of the budget for screenshots. Beyond it the oldest are left out; the newest always stays."""
CHOOSING_SCALE = 1.5
"""The pages model's parts have fixed shares of its budget, and seldom all use theirs."""


@dataclass(frozen=True)
class Encoded:
    prompt: Prompt
    token_ids: list[int]
    grammar: str
    form: Form | None = field(default=None, compare=False)
    """How its reply is written and read, if that depends on the page. Otherwise it is the model's own form."""


def _tokenise(tokenizer: Any, text: str) -> list[int]:
    ids: list[int] = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
    return ids


def encode_text(model: LocalModel, text: str) -> list[int]:
    """Tokenises text. A special token's name stays text, so a page cannot end the user's message or add an image."""
    return _tokenise(model.tokenizer, text)


@lru_cache(maxsize=4096)
def _count(tokenizer: Any, text: str) -> int:
    """Counts tokens. It is cached, because most lines of a prompt were in the last one too."""
    return len(_tokenise(tokenizer, text))


def _pictures(screenshot: bytes | None, earlier: Sequence[bytes] = ()) -> list[bytes]:
    """Lists the screenshots, oldest first. Without the newest it lists none, as an older one would pass for it."""
    return [] if screenshot is None else [*earlier, screenshot]


def _frame(model: LocalModel, pictures: Sequence[bytes], instructions: str = "") -> tuple[list[int], list[int]]:
    """Returns the chat template's tokens before and after the prompt's text."""
    family = model.family
    head, tail = family.with_pictures(family.chat(len(pictures), instructions), pictures).split(TEXT_SLOT)
    return (
        model.tokenizer.encode(head.rstrip(family.text_lead), add_special_tokens=False),
        model.tokenizer.encode(tail + family.reply_lead, add_special_tokens=False),
    )


def _reply_as_written(model: LocalModel, message: Message) -> str:
    if model.family.is_thinking or (message.rationale and message.rationale.reasoning):
        return thought_aloud(message)
    return (message.rationale and message.rationale.written) or message.in_full


def _encode_episode(model: LocalModel, context: Context, budget: int, keep: Collection[str]) -> Encoded:
    """Encodes an episode's conversation in ChatML. The template writes only its frame, as it drops earlier thoughts."""
    family, form, count = model.family, model.form, partial(_count, model.tokenizer)
    if form.version == OPENWEBRL_VERSION:
        conversation = build_openwebrl(context, budget, count)
        messages = conversation.messages
    else:
        conversation = build_conversation(context, budget, count, keep)
        messages = without_tool_roles(
            [
                Message("assistant", [_reply_as_written(model, each)]) if each.role == "assistant" else each
                for each in conversation.messages
            ]
        )
    frame = [{"role": "system", "content": form.instructions}, {"role": "user", "content": TEXT_SLOT}]
    head, tail = family.render(frame, form.tools).split(TEXT_SLOT)
    encode_frame = partial(model.tokenizer.encode, add_special_tokens=False)
    token_ids = encode_frame(head)
    for number, message in enumerate(messages):
        token_ids += encode_frame(f"<|im_end|>\n<|im_start|>{message.role}\n") if number else []
        for part in message.parts:
            if isinstance(part, str):
                token_ids += encode_text(model, part)
            else:
                token_ids += encode_frame(f"<|vision_start|>{family.image_text(part)}<|vision_end|>")
    pictures = conversation.pictures
    text = "\n\n".join(message.text for message in messages)
    prompt = Prompt(text, pictures[-1] if pictures else None, conversation.elements, pictures[:-1], messages)
    grammar = form.grammar(prompt.elements, context.observation.dialog is not None)
    return Encoded(prompt, token_ids + encode_frame(tail), grammar)


def _encode_choices(
    model: LocalModel, context: Context, budget: int, keep: Collection[str], dictation: Dictation
) -> Encoded:
    """Encodes the pages model's prompt. It was trained on one screenshot, which comes first."""
    family, pictures = model.family, _pictures(context.screenshot)
    content = [*({"type": "image"} for _ in pictures), {"type": "text", "text": TEXT_SLOT}]
    chat = family.with_pictures(family.render([{"role": "user", "content": content}]), pictures)
    head, tail = (model.tokenizer.encode(each, add_special_tokens=False) for each in f"{chat}\n".split(TEXT_SLOT))
    prompt, choices = build_choices(context, int(budget * CHOOSING_SCALE), partial(_count, model.tokenizer), keep)
    form = form_for(choices, dictation)
    return Encoded(prompt, head + encode_text(model, prompt.text) + tail, form.grammar((), False), form)


def encode(
    model: LocalModel, context: Context, budget: int, keep: Collection[str] = (), dictation: Dictation = NO_DICTATION
) -> Encoded:
    """`keep` names elements that the prompt must list. Only the pages model's grammar heeds a `dictation`."""
    if model.form.version == CHOOSING_VERSION:
        return _encode_choices(model, context, budget, keep, dictation)
    if model.form.is_conversation:
        return _encode_episode(model, context, model.family.room(budget, 0), keep)
    context = context if model.family.vision_name else replace(context, screenshot=None)
    pictures = _pictures(context.screenshot, context.earlier_screenshots)
    while True:
        head, tail = _frame(model, pictures, model.form.instructions)
        room = model.family.room(budget, len(head + tail))
        if len(pictures) < 2 or budget - room <= budget * MOST_FOR_IMAGES:
            break
        del pictures[0]
    prompt = build_prompt(
        replace(context, earlier_screenshots=pictures[:-1]), room, partial(_count, model.tokenizer), keep
    )
    grammar = model.form.grammar(prompt.elements, context.observation.dialog is not None)
    return Encoded(prompt, head + encode_text(model, model.family.text_lead + prompt.text) + tail, grammar)


def encode_plain(model: LocalModel, text: str, screenshot: bytes | None, grammar: str) -> Encoded:
    """Encodes a free-standing question, which is no turn of the agent's and gets no instructions."""
    screenshot = screenshot if model.family.vision_name else None
    head, tail = _frame(model, _pictures(screenshot))
    token_ids = head + encode_text(model, model.family.text_lead + text) + tail
    return Encoded(Prompt(text, screenshot, ()), token_ids, grammar)


@torch.no_grad()
def _embed_screenshot(model: LocalModel, digest: bytes, screenshot: bytes) -> Sight:
    if (sight := model.sights.get(digest)) is None:
        sight = model.family.see(screenshot, model.device)
        model.sights.put(digest, sight, sight.features_LND.nbytes)
    return sight


class EmbeddedPrompt:
    """A prompt with its pictures in place. Any stretch of it, or of a reply that follows, can be made ready to read."""

    def __init__(
        self, model: LocalModel, token_ids: Sequence[int], screenshot: bytes | None, earlier: Sequence[bytes] = ()
    ) -> None:
        self._model, self._ids = model, [*token_ids]
        pictures = _pictures(screenshot, earlier)
        digests = [hashlib.sha256(each).digest() for each in pictures]
        sights = [_embed_screenshot(model, *pair) for pair in zip(digests, pictures, strict=True)]
        ids_T = torch.tensor(self._ids)
        self._places_AT = model.family.places(ids_T, sights)
        self._features_LND = torch.cat([each.features_LND for each in sights], 1) if sights else None
        self._pictured_N = (ids_T == getattr(model.network.config, "image_token_id", -1)).nonzero().flatten()
        owners = (digest for digest, sight in zip(digests, sights, strict=True) for _ in sight.features_LND[0])
        marks: list[Hashable] = [*self._ids]
        for index, digest in zip(self._pictured_N.tolist(), owners, strict=False):
            marks[index] = digest
        self.marks: TokenKeys = tuple(marks)

    @classmethod
    def of(cls, model: LocalModel, encoded: Encoded) -> "EmbeddedPrompt":
        return cls(model, encoded.token_ids, encoded.prompt.screenshot, encoded.prompt.earlier_screenshots)

    def places(self, reply: int) -> torch.Tensor:
        """Returns the position ids of the prompt, and of `reply` more tokens after it."""
        return torch.cat([self._places_AT, self._places_AT[:, -1:] + 1 + torch.arange(reply)], 1)

    @torch.no_grad()
    def rest(self, past: Past, reply_ids: Sequence[int] = ()) -> Stretch:
        """Returns the stretch of the prompt and the reply that the KV cache `past` does not cover yet."""
        model, start = self._model, length_of(past)
        ids_T = torch.tensor([*self._ids, *reply_ids][start:], device=model.device)
        embeddings_TD = model.language.get_input_embeddings()(ids_T)
        inputs_LTD = torch.nn.functional.pad(embeddings_TD[None], (0, 0, 0, 0, 0, model.family.levels - 1))
        if self._features_LND is not None and (unread := int((self._pictured_N >= start).sum())):
            inputs_LTD[:, self._pictured_N[-unread:] - start] = self._features_LND[:, -unread:]
        return Stretch(inputs_LTD, self.places(len(reply_ids))[:, start:], past=past)


def embed(
    model: LocalModel, token_ids: list[int], screenshot: bytes | None = None, earlier: Sequence[bytes] = ()
) -> torch.Tensor:
    return EmbeddedPrompt(model, token_ids, screenshot, earlier).rest([]).inputs_LTD[0]
