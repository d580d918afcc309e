"""What the backend and the trainer have in common."""
