"""One task, from its first observation to its end."""
