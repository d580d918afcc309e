"""Generated applications. The real ones are too few to teach what applications have in common."""
