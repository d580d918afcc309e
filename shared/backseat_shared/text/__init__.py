"""Words: splitting them, matching them with a page, and the lists of English ones."""
