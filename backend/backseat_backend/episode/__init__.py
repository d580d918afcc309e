"""The record of one task: what was asked, its turns, and what must be kept out of them."""
