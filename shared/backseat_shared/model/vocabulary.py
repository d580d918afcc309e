"""The model's tokenizer, as the grammar engine needs it."""

from typing import Any

import llguidance
import llguidance.hf

END_OF_REPLY = "<end_of_utterance>"


class _PlainText:
    """Wraps a tokenizer for llguidance, whose own wrapper would make an element named `<image>` a special token."""

    bos_token_id = None

    def __init__(self, tokenizer: Any, size: int, end: str) -> None:
        self._tokenizer = tokenizer
        self.eos_token_id = tokenizer.convert_tokens_to_ids(end)
        added = tokenizer.added_tokens_decoder
        self.special_token_ids = [token for token, each in added.items() if each.special]
        spelling = llguidance.hf.from_tokenizer(tokenizer, n_vocab=size, eos_token=self.eos_token_id, slices=[])
        self.tokens = [spelling.decode_bytes([token]) for token in range(size)]
        for token in added.keys() - {*self.special_token_ids}:  # such as `<tool_call>`, which a reply may hold
            self.tokens[token] = added[token].content.encode()

    def __call__(self, text: bytes) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text.decode(), add_special_tokens=False, split_special_tokens=True)
        return ids


def grammar_tokenizer(tokenizer: Any, size: int, end: str = END_OF_REPLY) -> llguidance.LLTokenizer:
    return llguidance.LLTokenizer(llguidance.TokenizerWrapper(_PlainText(tokenizer, size, end)))
