"""Publishing adapters, finding the one to serve, pinning one and rolling back."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sqlmodel import col, delete, select

from backseat_shared.errors import BackseatError
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.store.files import write_atomically
from backseat_shared.store.store import Store
from backseat_shared.store.tables import BROWSER_AGENT, Adapter, Forgotten, Lineage, Pin, Standing, new_id

STARTER = "starter"
SHIPPED = "Shipped with Backseat."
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


def version_of(row: Adapter) -> str:
    return f"v{row.number}"


def _published(store: Store, row: Adapter) -> Published:
    return Published(version_of(row), store.home / "adapters" / row.folder, row)


class KnowsTheForgotten(BackseatError):
    def __init__(self) -> None:
        super().__init__("The adapter was not kept, because it learned from something that was forgotten meanwhile.")


def _knows_the_forgotten(store: Store, lineage: Lineage) -> bool:
    with store.session() as session:
        return not {*lineage.trained_on}.isdisjoint(session.exec(select(Forgotten.id)))


def publish(
    store: Store, files: Mapping[str, bytes], lineage: Lineage, verdict: str = "", losses: Sequence[float] = ()
) -> Published:
    """Atomic: the files go to a new folder, which nobody reads until one row commits and points at it."""
    row = Adapter(folder=new_id(), verdict=verdict, losses=_finite(losses), **lineage.model_dump())
    with store.lock():
        if _knows_the_forgotten(store, lineage):
            raise KnowsTheForgotten
        write_adapter(store.home / "adapters" / row.folder, files, lineage)
        store.save(row)
    return _published(store, row)


def _finite(losses: Sequence[float]) -> list[float]:
    return [round(each, 4) for each in losses if math.isfinite(each)]


def refuse(store: Store, lineage: Lineage, verdict: str, losses: Sequence[float] = ()) -> None:
    """Keeps the record of a candidate that the gate turned down, and not its weights."""
    row = Adapter(folder="", standing=Standing.REFUSED, verdict=verdict, losses=_finite(losses), **lineage.model_dump())
    with store.lock():
        if not _knows_the_forgotten(store, lineage):
            store.save(row)


def history(store: Store, base_revision: str | None = None) -> Sequence[Adapter]:
    """Oldest first. With a revision, those for these weights and this prompt version."""
    query = select(Adapter).where(Adapter.agent == BROWSER_AGENT)
    if base_revision:
        query = query.where(Adapter.base_revision == base_revision, Adapter.prompt_version == PROMPT_VERSION)
    with store.session() as session:
        return session.exec(query.order_by(col(Adapter.number))).all()


def starter(base_revision: str | None = None) -> Published | None:
    """With a revision, only if it fits those weights. Its lineage holds the hash that its descendants carry."""
    if not (STARTER_FOLDER / LINEAGE_FILE).exists():
        return None
    lineage = Lineage.model_validate_json((STARTER_FOLDER / LINEAGE_FILE).read_bytes())
    fits = base_revision in (None, lineage.base_revision) and lineage.prompt_version == PROMPT_VERSION
    return Published(STARTER, STARTER_FOLDER, lineage.sqlmodel_update({"starter": _starter_hash()})) if fits else None


@cache
def _starter_hash() -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, STARTER_FOLDER.glob("*.safetensors")))).hexdigest()[:16]


def _can_serve(base_revision: str) -> list[bool]:
    return [
        Adapter.agent == BROWSER_AGENT,
        Adapter.base_revision == base_revision,
        Adapter.prompt_version == PROMPT_VERSION,
        Adapter.standing == Standing.ACCEPTED,
    ]


def adapter_named(store: Store, base_revision: str, version: str | None = None) -> Published | None:
    """An accepted adapter that fits these weights. With no version the newest, or else the starter."""
    query = select(Adapter).where(*_can_serve(base_revision))
    if version == STARTER:
        return starter(base_revision)
    if version:
        query = query.where(Adapter.number == int(version[1:]))
    with store.session() as session:
        if row := session.exec(query.order_by(col(Adapter.number).desc()).limit(1)).first():
            return _published(store, row)
    return None if version else starter(base_revision)


def pinned(store: Store) -> str | None:
    with store.session() as session:
        return session.exec(select(Pin.version).where(Pin.agent == BROWSER_AGENT)).first()


def serving_adapter(store: Store, base_revision: str) -> Published | None:
    """The pinned adapter if it fits these weights and this prompt version, else the newest that does."""
    return adapter_named(store, base_revision, pinned(store)) or adapter_named(store, base_revision)


def _accepted(store: Store, typed: str) -> Adapter | None:
    """None for the starter."""
    name = typed.strip().lower()
    rows = [row for row in history(store) if name in (version_of(row), str(row.number))]
    if name != STARTER and not rows:
        raise BackseatError(f"There is no adapter {typed}. `backseat adapters` lists them.")
    if rows and rows[0].standing != Standing.ACCEPTED:
        raise BackseatError(f"{version_of(rows[0])} was {rows[0].standing}, and cannot serve.")
    return rows[0] if rows else None


def serving_version(store: Store) -> str | None:
    """For the model that was last trained. It reads no lineage, which grows with the store."""
    newest_first, pin = col(Adapter.number).desc(), pinned(store)
    with store.session() as session:
        revision = session.exec(select(Adapter.base_revision).order_by(newest_first).limit(1)).first()
        fitting = select(Adapter.number).where(*_can_serve(revision or "")).order_by(newest_first).limit(1)
        own_pin = pin and pin != STARTER and session.exec(fitting.where(Adapter.number == int(pin[1:]))).first()
        number = own_pin or session.exec(fitting).first()
    if starter(revision) and (pin == STARTER or not number):
        return STARTER
    return f"v{number}" if number else None


def adapter_as_typed(store: Store, typed: str | None = None) -> Published | None:
    """With no version, the one that serves."""
    if (typed := serving_version(store) if typed is None else typed) is None:
        return None
    return _published(store, row) if (row := _accepted(store, typed)) else starter()


def pin(store: Store, version: str | None) -> str | None:
    """None takes the pin out. Returns the version as it is listed."""
    if version is not None:
        version = version_of(row) if (row := _accepted(store, version)) else STARTER
    with store.session() as session:
        session.exec(delete(Pin).where(col(Pin.agent) == BROWSER_AGENT))
        session.add_all([Pin(version=version)] if version else [])
        session.commit()
    return version


def roll_back(store: Store, version: str | None = None) -> str:
    """Withdraws all that is newer than this version, or else the newest alone. Returns the version that is left."""
    rows = [row for row in history(store) if row.standing == Standing.ACCEPTED]
    target = _accepted(store, version) if version else next(iter(rows[-2:-1]), None)
    newer = [row for row in rows if target is None or (row.number or 0) > (target.number or 0)]
    if not newer:
        raise BackseatError("There is nothing to roll back: no adapter is newer than that.")
    store.save(*(row.sqlmodel_update({"standing": Standing.ROLLED_BACK}) for row in newer))
    pin(store, None)
    return version_of(target) if target else STARTER


def learned_turn_ids(store: Store) -> set[str]:
    """The turns that the newest adapter, of whichever model, was trained on."""
    query = select(Adapter.trained_on).where(Adapter.standing == Standing.ACCEPTED)
    with store.session() as session:
        return set(session.exec(query.order_by(col(Adapter.number).desc())).first() or ())
