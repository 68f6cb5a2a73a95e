"""The database schema. Change it together with a migration in `alembic/versions`."""

from typing import Any, TypeAlias

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    Table,
    Text,
)

Record: TypeAlias = Row[*tuple[Any, ...]]

metadata = MetaData()


def _structure(*, primary_key: bool = True) -> Column[str]:
    owner = ForeignKey("structures.id", ondelete="CASCADE")
    return Column("structure", Text, owner, primary_key=primary_key, nullable=False)


keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("structures", JSON),
    Column("created", BigInteger, nullable=False),
    Column("revoked", BigInteger),
)

audit = Table(
    "audit_log",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("key", Text, nullable=False),
    Column("key_name", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("status", Integer, nullable=False),
)

structures = Table(
    "structures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("description", Text, nullable=False),
    Column("last_version", Integer, nullable=False),
)

blocks = Table(
    "reading_blocks",
    metadata,
    _structure(),
    Column("first", BigInteger, primary_key=True),
    Column("last", BigInteger, nullable=False),
    Column("size", Integer, nullable=False),
    Column("sensors", JSON, nullable=False),
    Column("rollup", LargeBinary),
    Column("data", LargeBinary, nullable=False),
)

retired = Table(
    "retired_blocks",
    metadata,
    _structure(),
    Column("last", BigInteger, primary_key=True),
    Column("first", BigInteger, nullable=False),
    Column("sensors", JSON, nullable=False),
    Column("rollup", LargeBinary, nullable=False),
)

loads = Table(
    "loads",
    metadata,
    _structure(),
    Column("first", BigInteger, primary_key=True),
    Column("last", BigInteger, nullable=False),
    Column("description", Text, nullable=False),
)

recordings = Table(
    "recordings",
    metadata,
    _structure(),
    Column("id", Text, primary_key=True),
    Column("start", BigInteger, nullable=False),
    Column("sample_rate", Double, nullable=False),
    Column("samples", Integer, nullable=False),
    Column("channels", JSON, nullable=False),
    Column("temperatures", JSON, nullable=False),
    Column("label", Text),
    Column("data", LargeBinary, nullable=False),
    Index("recordings_by_time", "structure", "start", "id"),
)

diagnoses = Table(
    "diagnoses",
    metadata,
    _structure(),
    Column("recording", Text, primary_key=True),
    Column("model", Integer, primary_key=True),
    Column("result", JSON, nullable=False),
    ForeignKeyConstraint(
        ["structure", "recording"], [recordings.c.structure, recordings.c.id], ondelete="CASCADE"
    ),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _structure(primary_key=False),
    Column("task", Text, nullable=False),
    Column("method", Text),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("stage", Text),
    Column("error", Text),
    Column("model", Integer),
    Column("objections", JSON),
    Column("attempt", Integer, nullable=False),
    Column("lease_until", BigInteger),
    Column("created", BigInteger, nullable=False),
    Column("started", BigInteger),
    Column("finished", BigInteger),
    Index("jobs_by_status", "status", "created"),
    Index("jobs_by_structure", "structure", "created"),
)

parts = Table(
    "job_parts",
    metadata,
    Column("job", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("taken", Boolean, nullable=False),
    Column("data", LargeBinary),
)

versions = Table(
    "model_versions",
    metadata,
    _structure(),
    Column("number", Integer, primary_key=True),
    Column("task", Text, nullable=False),
    Column("job", Text, nullable=False, unique=True),
    Column("created", BigInteger, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("objections", JSON, nullable=False),
    Column("report", JSON, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

promotions = Table(
    "promotions",
    metadata,
    Column("id", Integer, primary_key=True),
    _structure(primary_key=False),
    Column("number", Integer, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("by_admin", Boolean, nullable=False),
    ForeignKeyConstraint(
        ["structure", "number"], [versions.c.structure, versions.c.number], ondelete="CASCADE"
    ),
    Index("promotions_by_structure", "structure", "id"),
)
