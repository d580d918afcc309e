"""Chooses the page text that a prompt has room for, from this page and from earlier ones."""
