"""Transactions that mean the same on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Protocol

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, create_engine, event, func, select

from app.postgres import Server

_PACKAGED = Path(__file__).parent / "migrations"
MIGRATIONS = _PACKAGED if _PACKAGED.exists() else Path(__file__).parents[1] / "alembic"
_MIGRATION_LOCK = 0x7370616E
_LOG_BYTES = 2**25  # By judgement: eight times its usual size.
"""SQLite's log grows during a long read. Without a limit it never gives that space back."""


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `Database` issues BEGIN itself
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute(f"PRAGMA journal_size_limit={_LOG_BYTES}")


def upgrade(connection: Connection, revision: str = "head") -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


class Transactions(Protocol):
    def read(self) -> AbstractContextManager[Connection]: ...

    def write(self) -> AbstractContextManager[Connection]: ...


class Database:
    def __init__(self, url: URL) -> None:
        self._embedded = url.get_backend_name() == "sqlite"
        self.engine = create_engine(url, pool_size=10, pool_pre_ping=not self._embedded)
        # SQLite's writers poll for its lock; queueing for ours is quicker and fair.
        self._writer = Lock() if self._embedded else nullcontext()
        if self._embedded:
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            server = Server(self.engine.dialect.create_connect_args(url)[1])
            event.listen(self.engine, "do_connect", lambda *_: server.connect())

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every query sees the same snapshot."""
        with self.engine.connect() as connection:
            if self._embedded:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Commit, and write to disk, when the block ends without an error."""
        with self._writer, self.engine.begin() as connection:
            if self._embedded:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self) -> None:
        """Bring the schema up to date. Safe when several processes start at once."""
        with self.write() as connection:
            if not self._embedded:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            upgrade(connection)
