"""Writes models of the real architectures with random weights to a folder, with no download."""

import json
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import tokenizers
import torch
import transformers

from backseat_shared.prompt.context import build_prompt
from backseat_shared.prompt.forms import block_form
from backseat_trainer.data.replay import shipped_rehearsal

LEARNED_TOKENS = 3000
TINY_TEXT = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 6, "head_dim": 16}
TINY_TEXT |= {"num_attention_heads": 4, "num_key_value_heads": 2}
TEXT_4B = {"hidden_size": 2560, "intermediate_size": 9728, "num_hidden_layers": 36, "head_dim": 128}
TEXT_4B |= {"num_attention_heads": 32, "num_key_value_heads": 8}
VOCABULARY_4B = 151_936
TINY_VISION = {"depth": 3, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2}
TEXT_500M = {"hidden_size": 960, "intermediate_size": 2560, "num_hidden_layers": 32, "head_dim": 64}
TEXT_500M |= {"num_attention_heads": 15, "num_key_value_heads": 5}
VOCABULARY_500M = 49_280
VISION_500M = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12}
VISION_4B = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "num_heads": 16}


def _template(opening: str, picture: str, closing: str, lead: str) -> str:
    parts = f"{{% for part in turn.content %}}{{{{ part.text if part.type == 'text' else {picture!r} }}}}{{% endfor %}}"
    content = f"{{% if turn.content is string %}}{{{{ turn.content }}}}{{% else %}}{parts}{{% endif %}}"
    turns = f"{{% for turn in messages %}}{{{{ {opening} }}}}{content}{{{{ {closing!r} }}}}{{% endfor %}}"
    tools = "{% for tool in tools or () %}{{ tool | tojson }}{% endfor %}"
    return f"{tools}{turns}{{{{ {lead!r} }}}}"


def _tokenizer(special: list[str], plain: list[str], size: int = 0) -> Any:
    """Trains a BPE tokenizer on our own prompts, and fills its vocabulary up to `size` with made-up words."""
    samples, form, bytewise = shipped_rehearsal(), block_form(False), tokenizers.pre_tokenizers.ByteLevel
    corpus = [build_prompt(each.context, 4000, len).text + form.format(each.calls) for each in samples]
    core = tokenizers.Tokenizer(tokenizers.models.BPE())
    core.pre_tokenizer, core.decoder = bytewise(add_prefix_space=False), tokenizers.decoders.ByteLevel()
    learner = tokenizers.trainers.BpeTrainer(
        vocab_size=LEARNED_TOKENS, initial_alphabet=bytewise.alphabet(), show_progress=False
    )
    core.train_from_iterator([*corpus, *[form.instructions] * 20], learner)
    saved = json.loads(core.to_str())
    words = saved["model"]["vocab"]
    made_up = (word for word in map("".join, product(ascii_lowercase, repeat=4)) if word not in words)
    for word in islice(made_up, max(size - len(words) - len(special + plain), 0)):
        words[word] = len(words)
    core = tokenizers.Tokenizer.from_str(json.dumps(saved))
    core.add_special_tokens(special)
    core.add_tokens(plain)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token=special[0], eos_token=special[0])


def _write(folder: Path, config: Any, device: str, dtype: torch.dtype) -> None:
    with torch.random.fork_rng([]), torch.device(device):
        torch.manual_seed(0)
        transformers.AutoModelForImageTextToText.from_config(config, dtype=dtype).save_pretrained(folder)


def write_qwen(folder: Path, *, tiny: bool = True, thinks: bool = False, device: str = "cpu") -> str:
    """Writes a Qwen3-VL model, tiny or of the 4B's sizes, and returns the name to load it by."""
    _write(folder, transformers.Qwen3VLConfig(**_prepare_qwen(folder, tiny, thinks)), device, torch.bfloat16)
    return str(folder)


def write_qwen35(folder: Path) -> str:
    """Writes a tiny Qwen3.5 model, with both kinds of layer among the frozen ones and among the adapted."""
    options = _prepare_qwen(folder, tiny=True, thinks=False)
    del options["vision_config"]["deepstack_visual_indexes"]
    text = options["text_config"]
    text["layer_types"] = ["linear_attention", "linear_attention", "full_attention"] * 2
    text["rope_parameters"] |= {"partial_rotary_factor": 0.5, "mrope_section": [2, 1, 1]}
    text |= {"linear_key_head_dim": 16, "linear_value_head_dim": 16}
    text |= {"linear_num_key_heads": 2, "linear_num_value_heads": 4}
    _write(folder, transformers.Qwen3_5Config(**options), "cpu", torch.bfloat16)
    return str(folder)


def _prepare_qwen(folder: Path, tiny: bool, thinks: bool) -> dict[str, Any]:
    """Writes a tokenizer and an image processor, and returns the options of a configuration that fits them."""
    ids = {"image_token_id": "<|image_pad|>", "video_token_id": "<|video_pad|>"}
    ids |= {"vision_start_token_id": "<|vision_start|>", "vision_end_token_id": "<|vision_end|>"}
    tags = ["<tool_call>", "</tool_call>", "<think>", "</think>"]
    tokenizer = _tokenizer(["<|im_end|>", "<|im_start|>", *ids.values()], tags, 0 if tiny else VOCABULARY_4B - 256)
    picture = "<|vision_start|><|image_pad|><|vision_end|>"
    lead = "<|im_start|>assistant\n<think>\n" if thinks else "<|im_start|>assistant\n"
    tokenizer.chat_template = _template("'<|im_start|>' + turn.role + '\\n'", picture, "<|im_end|>\n", lead)
    tokenizer.save_pretrained(folder)
    transformers.Qwen2VLImageProcessorPil(patch_size=16).save_pretrained(folder)
    text, vision = (TINY_TEXT, TINY_VISION) if tiny else (TEXT_4B, VISION_4B)
    rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [4, 2, 2] if tiny else [24, 20, 20]}
    spread = {"initializer_range": 0.15 if tiny else 0.02}
    return dict(
        text_config={**text, **spread, "rope_parameters": rope}
        | {"vocab_size": len(tokenizer) + 9 if tiny else VOCABULARY_4B},
        vision_config={**vision, **spread, "out_hidden_size": text["hidden_size"]}
        | {"deepstack_visual_indexes": [0, 1] if tiny else [5, 11, 17]},
        tie_word_embeddings=not tiny,
        **{name: tokenizer.convert_tokens_to_ids(token) for name, token in ids.items()},
    )


def write_smolvlm(folder: Path, *, tiny: bool = True, device: str = "cpu") -> str:
    """Writes a SmolVLM model, tiny or of the default model's sizes, and returns the name to load it by."""
    special = ["<end_of_utterance>", "<fake_token_around_image>", "<global-img>", "<image>"]
    tokenizer = _tokenizer(special, [], 0 if tiny else VOCABULARY_500M)
    template = _template("turn.role + ': '", "<image>", "<end_of_utterance>\n", "Assistant:")
    images = transformers.Idefics3ImageProcessorPil()
    transformers.Idefics3Processor(images, tokenizer, chat_template=template).save_pretrained(folder)
    vision = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    text, vision = (TINY_TEXT | {"initializer_range": 0.15}, vision) if tiny else (TEXT_500M, VISION_500M)
    config = transformers.Idefics3Config(
        text_config={**text, "model_type": "llama", "vocab_size": len(tokenizer)},
        vision_config={**vision, "patch_size": 16, "image_size": 512},
        scale_factor=4,
        pad_token_id=tokenizer.pad_token_id,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
    )
    _write(folder, config, device, torch.float32)
    return str(folder)
