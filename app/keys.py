"""The admin key. Only its digest is ever stored."""

import hashlib
import secrets

from sqlalchemy import insert, select

from app.database import Database
from app.settings import Settings
from app.tables import keys


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def admin_digest(settings: Settings, database: Database) -> str:
    """Of the configured key, or else of the one that the first start made and showed."""
    if settings.admin_key is not None:
        return digest(settings.admin_key.get_secret_value())
    with database.write() as connection:
        stored: str | None = connection.scalar(select(keys.c.digest).where(keys.c.name == "admin"))
        if stored is not None:
            return stored
        key = secrets.token_urlsafe(32)
        connection.execute(insert(keys).values(name="admin", digest=digest(key)))
    print(f"Admin key (shown only this once): {key}", flush=True)
    return digest(key)
