"""Learning from other agents' sessions, with the browser's objective, gate and adapter history."""
