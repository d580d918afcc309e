"""Rebuilds the matcher's heads from the wordings: `python -m scripts.benchmarks.matching.train CACHE_FOLDER`."""

from pathlib import Path

import safetensors.torch
import torch
import typer

from backseat_backend.matching.matcher import WEIGHTS, Heads
from scripts.benchmarks.matching.cache import CachedEncoder
from scripts.benchmarks.matching.corpus import HELD_OUT, read_jobs
from scripts.benchmarks.matching.train_pairs import train_pair_classifier
from scripts.benchmarks.matching.train_spans import STEPS, train_span_scorer


def save_heads(heads: Heads, path: Path) -> None:
    """Saves the span scorer in half precision, and the classifier, whose weights are too small for that, in full."""
    weights = {name: each.half() if name.startswith("spans") else each for name, each in heads.state_dict().items()}
    safetensors.torch.save_file(weights, path)


def main(cache: Path, steps: int = STEPS, out: Path = WEIGHTS) -> None:
    """Train on all but the held-out sites. The encoder's outputs, about 1 GB, are kept in the cache folder."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    jobs, encoder = [job for job in read_jobs() if job.site not in HELD_OUT], CachedEncoder(cache)
    save_heads(Heads(train_span_scorer(jobs, encoder, steps), train_pair_classifier(jobs, encoder)), out)


if __name__ == "__main__":
    typer.run(main)
