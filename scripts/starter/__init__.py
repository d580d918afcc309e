"""Builds the pages model: `scripts/build-model`. docs/pages-model.md describes its stages."""
