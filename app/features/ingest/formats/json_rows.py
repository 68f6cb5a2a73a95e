"""Readings as JSON: `{"time", "values"}`, ThingsBoard's `{"ts", "values"}`, flat objects, SenML."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from app.features.ingest import tags
from app.features.ingest.clock import Clock
from app.features.ingest.formats import headings, json_items, senml
from app.features.ingest.formats.headings import Timing
from app.features.ingest.formats.json_items import Unparsed
from app.features.ingest.formats.rows import Rows
from app.features.ingest.tags import Tags
from app.features.ingest.tally import Tally
from app.features.ingest.upload import Context, Upload, require_few
from models import times
from models.description.labels import Label
from models.structure import Structure

_STAMPED = re.compile(r"((?<!up)time|stamp|date|_at)$", re.I)
_NO_ROW = None, None, ()


class _Roles(NamedTuple):
    """Says which of an object's keys hold its time and its tags."""

    timing: Timing
    times: list[str]
    tags: list[str]


Roles = Callable[[tuple[str, ...]], _Roles]


def _roles(structure: Structure, every: tuple[str, ...]) -> _Roles:
    require_few(len(every) - 1, structure)
    keys = [k for k in every if len(k) < 80 and k != "T" and not structure.sensor_named(k)]
    timing = next(iter(headings.timings(keys)), Timing([]))
    is_long = any(map(tags.VALUE.fullmatch, keys))
    naming = [*tags.NAMING, tags.KIND] if is_long else tags.NAMING[:1]
    patterns = [tags.DEVICE, *naming, tags.UNIT]
    own = [key for key in keys if any(pattern.fullmatch(key) for pattern in patterns)]
    return _Roles(timing, [keys[k] for k in timing.every], own)


def _split(item: dict[str, Any], roles: _Roles, tally: Tally) -> tuple[object, Any, Tags]:
    """Give its time, which is `...` if it has none, its values and its tags."""
    if len(roles.times) == 1 and not roles.tags and (len(item) == 2 or "values" not in item):
        return item.pop(roles.times[0]), item.get("values", item), ()
    parts = [item.pop(key) for key in roles.times]
    time = roles.timing.joined(*map(str, parts)) if len(parts) > 1 else next(iter(parts), ...)
    own = {
        key: item.pop(key)
        for key in roles.tags
        if isinstance(item[key], str) or (type(item[key]) is int and _may_be_number(key, item))
    }
    if "id" in own and any(tags.NAMING[0].fullmatch(key) or key == "name" for key in own):
        del own["id"]  # The row's own.
    if time is ...:
        time = next((item.pop(key) for key in item if _is_stamp(key, item[key])), ...)
    if "values" in item:
        for key in list(item.keys() - {"values"})[:10]:
            tally.warn(f"{key[:100]!r} stands beside the values, and was not read")
    return time, item.get("values", item), tuple((key, str(tag)) for key, tag in own.items())


def _is_stamp(key: str, value: object) -> bool:
    """Recognise a time under a name of the gateway's own, such as `measured_at`."""
    is_late = isinstance(value, int | float) and value >= 1e9
    return bool(_STAMPED.search(key)) and (is_late or isinstance(value, str))


def _may_be_number(key: str, item: dict[str, Any]) -> bool:
    """Elsewhere a number is a reading, such as a radio's `signal`."""
    return bool(tags.DEVICE.fullmatch(key)) or ("value" in item and key != "signal")


def _scans_as_points(values: dict[str, Any], place: int, context: Context) -> dict[str, Any]:
    """A fibre's list must be whole, or nobody can tell which point a value is of."""
    structure, found = context.structure, {}
    for name, value in values.items():
        match = structure.match(Label(name.strip())) if type(value) is list else None
        if match is None or (fibre := structure.fibres.get(match.sensor.id)) is None:
            found[name] = value
        elif len(value) != fibre.size:
            reason = f"the list has {len(value)} values, and the fibre has {fibre.size} points"
            context.tally.reject(place, name, reason, max(len(value), 1))
        else:
            unit = match.label.unit and f" [{match.label.unit}]"
            found |= zip((point + unit for point in fibre.points), value, strict=True)
    return found


def _upload(first: int, items: list[Any], clock: Clock, roles: Roles, context: Context) -> Upload:
    rows, cells = Rows(context), []
    for place, item in enumerate(items, first):
        if isinstance(item, Unparsed):
            context.tally.reject(place, None, item.reason, item.values)
            continue
        is_row = item and type(item) is dict
        time, values, own = _split(item, roles(tuple(item)), context.tally) if is_row else _NO_ROW
        if not isinstance(values, dict):
            reason = 'a row must be {"time": …, "values": {sensor: number}}'
            context.tally.reject(place, None, reason)
            continue
        # A ThingsBoard device without a clock sends one flat object, which means now.
        is_now = time is ... and values is item and first == len(items) == 1
        is_now &= not context.tally.part  # A file in an archive was not written just now.
        cells.append(times.now() if is_now else time)
        values = _scans_as_points(values, place, context) if context.structure.fibres else values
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
    timings = (roles(tuple(each)).timing for each in opening[1] if type(each) is dict)
    clock = next((each for each in islice(timings, 10) if each.columns), Timing([])).clock(context)
    for first, items in chain([opening], runs):
        yield _upload(first, items, clock, roles, context)
