"""The keys of other agents. Each opens the chat routes for one agent, and only its hash is kept."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from backseat_shared.errors import StoreError
from backseat_shared.files import StoreLock, read_if_there, write_atomically

KEYS_FILE, KEY_PREFIX = "keys.json", "bsk_"
_ID_LENGTH = 8


class AgentKey(BaseModel):
    id: str
    """The key's first characters, by which its holder can tell it."""
    agent: str
    sha256: str
    """A key has 128 random bits besides its id, so a quick hash will do."""
    created_at: datetime


_KEYS = TypeAdapter(list[AgentKey])


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


class Keys:
    def __init__(self, home: Path) -> None:
        self._path = home / KEYS_FILE

    def all(self) -> list[AgentKey]:
        """Returns all keys. It reads the file anew, so that another process's change holds at once."""
        try:
            return _KEYS.validate_json(read_if_there(self._path) or b"[]")
        except ValidationError as error:
            advice = "Delete it, and make new keys with `backseat agents key`."
            raise StoreError(f"{self._path} is damaged. {advice}") from error

    def _write(self, keys: Sequence[AgentKey]) -> None:
        write_atomically(self._path, _KEYS.dump_json([*keys], indent=2))

    def make(self, agent: str) -> str:
        """Returns a new key, which cannot be had again."""
        key_id = KEY_PREFIX + secrets.token_hex(_ID_LENGTH // 2)
        key = key_id + secrets.token_hex(16)
        with StoreLock(self._path.with_suffix(".lock")):
            entry = AgentKey(id=key_id, agent=agent, sha256=_hash(key), created_at=datetime.now(UTC))
            self._write([*self.all(), entry])
        return key

    def revoke(self, name: str) -> list[AgentKey]:
        """Revokes a key, given whole or by its id, or all the keys of an agent. Returns those."""
        with StoreLock(self._path.with_suffix(".lock")):
            keys = self.all()
            if revoked := [each for each in keys if name in (each.id, each.agent) or _hash(name) == each.sha256]:
                self._write([each for each in keys if each not in revoked])
        return revoked

    def agent_of(self, key: str) -> str | None:
        """Returns the agent whose key this is, or None if it is no key."""
        if not key.startswith(KEY_PREFIX):
            return None
        fitting = (each for each in self.all() if secrets.compare_digest(each.sha256.encode(), _hash(key).encode()))
        return next((each.agent for each in fitting), None)
