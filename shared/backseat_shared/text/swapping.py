"""Swaps the values in a text."""

import re


def swapped(text: str, values: dict[str, str]) -> str:
    """Replaces each key that stands as a whole word in the text by its value."""
    if not values:
        return text
    keys = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.sub(rf"(?<![\w-])(?:{keys})(?![\w-])", lambda found: values[found.group()], text)
