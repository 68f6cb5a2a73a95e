"""Readings in InfluxDB's line protocol."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, Literal

import numpy as np
from line_protocol_parser import LineFormatError, parse_line

from app.features.ingest.clock import Faults
from app.features.ingest.formats import text
from app.features.ingest.formats.json_items import Repeated
from app.features.ingest.formats.rows import Rows
from app.features.ingest.upload import Context, Upload, most_names
from models import times

Precision = Literal["ns", "us", "ms", "s"]
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_YEAR_1973 = 10**8 * times.SECOND  # Earlier times suggest the wrong precision, as in `clock`.
_KEY, _TEXT = re.compile(r"[ ,]([^ ,=]+)="), re.compile(r'="(?:[^"\\]|\\.)*+"')
_TEXT_LINES = 20  # That a text may run over. By judgement: each broken line searches so many.


def _point(lines: list[str], index: int, most: int) -> tuple[Any, int]:
    """Give the point that begins at a line, and the number of lines that it takes."""
    line = lines[index].strip()
    if len(line) > 4 * most and line.count("=") > 2 * most:
        raise ValueError(f"a line can have {most} fields at most")
    try:
        return parse_line(line) if line else None, 1
    except LineFormatError:
        following = lines[index + 1 : index + _TEXT_LINES] if '="' in line else []
        count = next((k for k, each in enumerate(following, 2) if '"' in each), 0)
        with suppress(LineFormatError):
            # A line that only lost a quote must not swallow the points after it.
            if count and not any(" " in each and "=" in each for each in following[: count - 2]):
                return parse_line("\n".join(lines[index : index + count]).strip()), count
        raise


def _mark_repeats(line: str, point: dict[str, Any]) -> None:
    """The parser keeps one of two fields of the same name."""
    names = Counter(_KEY.findall(_TEXT.sub("=", line)))
    for name in point["fields"]:
        if (count := names[name] - (name in point["tags"])) > 1:
            point["fields"][name] = Repeated([None] * count)


def read(file: IO[bytes], context: Context, precision: Precision) -> Iterator[Upload]:
    now, most = times.now(), most_names(context.structure)
    for first, lines in text.lines(file):
        rows, stamps, faults, index = Rows(context), list[int](), Faults(), 0
        while index < len(lines):
            place = first + index
            try:
                point, taken = _point(lines, index, most)
            except (LineFormatError, ValueError) as error:
                fields = lines[index].strip().partition(" ")[2].count("=")
                context.tally.reject(place, None, str(error), max(fields, 1))
                point, taken = None, 1
            index += taken
            if point is None:
                continue
            stamp = point["time"]
            time = now if stamp is None else stamp * _NANOSECONDS[precision] // 1000
            if not _YEAR_1973 <= time < times.LATEST:
                reason = f"the time {stamp} is not from 1973 to 2200 at a precision of {precision}"
                time, faults[len(stamps)] = 0, reason
            stamps.append(time)
            if lines[index - 1].count("=") > len(point["tags"]) + len(point["fields"]):
                _mark_repeats(lines[index - 1], point)
            rows.add(place, point["fields"], (("", point["measurement"]), *point["tags"].items()))
        yield rows.upload(np.array(stamps, np.int64), faults)
