"""Builds the pages model: `scripts/build-model`. docs/learning.md describes its stages."""
