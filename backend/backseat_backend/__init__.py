"""The server, the agent and the command line."""

from backseat_shared.compat import keep_old_names

keep_old_names(__name__)
