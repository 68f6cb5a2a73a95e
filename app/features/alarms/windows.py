"""Which readings an evaluation judges: some that have arrived, and those that they bear on."""

from collections.abc import Collection, Sequence

from app.features.alarms.hearing import Hearing
from app.storage.readings import chunks, queries
from app.storage.readings.values import Values
from app.storage.structures import Site
from app.tables import Record
from models import times
from models.structure import Structure
from models.times import Period

NEAR = 60 * times.SECOND  # By judgement: reading so much again costs less than another turn.


def together(rows: Sequence[Record], latest: int) -> list[Record]:
    """Give the first arrival, and those that can join it without judging much a second time."""
    groups: list[list[Record]] = []
    end = times.EARLIEST
    for row in sorted(rows, key=lambda row: row.first):
        if groups and row.first - end <= (times.HOUR if end > latest else NEAR):
            groups[-1].append(row)
        else:
            groups.append([row])
        end = max(end, row.last)
    return next(group for group in groups if any(row is rows[0] for row in group))


def read(site: Site, period: Period, most: int) -> tuple[list[Values], int]:
    """Give about `most` values from a period's start, and the time up to which they are all."""
    parts, end, size = [], period[1], 0
    for part in filter(len, queries.period(site, *period)):
        if size >= most:
            end = int(part.times[0]) - 1
            break
        parts.append(part)
        size += len(part)
    if size * len(site.structure.monitored) <= chunks.CHUNK_VALUES:
        return parts, end
    runs = chunks.narrowed(parts, len(site.structure.monitored))
    first = next(runs)
    return first, int(first[-1].times[-1]) if next(runs, None) else end


def reaches(structure: Structure) -> dict[str, int]:
    """Tell how far from its own time each sensor's reading can count."""
    found = dict(structure.reaches)
    for formula in filter(None, (sensor.formula for sensor in structure.computed)):
        for term in filter(None, map(structure.sensor_named, formula.terms)):
            found[term.id] = max(found.get(term.id, 0), round((formula.within or 0) * times.SECOND))
    return found


def affected(
    site: Site, hearing: Hearing, period: Period, sensors: Collection[str] | None
) -> Period:
    """An instant that lacks a sensor borrows its nearest reading. So these sensors' readings in a
    period bear on other instants, up to half way to their readings outside it."""
    (start, end), every = period, reaches(site.structure)
    reach = {k: far for k, far in every.items() if sensors is None or k in sensors}
    if is_in_order(hearing, period):
        early = (max(start - far, (hearing.last(k) + start) // 2) for k, far in reach.items())
        first = min(early, default=start)
        return first if first <= hearing.latest else start, end
    twice = {name: 2 * far for name, far in reach.items()}
    before, after = chunks.beyond(site, start, end, twice, twice)
    firsts = (
        (before[k][0] + start) // 2 if k in before else start - far for k, far in reach.items()
    )
    lasts = ((after[k][0] + end) // 2 + 1 if k in after else end + far for k, far in reach.items())
    return min(firsts, default=start), max(lasts, default=end)


def is_in_order(hearing: Hearing, period: Period) -> bool:
    """Tell whether nothing in the period or after it has been looked at."""
    return hearing.latest < period[0] and period[1] <= times.now() + times.FUTURE
