"""What a model reads, and the forms in which it may answer."""
