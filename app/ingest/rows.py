"""Gather values that arrive a row at a time, as in JSON, SenML and line protocol."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic_core import from_json

from app.ingest.upload import Rejections, Upload, require_few
from app.problems import Invalid
from app.readings.values import Values


def json_list(body: bytes) -> list[Any]:
    """A lone item counts as a list of one."""
    try:
        document = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise Invalid(f"the body is not JSON: {error}") from None
    return document if isinstance(document, list) else [document]


def _number(value: Any) -> float | None:
    """`null` is a gap. Some gateways put their numbers in quotes."""
    with suppress(TypeError, ValueError, OverflowError):
        return np.nan if value is None else None if isinstance(value, bool) else float(value)
    return None


class Rows:
    def __init__(self) -> None:
        self.rejections = Rejections()
        self._rows: list[tuple[int, int, int]] = []
        self._names: list[str] = []
        self._numbers: list[Any] = []

    def add(self, place: int, time: int, values: Mapping[str, object]) -> None:
        self._rows.append((place, time, len(values)))
        self._names += values
        self._numbers += values.values()

    def upload(self) -> Upload:
        places, times, counts = np.array(self._rows, np.int64).reshape(-1, 3).T
        names, numbers, origins = self._names, self._numbers, np.repeat(places, counts)
        if set(map(type, numbers)) != {float}:
            for entry, value in enumerate(numbers):
                numbers[entry] = _number(value)
                if numbers[entry] is None:
                    reason = f"{str(value)[:40]!r} is not a number"
                    self.rejections.add(origins[entry], names[entry], reason)
        index = {name: place for place, name in enumerate(dict.fromkeys(names))}
        require_few(len(index))
        sensors = np.fromiter(map(index.__getitem__, names), np.uint16, len(names))
        values = Values(list(index), np.repeat(times, counts), sensors, np.array(numbers, float))
        return Upload.of(values, origins, self.rejections)
