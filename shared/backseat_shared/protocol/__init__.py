"""What travels between the extension and the backend."""
