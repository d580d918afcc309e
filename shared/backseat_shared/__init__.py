"""What the backend and the trainer have in common."""

import os

from backseat_shared.compat import keep_old_names

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # or loading a model that is already here calls the hub
keep_old_names(__name__)
