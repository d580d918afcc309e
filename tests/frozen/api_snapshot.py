"""Records the public API, and says how today's code departs from a record.

At each release, in this folder: python api_snapshot.py | sort -u -o released_api.txt - released_api.txt

A line is `module:name`, or `module:name(arguments)`. `=` marks an argument that has a default.
"""

import ast
import importlib
import inspect
import pkgutil
from enum import Enum
from functools import reduce

import typer
from pydantic import BaseModel

PACKAGES = ("backseat_shared", "backseat_backend", "backseat_trainer")
COMMAND = "$ "


def _defined_names(module):
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = getattr(node, "targets", None) or [node.target]
            yield from (each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
        elif isinstance(node, ast.ImportFrom):
            yield from (each.name for each in node.names if each.asname == each.name)


def _arguments(function):
    found, has_star = [], False
    for each in inspect.signature(function).parameters.values():
        if each.kind == each.KEYWORD_ONLY and not has_star:
            found.append("*")
        has_star |= each.kind in (each.KEYWORD_ONLY, each.VAR_POSITIONAL)
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        found.append(stars + each.name + ("" if each.default is each.empty else "="))
    return found


def _is_ours(thing):
    return (inspect.isfunction(thing) or inspect.isclass(thing)) and thing.__module__.startswith(PACKAGES)


def _has_signature(thing):
    is_plain = inspect.isclass(thing) and issubclass(thing, Enum | Exception) and "__init__" not in vars(thing)
    return _is_ours(thing) and not is_plain


def _lines(path, thing):
    yield f"{path}({', '.join(_arguments(thing))})" if _has_signature(thing) else path
    if inspect.isclass(thing) and _is_ours(thing):
        fields = thing.model_fields if issubclass(thing, BaseModel) else ()
        for name in vars(thing):
            if not name.startswith(("_", "model_")) and name not in fields:
                yield from _lines(f"{path}.{name}", getattr(thing, name))


def _commands(command, words):
    yield f"{COMMAND}{words}"
    yield from (f"{COMMAND}{words} {flag}" for each in command.params for flag in (*each.opts, *each.secondary_opts))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{words} {name}")


def commands():
    return [*_commands(typer.main.get_command(importlib.import_module("backseat_backend.cli.main").app), "backseat")]


def record():
    for package in map(importlib.import_module, PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if ".migrations" not in found.name and "._" not in found.name:
                module = importlib.import_module(found.name)
                yield f"{found.name}:__name__"
                for name in dict.fromkeys(_defined_names(module)):
                    if not name.startswith("_") and name != "log":
                        yield from _lines(f"{found.name}:{name}", getattr(module, name))
    yield from commands()


def _split(arguments):
    """Returns those that can be given by position, and the rest."""
    end = next((index for index, each in enumerate(arguments) if each.startswith("*")), len(arguments))
    return arguments[:end], [each for each in arguments[end:] if each != "*"]


def breaks_calls(old, new):
    """Tells whether some call that the `old` arguments took is refused or misread by the `new` ones."""
    (old_first, old_rest), (new_first, new_rest) = _split(old), _split(new)
    was, now = {*old_first, *old_rest}, {*new_first, *new_rest}
    is_in_order = [each.rstrip("=") for each in old_first] == [each.rstrip("=") for each in new_first[: len(old_first)]]
    is_lost = any(each not in now and f"{each}=" not in now for each in was)
    is_demanded = any(not each.endswith("=") and not each.startswith("*") for each in now - was)
    return not is_in_order or is_lost or is_demanded


def departures(lines):
    known_commands = commands()
    for line in lines:
        if line.startswith(COMMAND):
            if line not in known_commands:
                yield f"{line} is gone"
            continue
        path, _, arguments = line.partition("(")
        module, _, name = path.partition(":")
        try:
            thing = reduce(getattr, name.split("."), importlib.import_module(module))
        except (ImportError, AttributeError):
            yield f"{path} is gone"
            continue
        old = [*filter(None, arguments.rstrip(")").split(", "))]
        if arguments and breaks_calls(old, _arguments(thing)):
            yield f"{line} is now ({', '.join(_arguments(thing))})"


if __name__ == "__main__":
    print("\n".join(record()))
