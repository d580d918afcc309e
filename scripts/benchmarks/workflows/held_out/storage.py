"""Reads and writes an application's SQLite file while it runs."""

import contextlib
import sqlite3
from pathlib import Path

from scripts.benchmarks.workflows.workflow import Fact


def query(database: Path, statement: str, *parameters: str) -> list[Fact]:
    """Runs one statement, commits, and returns its rows as text."""
    with contextlib.closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        rows = connection.execute(statement, parameters).fetchall()
    return [tuple(cell.decode() if isinstance(cell, bytes) else str(cell) for cell in row) for row in rows]
