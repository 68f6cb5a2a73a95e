"""Keys. Only their digests are stored."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, insert, select

from app.database import Database
from app.settings import Settings
from app.tables import keys
from models import times

Role = Literal["gateway", "viewer", "operator", "admin"]
FIRST = "first"
"""The id of the key that the first start makes."""
# How long another API process may go on accepting a key that was revoked. By judgement: that
# delay, against a look-up for every request.
TRUSTED_SECONDS = 2


@dataclass(frozen=True)
class Key:
    id: str
    name: str
    role: Role
    structures: list[str] | None = None
    """Absent: all of them."""

    def covers(self, structure_id: str) -> bool:
        return self.structures is None or structure_id in self.structures


def digest(secret: str) -> str:
    """Keys are long and random, so a fast hash protects them."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create(connection: Connection, key: Key) -> str:
    secret = secrets.token_urlsafe(32)
    connection.execute(insert(keys), vars(key) | {"digest": digest(secret), "created": times.now()})
    return secret


class Keyring:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._configured = settings.admin_key and digest(settings.admin_key.get_secret_value())
        self._known: dict[str, tuple[Key, float]] = {}
        if not self._configured:
            with database.write() as connection:
                made = connection.scalar(select(keys.c.id).filter_by(id=FIRST))
                secret = made or create(connection, Key(FIRST, "first admin", "admin"))
            if not made:
                print(f"Admin key (shown only this once): {secret}", flush=True)

    def remembered(self, hashed: str) -> Key | None:
        if hashed == self._configured:
            return Key("configured", "SPANSENSE_ADMIN_KEY", "admin")
        key, until = self._known.get(hashed, (None, 0))
        return key if time.monotonic() < until else None

    def look_up(self, hashed: str) -> Key | None:
        """A configured admin key takes the place of the first one."""
        until = time.monotonic() + TRUSTED_SECONDS
        with self._database.read() as connection:
            row = connection.execute(select(keys).filter_by(digest=hashed, revoked=None)).first()
        if row is None or (row.id == FIRST and self._configured):
            return None
        self._known[hashed] = Key(row.id, row.name, row.role, row.structures), until
        return self._known[hashed][0]

    def forget(self) -> None:
        self._known.clear()
