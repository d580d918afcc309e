"""Training data: finds the stored turns that teach something, and rebuilds them as samples."""
