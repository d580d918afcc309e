"""Losses, as pure functions of tensors.

A name's suffix gives its shape: C reply positions with a choice, V vocabulary, K top tokens, H hints, G episodes.
"""
