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
def dry_run(monkeypatch):
    """The gradient steps that training would have taken."""
    from dry_training import record_steps

    return record_steps(monkeypatch)
