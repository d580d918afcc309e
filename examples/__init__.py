"""Four small agents that learn through Backseat's chat endpoint. They need only its address and its key."""
