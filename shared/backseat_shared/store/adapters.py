"""Publishing adapters, finding the one to serve, pinning one and rolling back."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sqlmodel import col, delete, func, select

from backseat_shared.errors import BackseatError
from backseat_shared.files import write_atomically
from backseat_shared.prompt.context import PROMPT_VERSION
from backseat_shared.prompt.conversation import CONVERSATION_VERSION
from backseat_shared.settings import PAGES_MODEL, Settings
from backseat_shared.store.store import Store
from backseat_shared.tables import BROWSER_AGENT, Adapter, Forgotten, Lineage, Pin, Standing, new_id

STARTER = "starter"
SHIPPED = "Shipped with Backseat."
BASE = "base"
PRUNED = "Its weights were removed to make room, so it can no longer serve."
STARTER_FOLDER = Path(__file__).parents[1] / "starter"
"""The starter of SmolVLM-256M."""
PAGES_STARTER_FOLDER = Path(__file__).parents[1] / "pages_model" / "starter"
FOUNDATION_FOLDER = PAGES_STARTER_FOLDER.with_name("foundation")
LINEAGE_FILE = "lineage.json"


@dataclass(frozen=True)
class Published:
    version: str
    """`starter`, or `v1`, `v2`, ... in the order of publication."""
    folder: Path
    lineage: Lineage
    digest: str = ""
    """The hash of its files as they were published, if that is known."""


def digest_of(files: Mapping[str, bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(files[name]).digest() for name in sorted(files))).hexdigest()


def write_adapter(folder: Path, files: Mapping[str, bytes], lineage: Lineage) -> None:
    for name, content in {**files, LINEAGE_FILE: lineage.model_dump_json(indent=2).encode() + b"\n"}.items():
        write_atomically(folder / name, content)


def prompt_version_of(agent: str) -> int:
    return PROMPT_VERSION if agent == BROWSER_AGENT else CONVERSATION_VERSION


def origin_of(agent: str) -> tuple[str, str]:
    """Returns the name and the description of what the agent's training begins from."""
    return (STARTER, SHIPPED) if agent == BROWSER_AGENT else (BASE, "The model as it came.")


def version_of(row: Adapter) -> str:
    return f"v{row.number}"


def _published(store: Store, row: Adapter) -> Published:
    return Published(version_of(row), store.home / "adapters" / row.folder, row, row.digest)


class KnowsTheForgotten(BackseatError):
    def __init__(self) -> None:
        super().__init__("The adapter was not kept, because it learned from something that was forgotten meanwhile.")


def count_forgotten(store: Store) -> int:
    """Returns a number that grows with each forgetting. Under the store's lock, none is half done."""
    with store.session() as session:
        return session.exec(select(func.count()).select_from(Forgotten)).one()


def _knows_the_forgotten(store: Store, lineage: Lineage) -> bool:
    with store.session() as session:
        return not {*lineage.trained_on}.isdisjoint(session.exec(select(Forgotten.id)))


def publish(
    store: Store,
    files: Mapping[str, bytes],
    lineage: Lineage,
    verdict: str = "",
    losses: Sequence[float] = (),
    agent: str = BROWSER_AGENT,
    forgotten: int | None = None,
) -> Published:
    """Publishes an adapter atomically: its files go to a new folder, which nobody reads until a row points at it.

    `forgotten` is `count_forgotten` from before the turns were read. If it has grown, some may have been redacted.
    """
    row = Adapter(agent=agent, folder=new_id(), verdict=verdict, losses=_finite(losses), **lineage.model_dump())
    row.digest = digest_of(files)
    with store.lock():
        if _knows_the_forgotten(store, lineage) or forgotten not in (None, count_forgotten(store)):
            raise KnowsTheForgotten
        write_adapter(store.home / "adapters" / row.folder, files, lineage)
        store.save(row)
    return _published(store, row)


def _finite(losses: Sequence[float]) -> list[float]:
    return [round(each, 4) for each in losses if math.isfinite(each)]


