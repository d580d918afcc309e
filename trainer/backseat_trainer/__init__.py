"""Turns what was shown into adapter weights."""

from backseat_shared.compat import keep_old_names

keep_old_names(__name__)
