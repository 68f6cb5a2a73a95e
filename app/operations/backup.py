"""Backups of everything, from one snapshot, that restore into SQLite or PostgreSQL alike.

A backup is zstd of JSON lines: a header with the schema's revision, a line for each row, and an
end mark. Restoring builds that revision's schema, fills it, and migrates it forward.
"""

from base64 import b64decode, b64encode
from compression import zstd
from itertools import batched, groupby
from pathlib import Path

import orjson
from alembic.migration import MigrationContext
from sqlalchemy import Connection, LargeBinary, MetaData, Table, func, insert, select

from app.database import Database, upgrade

FORMAT = 1
_END = ["end", {}]
_BATCH = 20  # Rows held at once. By judgement: few, as one may be a whole model or recording.
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,  # By judgement: speed before size.
    zstd.CompressionParameter.checksum_flag: 1,
}


class BackupError(Exception):
    pass


def _tables(connection: Connection) -> dict[str, Table]:
    schema = MetaData()
    schema.reflect(connection)
    return {
        t.name: t for t in schema.sorted_tables if t.name not in ("alembic_version", "job_parts")
    }


def _line(content: object) -> bytes:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS  # Columns' names subclass str.
    return orjson.dumps(content, lambda data: b64encode(data).decode(), options)


def back_up(database: Database, path: Path) -> int:
    """Save every row, and give their number. It is safe while the service runs."""
    count = 0
    with database.read() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
        if revision is None:
            raise BackupError("the database is empty: check --data or SPANSENSE_DATABASE_URL")
        path.touch(mode=0o600, exist_ok=False)
        with zstd.open(path, "wb", options=_OPTIONS) as file:
            file.write(_line({"spansense_backup": FORMAT, "revision": revision}))
            for name, table in _tables(connection).items():
                for row in connection.execute(select(table).execution_options(yield_per=_BATCH)):
                    file.write(_line([name, dict(row._mapping)]))
                    count += 1
            file.write(_line(_END))
    return count


def _fill(connection: Connection, file: zstd.ZstdFile) -> int:
    header = orjson.loads(file.readline())
    if header["spansense_backup"] > FORMAT:
        raise BackupError("the backup is from a newer release")
    upgrade(connection, header["revision"])
    tables, count = _tables(connection), 0
    for name, lines in groupby(map(orjson.loads, file), lambda line: line[0]):
        if name == _END[0]:
            return count
        table = tables[name]
        binary = [column.name for column in table.c if isinstance(column.type, LargeBinary)]
        decoded = (row | {k: row[k] and b64decode(row[k]) for k in binary} for _, row in lines)
        for rows in batched(decoded, _BATCH, strict=False):
            connection.execute(insert(table), rows)
            count += len(rows)
        serial = table.autoincrement_column
        if serial is not None and connection.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(name, serial.name)
            connection.execute(select(func.setval(sequence, func.max(serial))))
    raise BackupError("the backup is cut short")


def restore(database: Database, path: Path) -> int:
    """Restore all of it or nothing, and only into a database that no service has started on."""
    with database.write() as connection, zstd.open(path, "rb") as file:
        if _tables(connection):
            raise BackupError("the database is not empty; restore into a new one")
        try:
            count = _fill(connection, file)
        except (zstd.ZstdError, EOFError, orjson.JSONDecodeError, KeyError, TypeError) as error:
            raise BackupError(f"the file is damaged or not a backup: {error}") from None
        upgrade(connection)
    return count
