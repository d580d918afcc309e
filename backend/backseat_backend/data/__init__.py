"""Looking after what the user has stored: forgetting it, making room, and exporting it."""
