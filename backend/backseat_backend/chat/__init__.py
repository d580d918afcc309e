"""The door for other agents: OpenAI's chat protocol, on the same store, signals and trainer."""
