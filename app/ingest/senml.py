"""Readings as SenML in JSON (RFC 8428)."""

from typing import Any

from app import times
from app.ingest.rows import Rows, json_list
from app.ingest.upload import Upload
from app.problems import Invalid
from models.sensors import with_unit
from models.structure import Structure

RELATIVE = 2**28
"""Times below this are seconds from now."""
VERSION = 10
_BASE = {"bn": "", "bt": 0, "bu": None, "bv": 0}


def _resolved(
    record: dict[str, Any], base: dict[str, Any], structure: Structure, now: int
) -> tuple[int, str, float]:
    """A sensor goes by its full name, or by `n` alone where the base name is the device's."""
    short = record.get("n", "")
    name = base["bn"] + short
    if not structure.sensor_named(name) and structure.sensor_named(short):
        name = short
    seconds = base["bt"] + record.get("t", 0)
    time = round(seconds * times.SECOND) + (now if seconds < RELATIVE else 0)
    if isinstance(record["v"], bool) or not name or not times.EARLIEST <= time < times.LATEST:
        raise ValueError
    return time, with_unit(name, record.get("u", base["bu"])), base["bv"] + record["v"]


def parse(body: bytes, structure: Structure) -> Upload:
    rows, base, now = Rows(), dict(_BASE), times.now()
    for place, record in enumerate(json_list(body), 1):
        if not isinstance(record, dict):
            rows.rejections.add(place, None, "a record must be an object")
            continue
        version = record.get("bver", VERSION)
        if any(key.endswith("_") for key in record) or not (
            isinstance(version, int) and version <= VERSION
        ):
            raise Invalid(f"record {place} needs a SenML feature or version that is not supported")
        base |= {key: record[key] for key in _BASE if key in record}
        if record.keys() <= {*_BASE, "bver", "bs"}:
            continue
        try:
            time, name, value = _resolved(record, base, structure, now)
            rows.add(place, time, {name: value})
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            reason = "a record needs a name, a numeric value v, and a time in seconds"
            rows.rejections.add(place, str(record.get("n", ""))[:100] or None, reason)
    return rows.upload()
