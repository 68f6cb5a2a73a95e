"""Readings as SenML in JSON (RFC 8428), with secondary units (RFC 8798 and 9100)."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from app.features.ingest.formats import json_items
from app.features.ingest.formats.rows import with_numbers
from app.features.ingest.upload import Context, Upload, of_device, require_few
from app.problems import Invalid
from app.storage.readings.marks import NO_VALUE
from models import times
from models.description.labels import Label

RELATIVE = 2**28  # Times below this are seconds from now (RFC 8428).
VERSIONS = (*range(11), 26)  # 26 is version 10 with RFC 9100's bit for secondary units.
_BASE = {"bn": "", "bt": 0, "bu": "", "bv": 0}
_LATEST = times.LATEST / times.SECOND
_PLAIN = {"n", "t", "u", "v"}


def is_record(item: object) -> bool:
    return isinstance(item, dict) and (
        "bver" in item or any(isinstance(item.get(key), str) for key in ("bn", "n"))
    )


def _label(device: str, name: str, unit: str) -> Label:
    """The base name is the device's, if the record has a name of its own."""
    if not (isinstance(device + name + unit, str) and device + name):
        raise TypeError
    return of_device(name, unit, device) if name and device else Label(name or device, unit)


def _rebase(base: dict[str, Any], record: dict[str, Any], place: int) -> bool:
    """Take over the record's base fields, and tell whether that was all that it is for."""
    if any(key.endswith("_") for key in record) or record.get("bver", 10) not in VERSIONS:
        raise Invalid(f"record {place} needs a SenML feature or version that is not supported")
    base |= {key: record[key] for key in _BASE if key in record}
    return record.keys() <= {*_BASE, "bver", "bs"}


def _upload(first: int, records: list[Any], base: dict[str, Any], context: Context) -> Upload:
    """`base` is brought up to date."""
    tally, labels, known = context.tally, list[Label](), dict[tuple[str, str, str], int]()
    places, seconds, sensors, values = list[int](), list[float](), list[int](), list[Any]()
    for place, record in enumerate(records, first):
        if type(record) is not dict:
            tally.reject(place, None, "a record must be an object")
            continue
        if not record.keys() <= _PLAIN and _rebase(base, record, place):
            continue
        try:
            offset, value = record.get("t", 0), record["v"]
            if isinstance(offset, bool) or not -2e9 < (time := base["bt"] + offset) < _LATEST:
                raise ValueError
            if base["bv"] and type(value) in (int, float) and value not in NO_VALUE:
                value += base["bv"]
            key = base["bn"], record.get("n", ""), record.get("u", base["bu"]) or ""
            if key not in known:
                labels.append(_label(*key))
                known[key] = len(known)
                require_few(len(known), context.structure)
        except KeyError, TypeError, ValueError, OverflowError:
            reason = "a record needs a name, a numeric value v, and a time in seconds"
            tally.reject(place, str(record.get("n", "")), reason)
            continue
        places.append(place)
        seconds.append(time)
        sensors.append(known[key])
        values.append(value)
    given = np.array(seconds, float)
    stamps = np.round(given * times.SECOND).astype(np.int64) + base["now"] * (given < RELATIVE)
    indices, rows = np.array([sensors, places], np.intp)
    return with_numbers(Upload(labels, stamps, indices, given, rows), values, tally)


def resolved(runs: Iterable[tuple[int, list[Any]]], context: Context) -> Iterator[Upload]:
    base = _BASE | {"now": times.now()}
    return (_upload(first, records, base, context) for first, records in runs)


def read(file: IO[bytes], context: Context) -> Iterator[Upload]:
    return resolved(json_items.runs(file), context)
