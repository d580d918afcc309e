import ast
import importlib
import pickle

import pytest

from backseat_shared.compat import MOVED_MODULES, MOVED_NAMES
from frozen.api_snapshot import PACKAGES
from support import ROOT

for package in PACKAGES:  # each fills in the tables as it is imported
    importlib.import_module(package)
SOURCES = [
    path
    for folder in ["backend", "shared", "trainer", "scripts", "examples", "tests"]
    for path in (ROOT / folder).rglob("*.py")
]


def old_names_in(source):
    modules = {}
    for node in ast.walk(tree := ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names if each.name in MOVED_MODULES)
        elif isinstance(node, ast.ImportFrom):
            for each in node.names:
                path = modules[each.asname or each.name] = f"{node.module}.{each.name}"
                if {node.module, path} & {*MOVED_MODULES} or each.name in MOVED_NAMES.get(node.module, ()):
                    yield path
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in MOVED_NAMES.get(modules.get(ast.unparse(node.value)), ()):
            yield ast.unparse(node)


def test_the_repository_uses_no_old_path_or_name():
    assert len(SOURCES) > 400
    assert [(str(path), name) for path in SOURCES for name in old_names_in(path.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    "source",
    [
        "import backseat_trainer.loop",
        "from backseat_trainer import loop",
        "from backseat_backend.practice.pool import Pool",
        "from backseat_trainer.engine.gate import Exam",
        "from backseat_trainer.engine import gate\ngate.Exam",
    ],
)
def test_a_use_of_an_old_name_is_found(source):
    assert len([*old_names_in(source)]) == 1


def test_an_old_path_gives_the_very_module_and_leaves_it_its_own_name():
    for old, new in MOVED_MODULES.items():
        if new:
            module = importlib.import_module(old)
            assert module is importlib.import_module(new) and module.__name__ == module.__spec__.name == new


def test_every_old_name_leads_somewhere_and_hides_no_new_one():
    for path, names in MOVED_NAMES.items():
        module = importlib.import_module(path)
        for old, new in names.items():
            home, _, name = new.rpartition(":")
            assert getattr(module, old) is vars(importlib.import_module(home or path))[name]


def test_patching_an_old_name_changes_the_new_one(monkeypatch):
    gate = importlib.import_module("backseat_trainer.engine.gate")
    with monkeypatch.context() as patching:
        patching.setattr("backseat_trainer.gate.verdict_on", print)
        assert gate.decide is print
    assert gate.decide is not print


def test_an_old_pickle_and_a_star_import_still_work():
    gate, names = importlib.import_module("backseat_trainer.engine.gate"), {}
    exec("from backseat_trainer.gate import *", names)
    assert names["Exam"] is pickle.loads(b"cbackseat_trainer.gate\nExam\n.") is gate.EvalSet


def test_an_old_name_also_works_in_a_module_that_only_imports_it():
    sample = importlib.import_module("backseat_shared.model.sample")
    assert sample.Prefills is sample.PrefixCache and not hasattr(sample, "Exam")
