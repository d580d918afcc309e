"""The baseline: the same model, prompts, grammar and image size, run with plain transformers and PEFT."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
from torch.nn.utils.rnn import pad_sequence

from backseat_shared.model.constraint import Constraint
from backseat_shared.model.encode import Encoded
from backseat_shared.model.load import LORA_ALPHA, LORA_RANK, LocalModel, Weights
from backseat_shared.model.sample import Sampled

Spelled = tuple[Encoded, list[int]]
"""A prompt, and the tokens of its right reply."""


class Baseline:
    """Loads its own copy of the network. It shares only the tokenizer and the image processor with `ours`."""

    def __init__(self, ours: LocalModel, weights: Weights, *, merged: bool) -> None:
        self._ours, on_cpu = ours, ours.device.type == "cpu"
        dtype = torch.float32 if on_cpu or ours.precision == "float32" else torch.bfloat16
        base = ours.foundation.base if ours.foundation else ours.name
        network = transformers.AutoModelForImageTextToText.from_pretrained(base, dtype=dtype)
        if ours.foundation:
            ours.foundation.merge_into(network, LORA_ALPHA / LORA_RANK)
        self.network = get_peft_model(network.to(ours.device), LoraConfig(**ours.lora_config))
        set_peft_model_state_dict(self.network, weights)
        if merged:
            self.network = self.network.merge_and_unload().eval()

    def inputs(self, batch: Sequence[Spelled]) -> dict[str, torch.Tensor]:
        family, rows = self._ours.family, [torch.tensor(each.token_ids + reply) for each, reply in batch]
        ids_BT = pad_sequence(rows, batch_first=True, padding_value=self._ours.grammar_tokenizer.eos_token)
        inputs = {"input_ids": ids_BT, "attention_mask": pad_sequence([*map(torch.ones_like, rows)], batch_first=True)}
        pictures = [family.pixels(each.prompt.screenshot) for each, _ in batch if each.prompt.screenshot]
        inputs |= {name: torch.cat([each[name] for each in pictures]) for name in (pictures[0] if pictures else ())}
        if "image_grid_thw" in inputs:
            inputs["mm_token_type_ids"] = (ids_BT == self.network.config.image_token_id).int()
        return {name: each.to(self._ours.device) for name, each in inputs.items()}

    @torch.inference_mode()
    def sample(self, encoded: Encoded, temperature: float = 0.0) -> Sampled:
        constraint, vocabulary = Constraint(self._ours, encoded.grammar), self._ours.grammar_tokenizer

        def keep_to_grammar(ids_1T: torch.Tensor, logits_1V: torch.Tensor) -> torch.Tensor:
            if ids_1T.shape[1] > len(encoded.token_ids):
                constraint.take(int(ids_1T[0, -1]))
            return logits_1V.masked_fill(~constraint.allowed().to(logits_1V.device), -torch.inf)

        sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {"do_sample": False}
        output: Any = self.network.generate(
            **self.inputs([(encoded, [])]),
            **sampling,
            max_new_tokens=self._ours.form.most_tokens,
            eos_token_id=vocabulary.eos_token,
            logits_processor=[keep_to_grammar],
        )
        ids = output[0, len(encoded.token_ids) :].tolist()
        text = vocabulary.decode_str([each for each in ids if each != vocabulary.eos_token])
        return Sampled(text, ids, [0.0] * len(ids), vocabulary.eos_token in ids)

    def train(self, batches: Sequence[Sequence[Spelled]]) -> None:
        adam = torch.optim.Adam([each for each in self.network.parameters() if each.requires_grad], 1e-4)
        for batch in batches:
            inputs = self.inputs(batch)
            labels_BT = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)
            for labels_T, (encoded, _) in zip(labels_BT, batch, strict=True):
                labels_T[: len(encoded.token_ids)] = -100
            self.network(**inputs, labels=labels_BT, use_cache=False).loss.backward()
            adam.step()
            adam.zero_grad()
