"""Environments: tasks with a checker, and for the bundled ones a scripted expert."""
