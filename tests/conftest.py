import gc
import shutil

import pytest
from hypothesis import settings

from backseat_shared.settings import CPU_MODEL
from backseat_shared.store.database import DATABASE_FILE, open_database
from backseat_shared.store.store import Store

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # with torch and transformers loaded, each full collection takes a good part of a second


def pytest_collection_modifyitems(items):
    """The slow files first, so that no worker is left to finish one alone."""
    weighty = {item.path for item in items if "model" in item.fixturenames}
    items.sort(key=lambda item: (item.path not in weighty, "extension" not in item.path.parts))


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """An empty database. Copying it takes a tenth of the time of migrating one."""
    open_database(path := tmp_path_factory.mktemp("migrated") / DATABASE_FILE).dispose()
    return path


@pytest.fixture
def store(tmp_path, migrated):
    (tmp_path / "home").mkdir()
    shutil.copy(migrated, tmp_path / "home")
    return Store(tmp_path / "home")


@pytest.fixture(scope="session")
def model():
    from backseat_shared.model.load import LocalModel

    return LocalModel(CPU_MODEL)


@pytest.fixture
def pages_model(tmp_path, monkeypatch):
    """A tiny one, with random weights and no starter."""
    from backseat_shared.model.foundation import Foundation
    from backseat_shared.model.load import LocalModel
    from scripts.benchmarks.speed.stand_ins import write_smolvlm

    monkeypatch.setattr("backseat_trainer.online.plan.user_cache_path", lambda *_, **__: tmp_path / "cache")
    name = write_smolvlm(tmp_path / "model")
    return LocalModel(name, "cpu", "float32", foundation=Foundation(name))


@pytest.fixture
def dry_run(monkeypatch):
    """The gradient steps that training would have taken."""
    from dry_training import record_steps

    return record_steps(monkeypatch)


@pytest.fixture
def ray_on_loopback(monkeypatch):
    """Ray reads these when it is imported."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "a-token-for-this-test-alone")


@pytest.fixture
def ray_cluster(ray_on_loopback):
    """A real cluster of one node."""
    from ray.cluster_utils import Cluster

    from support import RAY_NODE

    yield (cluster := Cluster(initialize_head=True, head_node_args={**RAY_NODE, "include_dashboard": False}))
    cluster.shutdown()
