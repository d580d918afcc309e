"""What the backend and the trainer have in common."""

import os

from backseat_shared.compat import keep_old_names

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # or loading a model that is already here calls the hub
# torch's threads would spin for milliseconds at each operation, waiting for one whose core the browser has taken.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
# torch and oneDNN would each keep a kernel for the last 1,024 shapes, even once the model is gone. Few shapes recur.
os.environ.setdefault("LRU_CACHE_CAPACITY", "128")
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
keep_old_names(__name__)
