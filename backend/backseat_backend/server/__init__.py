"""The loopback server that extensions connect to."""
