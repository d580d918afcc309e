"""Reads and writes an application's SQLite file while it runs."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any

from scripts.benchmarks.workflows.workflow import Fact


def run_sql(database: Path, statement: str, *parameters: object) -> list[Any]:
    """Runs one statement in a transaction of its own, and returns its rows."""
    with contextlib.closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def query(database: Path, statement: str, *parameters: str) -> list[Fact]:
    """Runs one statement, and returns its rows as text, with blobs decoded."""
    rows = run_sql(database, statement, *parameters)
    return [tuple(cell.decode() if isinstance(cell, bytes) else str(cell) for cell in row) for row in rows]


def read_facts(database: Path, *queries: str) -> list[Fact]:
    """Makes a fact of each row that the queries give. NULL becomes an empty string."""
    rows = [row for each in queries for row in run_sql(database, each)]
    return [tuple("" if cell is None else str(cell) for cell in row) for row in rows]
