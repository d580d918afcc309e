"""What the backend and the trainer have in common."""

from backseat_shared.compat import keep_old_names

keep_old_names(__name__)
