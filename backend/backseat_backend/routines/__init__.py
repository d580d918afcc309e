"""Making, choosing, running and editing routines. What needs neither a store nor a browser is in the shared package."""
