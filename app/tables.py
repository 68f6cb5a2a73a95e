"""The database schema. Change it together with a migration in `alembic/versions`."""

from typing import Any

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

from app.numbered import Labels

type Record = Row[*tuple[Any, ...]]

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
    Column("sensors", Labels, nullable=False),
    Column("rollup", LargeBinary),
    Column("data", LargeBinary, nullable=False),
)

retired = Table(
    "retired_blocks",
    metadata,
    _structure(),
    Column("last", BigInteger, primary_key=True),
    Column("first", BigInteger, nullable=False),
    Column("sensors", Labels, nullable=False),
    Column("rollup", LargeBinary, nullable=False),
)

names = Table(
    "names",
    metadata,
    _structure(),
    Column("undeclared", JSON, nullable=False),
    Column("senders", JSON, nullable=False),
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
    Column("options", JSON),
    Column("result", JSON),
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
    Column("undone", BigInteger),
    ForeignKeyConstraint(
        ["structure", "number"], [versions.c.structure, versions.c.number], ondelete="CASCADE"
    ),
    Index("promotions_by_structure", "structure", "id"),
)

aggregates = Table(
    "digests",
    metadata,
    _structure(),
    Column("first", BigInteger, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("last", BigInteger, nullable=False),
    Column("stamp", Text, nullable=False),
    Column("data", LargeBinary),
)

_Serial = BigInteger().with_variant(Integer, "sqlite")

arrivals = Table(
    "arrivals",
    metadata,
    Column("id", _Serial, primary_key=True),
    _structure(primary_key=False),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("size", Integer, nullable=False),
    Column("due", BigInteger, nullable=False),
    Column("kind", Text, nullable=False, server_default="readings"),
    Column("loudness", Double),
    Index("arrivals_by_structure", "structure", "id"),
    sqlite_autoincrement=True,
)

watches = Table(
    "watches",
    metadata,
    _structure(),
    Column("silent_at", BigInteger),
    Column("memory", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
)

evaluators = Table(
    "evaluators",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen", BigInteger, nullable=False),
)

excursions = Table(
    "excursions",
    metadata,
    _structure(),
    Column("name", Text, primary_key=True),
    Column("first", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)


def _findings() -> list[Column[Any]]:
    """Give what an alarm says besides its message. Each event keeps them as they then were."""
    return [
        Column("value", Double),
        Column("std", Double),
        Column("unit", Text),
        Column("peak_time", BigInteger),
        Column("x", Double),
        Column("y", Double),
        Column("zone", Text),
        Column("passes", Integer),
        Column("doubt", Text),
    ]


alarms = Table(
    "alarms",
    metadata,
    Column("id", Integer, primary_key=True),
    _structure(primary_key=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("level", Text, nullable=False),
    Column("message", Text, nullable=False),
    *_findings(),
    Column("start", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("cleared", BigInteger),
    Column("acknowledged", BigInteger),
    Column("withdrawn", BigInteger),
    Column("settled", BigInteger),
    Column("details", JSON, nullable=False, server_default="{}"),
    Index("alarms_by_source", "structure", "kind", "name", "start"),
    Index("alarms_by_clearing", "structure", "cleared"),
    sqlite_autoincrement=True,
)

alarm_events = Table(
    "alarm_events",
    metadata,
    Column("id", Integer, primary_key=True),
    _structure(primary_key=False),
    Column("alarm", Integer, ForeignKey("alarms.id", ondelete="CASCADE"), nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("event", Text, nullable=False),
    Column("level", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("note", Text),
    Column("by", Text),
    *_findings(),
    Index("alarm_events_by_alarm", "alarm", "id"),
    Index("alarm_events_by_structure", "structure", "id"),
    sqlite_autoincrement=True,
)

recipients = Table(
    "recipients",
    metadata,
    Column("id", Text, primary_key=True),
    Column("url", Text),
    Column("email", Text),
    Column("secret", Text),
    Column("level", Text, nullable=False),
    Column("structures", JSON),
    Column("created", BigInteger, nullable=False),
    Column("delivered", BigInteger),
    Column("error", Text),
    Column("disabled", BigInteger),
    Column("paused_until", BigInteger),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("recipient", Text, ForeignKey("recipients.id", ondelete="CASCADE"), nullable=False),
    Column("body", Text, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", BigInteger, nullable=False),
    Index("deliveries_by_due", "due"),
)
