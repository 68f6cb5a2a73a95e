"""Readings in InfluxDB's line protocol. A field's name is the sensor; tags are not kept."""

from typing import Literal

from line_protocol_parser import LineFormatError, parse_line

from app import times
from app.ingest.rows import Rows
from app.ingest.upload import Upload

Precision = Literal["ns", "us", "ms", "s"]
_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_YEAR_1973 = 10**8 * times.SECOND


def parse(body: bytes, precision: Precision) -> Upload:
    rows, now = Rows(), times.now()
    for place, line in enumerate(body.decode(errors="replace").split("\n"), 1):
        try:
            point = parse_line(line.strip()) if line.strip() else None
        except (LineFormatError, ValueError) as error:
            rows.rejections.add(place, None, str(error))
            continue
        if point is None:
            continue
        stamp, fields = point["time"], point["fields"]
        time = now if stamp is None else stamp * _NANOSECONDS[precision] // 1000
        if _YEAR_1973 <= time < times.LATEST:
            rows.add(place, time, fields)
        else:
            reason = f"the time {stamp} is not from 1973 to 2200 at a precision of {precision}"
            rows.rejections.add(place, None, reason, len(fields))
    return rows.upload()
