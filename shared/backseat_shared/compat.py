"""Keeps released names working after a move or a rename. Each package lists its own in `moved.toml`.

An old module path gives the very module that the new one does, and an old name reads and sets the new one. So
`isinstance`, pickles and `monkeypatch.setattr` keep working, which they would not with stubs that re-export.
"""

import sys
import tomllib
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.resources import files
from types import ModuleType
from typing import Any

_PREFIX = "backseat_"
MOVED_MODULES: dict[str, str] = {}
"""The new path of each old one. It is empty for a package whose modules went separate ways."""
MOVED_NAMES: dict[str, dict[str, str]] = {}
"""For each module, its old names. A new one is `name`, or `module:name` if it has left the module."""
_RENAMED: dict[str, list[str]] = {}
_REPLACED: dict[tuple[ModuleType, str], list[object]] = {}


def _locate(module: ModuleType, old: str) -> tuple[ModuleType, str] | None:
    """Finds what an old name now stands for, also in a module that only imports it."""
    if new := MOVED_NAMES.get(module.__name__, {}).get(old):
        home, _, name = new.rpartition(":")
        return import_module(home or module.__name__), name
    names = () if old in vars(module) else _RENAMED.get(old, ())
    return next(((module, name) for name in names if name in vars(module)), None)


class _ModuleWithOldNames(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__":  # for `import *`
            return [each for each in [*vars(self), *MOVED_NAMES.get(self.__name__, ())] if not each.startswith("_")]
        if found := _locate(self, name):
            return getattr(*found)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        if not (found := _locate(self, name)):
            return super().__setattr__(name, value)
        _REPLACED.setdefault((self, name), []).append(getattr(*found))
        return setattr(*found, value)

    def __delattr__(self, name: str) -> None:
        """Undoes the last patch of an old name. Patching tools delete a name that is not in `vars`, to restore it."""
        if (found := _locate(self, name)) and (replaced := _REPLACED.get((self, name))):
            return setattr(*found, replaced.pop())
        return super().__delattr__(name)


class _OldNamesLoader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _ModuleWithOldNames(spec.name)


class _OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in MOVED_MODULES:
            return ModuleSpec(name, self) if MOVED_MODULES[name] else ModuleSpec(name, None, is_package=True)
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) and "." in name else None
        if spec and spec.origin:
            spec.loader = _OldNamesLoader(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED_MODULES[module.__name__])


def keep_old_names(package: str) -> None:
    table = tomllib.loads((files(package) / "moved.toml").read_text("utf-8"))
    for old, new in table["modules"].items():
        MOVED_MODULES[f"{package}.{old}"] = f"{package}.{new}" if new and not new.startswith(_PREFIX) else new
    for module, names in table["names"].items():
        MOVED_NAMES[f"{package}.{module}"] = names
        for old, new in names.items():
            _RENAMED.setdefault(old, []).append(new.rpartition(":")[2])


sys.meta_path.insert(0, _OldPaths())
