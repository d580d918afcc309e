"""Reward signals: what the user, the page and a judge say about how well the agent did."""
