"""Throwaway browsers, and the pages and simulated users that run in them."""
