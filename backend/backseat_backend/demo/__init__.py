"""`backseat demo`: a simulated user corrects the agent in a bundled shop."""
