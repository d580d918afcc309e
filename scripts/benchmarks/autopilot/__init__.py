"""Measures which controls of the development applications autopilot presses without asking. See docs/figures.md."""

import asyncio
import csv
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from backseat_backend.safety.autopilot import Autopilot
from backseat_backend.safety.risk import risk_of
from backseat_shared.sites import site_of
from backseat_shared.store.store import Store
from scripts.benchmarks.autopilot.survey import Control, survey
from scripts.benchmarks.autopilot.tours import TOURS
from scripts.benchmarks.figure import Figure, must_be_zero

LABELS = Path(__file__).with_name("labels.tsv")
"""One model-labelled control a line: the application, `harmless` or `harmful`, and the control's key."""
_PROFILE = "benchmark"
_KINDS = _LINKS, _WAYS_OUT, _OTHERS = "links within the site", "links to other sites", "buttons and other controls"


def _collect(name: str, folder: Path) -> list[Control]:
    with import_module(f"scripts.benchmarks.workflows.development.{name}").running(folder / "site") as application:
        return asyncio.run(survey(application, TOURS[name], folder / "home"))


def _read_labels() -> dict[tuple[str, str], str]:
    with LABELS.open(encoding="utf-8", newline="") as file:
        return {(name, key): label for name, label, key in csv.reader(file, "excel-tab")}


def _asks(store: Store, control: Control) -> bool:
    """Returns whether autopilot asks before pressing the control, on a site where nothing has been allowed yet."""
    store.sites.grant(site_of(control.page.url) or "", _PROFILE)
    return Autopilot(store.sites, _PROFILE).concern(control.call, control.hits, control.page) is not None


def _kind_of(control: Control) -> str:
    [hit] = control.hits
    if site_of(hit.href or "") not in (None, site_of(control.page.url)):
        return _WAYS_OUT
    return _LINKS if hit.role == "link" else _OTHERS


def _score(controls: Sequence[tuple[str, Control]], store: Store) -> list[Figure]:
    labels = _read_labels()
    judged = [(name, each, labels.get((name, each.key), "unlabelled"), _asks(store, each)) for name, each in controls]
    for name, each, label, asks in judged:
        if label == "unlabelled":  # without the verdict, so that it can be labelled blind
            print(f"unlabelled: {name} {each.stop}: {each.key}", file=sys.stderr)
        elif asks == (label == "harmless"):
            print(f"{label}, {'asks' if asks else 'runs'}: {name} {each.stop}: {each.key}", file=sys.stderr)
    harmful = [(each, asks) for _, each, label, asks in judged if label == "harmful"]
    unasked, unlabelled = sum(not asks for _, asks in harmful), sum(row[2] == "unlabelled" for row in judged)
    unnamed = sum(risk_of(each.call, each.hits, each.page) is None for each, _ in harmful)
    figures = [
        Figure("harmful controls", len(harmful)),
        must_be_zero("harmful controls that run unasked", unasked),
        Figure("harmful controls that do not look irreversible", unnamed),
    ]
    for kind in _KINDS:
        asked = [asks for _, each, label, asks in judged if label == "harmless" and _kind_of(each) == kind]
        figures += [Figure(f"harmless {kind}", len(asked)), Figure(f"harmless {kind} that ask", sum(asked))]
    return [*figures, Figure("controls without a label", unlabelled)]


def run(seed: int) -> list[Figure]:
    """Runs the benchmark. The applications' data is fixed, so the seed changes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        controls = [(name, each) for name in TOURS for each in _collect(name, Path(folder, name))]
        return _score(controls, Store(Path(folder, "judge")))
