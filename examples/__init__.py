"""Four small agents that learn through Backseat. They need nothing of it but its address and its key."""
