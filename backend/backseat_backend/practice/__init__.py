"""Collects groups of rollouts for multi-turn GRPO, as OpenWebRL does."""
