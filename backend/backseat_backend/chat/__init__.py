"""The OpenAI-compatible chat endpoint, by which other agents learn from the same store, signals and trainer."""
