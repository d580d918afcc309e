"""Drives a real Chromium from code: launches it paired, serves pages to it, and plays a simulated user."""
