"""A software agent. It rewrites a function's one line, and the real test runs in a scratch folder."""

import ast
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

from examples.session import Agent, Session, main, text

FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "larger": max,
    "smaller": min,
}
TEST = """import unittest
from work import {name}

class Test(unittest.TestCase):
    def test(self):
        self.assertEqual([{name}(a, b) for a, b in {pairs}], {results})
"""
TRIES = 2


def is_arithmetic(expression: str, names: tuple[str, ...]) -> bool:
    """Checks that an expression is safe to run: arithmetic on `names`, with no other name, string, dot or power."""
    words = re.findall(r"[A-Za-z_]\w*", expression)
    if not re.fullmatch(r"[\w +\-*/%(),<>=]+", expression, re.ASCII) or re.search(r"\*\*|<<|\d{4}", expression):
        return False
    try:
        nodes = [*ast.walk(ast.parse(expression, mode="eval"))]
    except SyntaxError:
        return False
    is_numbers = not any(isinstance(each, ast.Tuple) for each in nodes)
    return is_numbers and {*words} <= {*names, "min", "max", "abs", "if", "else"}


def play(agent: Agent, seed: int) -> bool:
    """Make a failing test pass."""
    rng, name = Random(seed), [*FUNCTIONS][seed % len(FUNCTIONS)]
    names = tuple(rng.sample("abcmnpqxyz", 2))
    pairs = [(rng.randrange(3, 9), rng.randrange(10, 20))[::order] for order in (1, -1)]
    results, head = [FUNCTIONS[name](*each) for each in pairs], f"def {name}({', '.join(names)}):\n    return "
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "test_work.py").write_text(TEST.format(name=name, pairs=pairs, results=results))
        codes = [1]

        def fix(expression: str) -> str:
            """Replaces the expression after `return`, and runs the test."""
            if not is_arithmetic(expression := expression.strip().removeprefix("return "), names):
                return f"Error: only arithmetic on {' and '.join(names)} is allowed."
            Path(scratch, "work.py").write_text(f"{head}{expression}\n")
            command = [sys.executable, "-B", "-S", "-m", "unittest"]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, timeout=30)
            codes.append(done.returncode)
            return "\n".join(done.stderr.splitlines()[-3:])

        task = f"{head}0\n\nThe test fails: {name}{pairs[0]} should be {results[0]}. What should it return?"
        session = Session(agent, task, [(fix, {"expression": text(32)})])
        for _ in range(TRIES):
            if codes[-1]:
                session.step()
        session.end()
        return codes[-1] == 0


if __name__ == "__main__":
    main(play, "swe")
