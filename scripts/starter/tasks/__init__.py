"""Writes tasks backwards from recorded pages: from an element, a form or a step that was taken."""
