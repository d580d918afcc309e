"""What chooses the agent's calls."""
