"""Measures a fixed policy on a set of tasks, and a judge on episodes whose outcome is known."""
