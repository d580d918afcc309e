"""The language model that writes wordings. It is loaded for that alone, and dropped before practice begins."""

import torch
import transformers

from backseat_backend.practice.routines.wordings import WRITER_MODEL, Write
from backseat_shared.model.load import _fetched
from backseat_shared.model.precision import _widen_if_faster

TEMPERATURE, TOP_P = 0.9, 0.95
SPARE_TOKENS = 14


def load_writer() -> Write:
    """It stays in its checkpoint's bfloat16, since converting it would take twice the memory."""
    tokenizer = _fetched(WRITER_MODEL, lambda **how: transformers.AutoTokenizer.from_pretrained(WRITER_MODEL, **how))
    load = transformers.AutoModelForCausalLM.from_pretrained
    network = _fetched(WRITER_MODEL, lambda **how: load(WRITER_MODEL, dtype=torch.bfloat16, **how))
    _widen_if_faster(network)
    ends = [each for word, each in tokenizer.get_vocab().items() if "Ċ" in word]  # the tokens that hold a line break

    @torch.no_grad()
    def write(prompt: str, count: int) -> list[str]:
        ids = tokenizer(prompt, return_tensors="pt").input_ids
        cache = network(ids[:, :-1], logits_to_keep=1).past_key_values
        cache.batch_repeat_interleave(count)
        most = len(tokenizer(prompt.splitlines()[-2]).input_ids) + SPARE_TOKENS
        manner = {"do_sample": True, "temperature": TEMPERATURE, "top_p": TOP_P, "max_new_tokens": most}
        rows = ids.repeat(count, 1)
        rows = network.generate(rows, attention_mask=torch.ones_like(rows), cache=cache, eos_token_id=ends, **manner)
        lines = tokenizer.batch_decode(rows[:, ids.shape[1] :], skip_special_tokens=True)
        return [each.partition("\n")[0].strip() for each in lines if "\n" in each]

    return write
