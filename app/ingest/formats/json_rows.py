"""Readings as JSON: `{"time", "values"}`, ThingsBoard's `{"ts", "values"}`, flat objects, SenML."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import IO, Any

from app import times
from app.ingest import tags
from app.ingest.clock import Clock
from app.ingest.formats import headings, json_items, senml
from app.ingest.formats.headings import Timing
from app.ingest.formats.rows import Rows
from app.ingest.receipt import Tally
from app.ingest.tags import Tags
from app.ingest.upload import Context, Upload, require_few
from models.structure import Structure

_NO_ROW = None, None, ()
_TAGS = (*tags.NAMING, tags.DEVICE, tags.UNIT)


Roles = Callable[[tuple[str, ...]], tuple[list[str], list[str], Timing]]


def _roles(structure: Structure, every: tuple[str, ...]) -> tuple[list[str], list[str], Timing]:
    """Among an object's keys: those of its time and of its tags, and what they say of the time."""
    require_few(len(every) - 1)
    keys = [key for key in every if len(key) < 80 and not structure.sensor_named(key)]
    timing = next(iter(headings.timings(keys)), Timing([]))
    own = [key for key in keys if any(pattern.fullmatch(key) for pattern in _TAGS)]
    return [keys[k] for k in timing.columns], own, timing


def _split(item: dict[str, Any], roles: Roles, tally: Tally) -> tuple[object, Any, Tags]:
    """Its time, which is `...` if it has none, its values and its tags."""
    time_keys, tag_keys, _ = roles(tuple(item))
    if len(item) == 2 and time_keys and "values" in item:
        return item[time_keys[0]], item["values"], ()
    parts = [item.pop(key) for key in time_keys]
    time = ... if not parts else parts[0] if len(parts) == 1 else " ".join(map(str, parts))
    own = {key: item.pop(key) for key in tag_keys if isinstance(item[key], str | int)}
    if isinstance(own.get("id"), int) and (len(own) > 1 or "value" not in item):
        del own["id"]  # The row's number.
    if "values" in item:
        for key in list(item.keys() - {"values"})[:10]:
            tally.warn(f"{key[:100]!r} stands beside the values, and was not read")
    return time, item.get("values", item), tuple((key, str(tag)) for key, tag in own.items())


def _upload(first: int, items: list[Any], clock: Clock, roles: Roles, context: Context) -> Upload:
    rows, cells = Rows(context), []
    for place, item in enumerate(items, first):
        time, values, own = _split(item, roles, context.tally) if type(item) is dict else _NO_ROW
        if not isinstance(values, dict):
            reason = 'a row must be {"time": …, "values": {sensor: number}}'
            context.tally.reject(place, None, reason)
            continue
        # A ThingsBoard device without a clock sends one flat object, which means now.
        is_now = time is ... and values is item and first == len(items) == 1
        cells.append(times.now() if is_now else time)
        rows.add(place, values, own)
    upload = rows.upload(*clock.read(cells, rows.series))
    if clock.counted:
        context.count_from_start(upload.labels)
    return upload


def read(file: IO[bytes], context: Context) -> Iterator[Upload]:
    runs = json_items.runs(file)
    opening = next(runs)
    if any(map(senml.is_record, opening[1][:3])):
        yield from senml.resolved(chain([opening], runs), context)
        return
    roles = lru_cache(64)(partial(_roles, context.structure))
    timings = (roles(tuple(each))[2] for each in opening[1] if type(each) is dict)
    clock = next(timings, Timing([])).clock(context)
    for first, items in chain([opening], runs):
        yield _upload(first, items, clock, roles, context)