def refuse(
    store: Store, lineage: Lineage, verdict: str, losses: Sequence[float] = (), agent: str = BROWSER_AGENT
) -> None:
    """Keeps the record of a candidate that the gate turned down, and not its weights."""
    row = Adapter(agent=agent, folder="", verdict=verdict, losses=_finite(losses), **lineage.model_dump())
    row.standing = Standing.REFUSED
    with store.lock():
        if not _knows_the_forgotten(store, lineage):
            store.save(row)


def history(store: Store, base_revision: str | None = None, agent: str = BROWSER_AGENT) -> Sequence[Adapter]:
    """Returns the agent's adapters, oldest first. With a revision, only those for these weights and prompt version."""
    query = select(Adapter).where(Adapter.agent == agent)
    if base_revision:
        query = query.where(Adapter.base_revision == base_revision, Adapter.prompt_version == prompt_version_of(agent))
    with store.session() as session:
        return session.exec(query.order_by(col(Adapter.number))).all()


def starter(base_revision: str | None = None, agent: str = BROWSER_AGENT) -> Published | None:
    """Returns the shipped adapter that fits the revision. Its lineage holds the hash that descendants carry.

    With no revision, it is that of the model that the environment names.
    """
    is_for_pages = base_revision is not None or Settings().local_model == PAGES_MODEL
    folders = (PAGES_STARTER_FOLDER, STARTER_FOLDER) if is_for_pages else (STARTER_FOLDER,)
    for folder in (each for each in folders if agent == BROWSER_AGENT and (each / LINEAGE_FILE).exists()):
        lineage = Lineage.model_validate_json((folder / LINEAGE_FILE).read_bytes())
        if base_revision in (None, lineage.base_revision) and lineage.prompt_version == PROMPT_VERSION:
            return Published(STARTER, folder, lineage.sqlmodel_update({"starter": _starter_hash(folder)}))
    return None


@cache
def _starter_hash(folder: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, folder.glob("*.safetensors")))).hexdigest()[:16]


def _can_serve(base_revision: str, agent: str) -> list[bool]:
    fits = [Adapter.base_revision == base_revision, Adapter.prompt_version == prompt_version_of(agent)]
    return [Adapter.agent == agent, *fits, Adapter.standing == Standing.ACCEPTED, Adapter.folder != ""]


def adapter_named(
    store: Store, base_revision: str, version: str | None = None, agent: str = BROWSER_AGENT
) -> Published | None:
    """Returns the accepted adapter of this version, if it fits. With no version, the newest, or else the starter."""
    query = select(Adapter).where(*_can_serve(base_revision, agent))
    if version == STARTER:
        return starter(base_revision, agent)
    if version:
        query = query.where(Adapter.number == int(version[1:]))
    with store.session() as session:
        if row := session.exec(query.order_by(col(Adapter.number).desc()).limit(1)).first():
            return _published(store, row)
    return None if version else starter(base_revision, agent)


def pinned(store: Store, agent: str = BROWSER_AGENT) -> str | None:
    with store.session() as session:
        return session.exec(select(Pin.version).where(Pin.agent == agent)).first()


def serving_adapter(store: Store, base_revision: str, agent: str = BROWSER_AGENT) -> Published | None:
    """Returns the pinned adapter if it fits these weights and this prompt version, or else the newest that does."""
    found = adapter_named(store, base_revision, pinned(store, agent), agent)
    return found or adapter_named(store, base_revision, agent=agent)


def left_behind(store: Store, base_revision: str) -> Published | None:
    """Returns the adapter that served last, if that was for other weights and these have none of the user's yet."""
    version = serving_version(store)
    found = adapter_as_typed(store, version) if version not in (None, STARTER) else None
    own = adapter_named(store, base_revision)
    return found if own is None or own.version == STARTER else None


