"""Readings as JSON: `{"time", "values"}`, ThingsBoard's `{"ts", "values"}`, or flat objects."""

from app import times
from app.ingest.clock import Clock
from app.ingest.rows import Rows, json_list
from app.ingest.upload import Upload

_TIME_KEYS = ("time", "ts", "timestamp")


def parse(body: bytes, clock: Clock) -> Upload:
    items, rows = json_list(body), Rows()
    clock.learn_order(str(item.get("time")) for item in items if isinstance(item, dict))
    for place, item in enumerate(items, 1):
        if not isinstance(item, dict) or not isinstance(item.get("values", item), dict):
            rows.rejections.add(
                place, None, 'a row must be {"time": …, "values": {sensor: number}}'
            )
            continue
        key = next(filter(item.__contains__, _TIME_KEYS), None)
        stamp, values = item.pop(key, None), item.get("values", item)
        try:
            # A ThingsBoard device without a clock sends one flat object, which means now.
            is_now = key is None and values is item and len(items) == 1
            rows.add(place, times.now() if is_now else clock.read(stamp), values)
        except ValueError as error:
            rows.rejections.add(place, None, str(error), len(values))
    return rows.upload()
