"""The benchmarks behind `scripts/bench`. Each is a module with `run(seed) -> list[Figure]`; some also take `parts`."""

from collections.abc import Collection

import typer


def choose_parts(parts: Collection[str], known: Collection[str]) -> list[str]:
    """Returns the parts that `--part` named, or all the known ones if it named none."""
    if unknown := {*parts} - {*known}:
        raise typer.BadParameter(f"{min(unknown)} is not one of: {', '.join(known)}", param_hint="--part")
    return list(parts or known)
