"""Runs in llama-cpp-python's own venv. Prints the median seconds for a prompt, and for a token after it, as JSON."""

import json
import sys
import time
from importlib import import_module
from statistics import median
from typing import Any


def _timed(model: Any, before: int, tokens: int) -> float:
    model.n_tokens = before  # it drops its cache from there on
    began = time.perf_counter()
    model.eval([*range(100, 100 + tokens)])
    return time.perf_counter() - began


def main(path: str, threads: int, prompt: int, reply: int) -> None:
    library, times = import_module("llama_cpp"), []
    for is_flash in (False, True):
        options = {"n_threads": threads, "n_threads_batch": threads, "flash_attn": is_flash, "verbose": False}
        model = library.Llama(path, n_ctx=2 * prompt, **options)
        reading = median(_timed(model, 0, prompt) for _ in range(5))
        times.append((reading, median(_timed(model, prompt, 1) for _ in range(reply))))
    print(json.dumps([min(each) for each in zip(*times, strict=True)]))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
