"""Standard input for a thread that waits on it."""

import os
from typing import BinaryIO


def take_stdin() -> BinaryIO:
    """Returns the input under a private descriptor, and leaves the null device in its place.

    On Windows, a library that looks at the standard input as it loads, as numpy's do, hangs while a thread reads it.
    It is unbuffered, because a thread that holds a buffer's lock would abort Python as it exits.
    """
    private = os.fdopen(os.dup(0), "rb", buffering=0)
    null = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null, 0)
    os.close(null)
    return private
