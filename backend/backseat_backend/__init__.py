"""The server, the agent and the command line."""
