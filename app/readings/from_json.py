"""Readings as JSON: `[{"time": …, "values": {sensor: number}}]`."""

from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import from_json

from app.problems import Invalid
from app.readings.clock import Clock, DateOrder
from app.readings.upload import Rejections, Upload, require_few
from app.readings.values import Values
from models.structure import Structure

_SHAPE = '{"time": …, "values": {sensor: number}}'


def _number(value: Any) -> float | None:
    """`null` is a gap. Some gateways put their numbers in quotes."""
    with suppress(TypeError, ValueError, OverflowError):
        return np.nan if value is None else None if isinstance(value, bool) else float(value)
    return None


def parse(body: bytes, structure: Structure, order: DateOrder | None) -> Upload:
    try:
        document = from_json(body)
    except ValueError as error:
        raise Invalid(f"the body is not JSON: {error}") from None
    rows: list[Any] = document if isinstance(document, list) else [document]
    texts = (str(row.get("time")) for row in rows if isinstance(row, dict))
    clock, rejections = Clock.for_texts(structure.timezone, order, texts), Rejections()
    places, times, counts = [], [], []
    names: list[str] = []
    numbers: list[Any] = []
    for place, row in enumerate(rows, 1):
        if not isinstance(row, dict) or not isinstance(values := row.get("values"), dict):
            rejections.add(place, None, f"a row must be {_SHAPE}")
            continue
        try:
            times.append(clock.read(row.get("time")))
        except ValueError as error:
            rejections.add(place, None, str(error), len(values))
            continue
        places.append(place)
        counts.append(len(values))
        names += values
        numbers += values.values()
    origins = np.repeat(np.array(places, np.intp), counts)
    if set(map(type, numbers)) != {float}:
        for entry, value in enumerate(numbers):
            numbers[entry] = _number(value)
            if numbers[entry] is None:
                rejections.add(origins[entry], names[entry], f"{str(value)[:40]!r} is not a number")
    index = {name: place for place, name in enumerate(dict.fromkeys(names))}
    require_few(len(index))
    sensors = np.fromiter(map(index.__getitem__, names), np.uint16, len(names))
    instants = np.repeat(np.array(times, np.int64), counts)
    values = Values(list(index), instants, sensors, np.array(numbers, float))
    return Upload.of(structure, values, origins, rejections)
