"""The small models that tell whether a new wording asks for a known job, and copy its values."""
