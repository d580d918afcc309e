"""Builds the default model: `scripts/build-model`. docs/learning.md describes its stages."""
