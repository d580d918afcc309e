"""The trainer process: it watches the store, runs updates, and publishes those that pass the gate."""
