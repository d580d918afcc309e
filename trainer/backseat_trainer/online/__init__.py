"""OpenClaw-RL's online update: it learns from the new turns of real use, by what followed each."""