def _find_accepted(store: Store, typed: str, agent: str) -> Adapter | None:
    """Returns the row of a version that the user typed, or None for the starter. It raises if that cannot serve."""
    name = typed.strip().lower()
    row = next((row for row in history(store, agent=agent) if name in (version_of(row), str(row.number))), None)
    if row is None and (name, agent) != (STARTER, BROWSER_AGENT):
        flag = "" if agent == BROWSER_AGENT else f" --agent {agent}"
        raise BackseatError(f"There is no adapter {typed}. `backseat adapters{flag}` lists them.")
    if row and row.standing != Standing.ACCEPTED:
        raise BackseatError(f"{version_of(row)} was {row.standing}, and cannot serve.")
    if row and not row.folder:
        raise BackseatError(f"{version_of(row)} was pruned, and cannot serve. `backseat adapters` lists the others.")
    return row


def serving_version(store: Store, agent: str = BROWSER_AGENT) -> str | None:
    """Returns the version that serves the model last trained. It reads no lineage, which grows with the store."""
    newest_first, pin = col(Adapter.number).desc(), pinned(store, agent)
    with store.session() as session:
        revisions = select(Adapter.base_revision).where(Adapter.agent == agent)
        revision = session.exec(revisions.order_by(newest_first).limit(1)).first()
        fitting = select(Adapter.number).where(*_can_serve(revision or "", agent)).order_by(newest_first).limit(1)
        own_pin = pin and pin != STARTER and session.exec(fitting.where(Adapter.number == int(pin[1:]))).first()
        number = own_pin or session.exec(fitting).first()
    if starter(revision, agent) and (pin == STARTER or not number):
        return STARTER
    return f"v{number}" if number else None


def listed_state(version: str, standing: str, serving: str, pin: str | None) -> str:
    """Returns an adapter's state in a list. A pin shows only while it has an effect."""
    if version != serving:
        return standing
    return "pinned" if version == pin else "serving"


def adapter_as_typed(store: Store, typed: str | None = None, agent: str = BROWSER_AGENT) -> Published | None:
    """Returns the adapter of a version that the user typed. With no version, it is the one that serves."""
    if (typed := serving_version(store, agent) if typed is None else typed) is None:
        return None
    return _published(store, row) if (row := _find_accepted(store, typed, agent)) else starter()


def pin(store: Store, version: str | None, agent: str = BROWSER_AGENT) -> str | None:
    """Pins the version to serve, or unpins with None. Returns the version as it is listed."""
    with store.lock():  # or it might be pruned meanwhile
        return _pin(store, version, agent)


def _pin(store: Store, version: str | None, agent: str) -> str | None:
    if version is not None:
        version = version_of(row) if (row := _find_accepted(store, version, agent)) else STARTER
    with store.session() as session:
        session.exec(delete(Pin).where(col(Pin.agent) == agent))
        session.add_all([Pin(agent=agent, version=version)] if version else [])
        session.commit()
    return version


def roll_back(store: Store, version: str | None = None, agent: str = BROWSER_AGENT) -> str:
    """Withdraws all that is newer than this version, or else the newest alone. Returns the version that is left."""
    with store.lock():
        rows = [row for row in history(store, agent=agent) if row.standing == Standing.ACCEPTED]
        first, _ = origin_of(agent)
        if version is None:
            rows = [row for row in rows if row.base_revision == rows[-1].base_revision]
            with_weights = [row for row in rows if row.folder]
            target = with_weights[-2] if len(with_weights) > 1 else None
        else:
            target = None if version.strip().lower() == first else _find_accepted(store, version, agent)
        newer = [row for row in rows if target is None or (row.number or 0) > (target.number or 0)]
        if not newer:
            raise BackseatError("There is nothing to roll back: no adapter is newer than that.")
        store.save(*(row.sqlmodel_update({"standing": Standing.ROLLED_BACK}) for row in newer))
        _pin(store, None, agent)
        return version_of(target) if target else first


def learned_turn_ids(store: Store) -> set[str]:
    """Returns the ids of the turns that the browser's newest adapter, of whichever model, was trained on."""
    query = select(Adapter.trained_on).where(Adapter.standing == Standing.ACCEPTED, Adapter.agent == BROWSER_AGENT)
    query = query.where(Adapter.folder != "")
    with store.session() as session:
        return set(session.exec(query.order_by(col(Adapter.number).desc())).first() or ())
