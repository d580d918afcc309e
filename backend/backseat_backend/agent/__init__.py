"""The agent loop, which runs one task from its first observation to its end."""
