"""Routines: a task that went right once, kept as steps with parameters. Everything here is a pure function."""
