"""Decides which calls are refused, which need the user's approval, and which may run unasked."""
