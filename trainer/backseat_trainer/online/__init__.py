"""OpenClaw-RL's online update: it learns from one episode of real use, by what followed each turn."""
