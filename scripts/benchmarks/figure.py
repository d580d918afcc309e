"""The figures that benchmarks report, each with an optional target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    target: str | None = None
    holds: bool | None = None


def at_least(name: str, value: float, least: float | None) -> Figure:
    """Makes a figure with the target `>= least`, or with no target if `least` is None."""
    return Figure(name, value) if least is None else Figure(name, value, f">= {least}", value >= least)


def at_most(name: str, value: float, most: float | None, digits: int | None = None) -> Figure:
    """Makes a figure with the target `<= most`, if any. The value is judged before it is rounded to `digits`."""
    shown = value if digits is None else round(value, digits)
    return Figure(name, shown) if most is None else Figure(name, shown, f"<= {most}", value <= most)


def must_be_zero(name: str, count: int) -> Figure:
    return Figure(name, count, "0", count == 0)
