"""Turns what was shown into adapter weights."""
