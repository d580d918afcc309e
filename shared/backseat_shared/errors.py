"""The one error that is meant for the user's eyes."""

from pydantic import ValidationError


class BackseatError(Exception):
    """Something the user can act on. Its text says what happened and what to do."""


def summarise(error: ValidationError) -> str:
    """Name the first few bad fields without quoting their values, which may be private or huge."""
    problems = []
    for problem in error.errors()[:3]:
        where = ".".join(str(part) for part in problem["loc"])
        what = problem["msg"].removeprefix("Value error, ")[:200]
        problems.append(f"{where}: {what}" if where else what)
    return "; ".join(problems)
