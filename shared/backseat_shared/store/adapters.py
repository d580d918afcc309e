"""Publishing adapters, and finding the one to serve."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlmodel import col, select

from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.store.files import write_atomically
from backseat_shared.store.store import Store
from backseat_shared.store.tables import BROWSER_AGENT, Adapter, Lineage, new_id

STARTER_FOLDER = Path(__file__).parents[1] / "starter"
LINEAGE_FILE = "lineage.json"


@dataclass(frozen=True)
class Published:
    version: str
    """`starter`, or `v1`, `v2`, ... in the order of publication."""
    folder: Path
    lineage: Lineage


def write_adapter(folder: Path, files: Mapping[str, bytes], lineage: Lineage) -> None:
    for name, content in {**files, LINEAGE_FILE: lineage.model_dump_json(indent=2).encode() + b"\n"}.items():
        write_atomically(folder / name, content)


def _published(store: Store, row: Adapter) -> Published:
    return Published(f"v{row.number}", store.home / "adapters" / row.folder, row)


def publish(store: Store, files: Mapping[str, bytes], lineage: Lineage) -> Published:
    """Atomic: the files go to a new folder, which nobody reads until one row commits and points at it."""
    row = Adapter(folder=new_id(), **lineage.model_dump())
    write_adapter(store.home / "adapters" / row.folder, files, lineage)
    store.save(row)
    return _published(store, row)


def serving_adapter(store: Store, base_revision: str) -> Published | None:
    """The newest adapter for these weights and this prompt version, else the starter if that fits them."""
    query = select(Adapter).where(
        Adapter.agent == BROWSER_AGENT,
        Adapter.base_revision == base_revision,
        Adapter.prompt_version == PROMPT_VERSION,
    )
    with store.session() as session:
        if row := session.exec(query.order_by(col(Adapter.number).desc()).limit(1)).first():
            return _published(store, row)
    if (STARTER_FOLDER / LINEAGE_FILE).exists():
        lineage = Lineage.model_validate_json((STARTER_FOLDER / LINEAGE_FILE).read_bytes())
        if (lineage.base_revision, lineage.prompt_version) == (base_revision, PROMPT_VERSION):
            return Published("starter", STARTER_FOLDER, lineage)
    return None


def learned_turn_ids(store: Store) -> set[str]:
    """The turns that the newest adapter, of whichever model, was trained on."""
    with store.session() as session:
        return set(session.exec(select(Adapter.trained_on).order_by(col(Adapter.number).desc())).first() or ())
