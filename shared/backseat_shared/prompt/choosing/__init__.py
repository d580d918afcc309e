"""The pages model's prompt and reply. It chooses where it can: among elements, options and spans of its prompt."""
