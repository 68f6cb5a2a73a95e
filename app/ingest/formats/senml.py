"""Readings as SenML in JSON (RFC 8428), with secondary units (RFC 8798 and 9100)."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from app import times
from app.ingest.formats import json_items
from app.ingest.formats.rows import Rows
from app.ingest.upload import Context, Upload, sourced
from app.problems import Invalid
from app.readings.marks import NO_VALUE
from models.labels import Label

RELATIVE = 2**28
"""Times below this are seconds from now."""
VERSIONS = (*range(11), 26)
"""26 is version 10 with the bit for secondary units."""
_BASE = {"bn": "", "bt": 0, "bu": "", "bv": 0}


def is_record(item: object) -> bool:
    return isinstance(item, dict) and (
        "bver" in item or any(isinstance(item.get(key), str) for key in ("bn", "n"))
    )


def _resolved(record: dict[str, Any], base: dict[str, Any], now: int) -> tuple[int, Label, Any]:
    """The base name is the device's, if the record has a name of its own."""
    short, device, unit = record.get("n", ""), base["bn"], record.get("u", base["bu"]) or ""
    seconds, value = base["bt"] + record.get("t", 0), record["v"]
    time = round(seconds * times.SECOND) + (now if seconds < RELATIVE else 0)
    if isinstance(record.get("t"), bool):
        raise TypeError
    if not (short + device + unit and times.EARLIEST <= time < times.LATEST):
        raise ValueError
    label = (
        sourced(short, unit, device, (("bn", device),))
        if short and device
        else Label(short or device, unit)
    )
    is_number = type(value) in (int, float) and value not in NO_VALUE
    return time, label, base["bv"] + value if is_number else value


def resolved(runs: Iterable[tuple[int, list[Any]]], context: Context) -> Iterator[Upload]:
    base, now, tally = dict(_BASE), times.now(), context.tally
    for first, records in runs:
        rows, stamps = Rows(context), []
        for place, record in enumerate(records, first):
            if not isinstance(record, dict):
                tally.reject(place, None, "a record must be an object")
                continue
            if any(key.endswith("_") for key in record) or record.get("bver", 10) not in VERSIONS:
                raise Invalid(
                    f"record {place} needs a SenML feature or version that is not supported"
                )
            base |= {key: record[key] for key in _BASE if key in record}
            if record.keys() <= {*_BASE, "bver", "bs"}:
                continue
            try:
                time, label, value = _resolved(record, base, now)
            except (KeyError, TypeError, ValueError, OverflowError):
                reason = "a record needs a name, a numeric value v, and a time in seconds"
                tally.reject(place, str(record.get("n", "")), reason)
            else:
                rows.add(place, {label: value})
                stamps.append(time)
        yield rows.upload(np.array(stamps, np.int64), {})


def read(file: IO[bytes], context: Context) -> Iterator[Upload]:
    return resolved(json_items.runs(file), context)
