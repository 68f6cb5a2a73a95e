from datetime import datetime
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from app.access.policy import Access
from app.database import Database
from app.features.ingest import names
from app.features.periods import aggregates, virtual
from app.features.periods.schemas import Interval
from app.features.readings import export
from app.features.readings.selection import Selection
from app.problems import Invalid, Unsupported
from app.storage import arrivals, structures
from app.storage.alarms import limits
from app.storage.readings import blocks, queries, series
from app.web import Db, Points, StructureId, comma_separated, fast_json, period_of
from models import times
from models.times import EARLIEST, LATEST, Period, Time

router = APIRouter(prefix="/structures/{id}", tags=["readings"])

# By judgement: fewer requests, against the memory of an answer that is built whole.
MAX_PAGE_VALUES = 300_000
MAX_SERIES_ROWS = 500_000
_TOO_MANY_ROWS = f"that is over {MAX_SERIES_ROWS} rows; ask for fewer sensors or points"
Sensors = Annotated[
    list[str] | None, comma_separated, Query(description="Real or virtual. Absent: all real ones.")
]


class Reading(BaseModel):
    time: datetime
    values: dict[str, float]


class Page(BaseModel):
    readings: list[Reading]
    next: str | None


@router.get("/readings", response_model=Page)
@Access("viewer")
def read_readings(
    request: Request,
    database: Db,
    structure_id: StructureId,
    start: Time | None = None,
    end: Time | None = None,
    limit: Annotated[int, Query(ge=1, le=100_000, description="Rows in a page.")] = 10_000,
    sensors: Sensors = None,
) -> Response:
    """From `start` to `end`, both included, oldest first and exactly as posted.

    A virtual sensor is in SI, with its standard deviation as `NAME_std`.
    """
    period = period_of(start, end)
    if sensors is None:
        with structures.reading(database, structure_id) as site:
            stored = queries.posted(site, *period)
            values, resume = queries.page(stored, limit, MAX_PAGE_VALUES)
    else:
        selection = Selection(database, structure_id, sensors, period)
        values, resume = queries.page(selection.values(limit // 2), limit, MAX_PAGE_VALUES)
    ids = np.array(values.names, object)[values.sensors].tolist()
    numbers = values.numbers.tolist()
    readings = [
        {
            "time": times.to_text(int(values.times[first])),
            "values": dict(zip(ids[first:last], numbers[first:last], strict=True)),
        }
        for first, last in pairwise(values.instants().tolist())
    ]
    following = None
    if resume is not None:
        following = str(request.url.include_query_params(start=times.to_text(resume)))
    return fast_json({"readings": readings, "next": following})


@router.delete("/readings")
@Access("admin")
def delete_readings(
    database: Db, structure_id: StructureId, start: Time, end: Time
) -> dict[str, int]:
    """Every value from `start` to `end`, both included."""
    period = period_of(start, end)
    with structures.writing(database, structure_id) as site:
        site.connection.execute(aggregates.forgetting(structure_id, *period))
        deleted = blocks.remove(site.connection, site.id, *period)
        names.forget(site.connection, site.id, *period)
        if deleted:
            limits.keep_on_record(site, *period)
            arrivals.note(site.connection, site.id, "deletion", period)
    return {"deleted": deleted}


def _real_series(
    database: Database, structure_id: str, wanted: list[str] | None, period: Period, interval: int
) -> list[dict[str, Any]]:
    with structures.reading(database, structure_id) as site:
        ids, records = series.downsample(site, *period, interval, wanted)
    if len(records) > MAX_SERIES_ROWS:
        raise Invalid(_TOO_MANY_ROWS)
    texts = {time: times.to_text(time) for time in np.unique(records["time"]).tolist()}
    return [
        {
            "time": texts[time],
            "sensor": ids[k],
            "min": low,
            "mean": total / count,
            "max": high,
            "count": count,
        }
        for time, k, count, total, low, high in records.tolist()
    ]


@router.get("/series", response_model=list[Interval])
@Access("viewer")
def read_series(
    database: Db,
    structure_id: StructureId,
    start: Time,
    end: Time,
    sensors: Sensors = None,
    points: Points = 1000,
) -> Response:
    """Minimum, mean and maximum over round intervals, as flat rows. Times may be epoch ms."""
    first, last = period_of(start, end)
    interval = series.interval_for((last - first) / points)
    selection = sensors and Selection(database, structure_id, sensors, (EARLIEST, LATEST))
    for name in selection.fibres if selection else ():
        raise Invalid(f"sensors: {name} is a fibre: name a point, a segment, or {name}#max or #min")
    if selection and len(selection.virtual) * points > MAX_SERIES_ROWS:
        raise Invalid(_TOO_MANY_ROWS)
    rows = []
    if not selection or selection.real:
        wanted = selection.real if selection else None
        rows += _real_series(database, structure_id, wanted, (first, last), interval)
    if selection and selection.replay:
        rows += virtual.series(selection.replay, selection.virtual, first, last, interval)
    return fast_json(rows)


@router.get("/export", response_class=StreamingResponse)
@Access("viewer")
def export_readings(
    database: Db,
    structure_id: StructureId,
    start: Time | None = None,
    end: Time | None = None,
    form: Annotated[Literal["csv", "parquet"], Query(alias="format")] = "csv",
    sensors: Sensors = None,
) -> StreamingResponse:
    """Every reading of a period, streamed, with a column for each sensor."""
    if form == "parquet" and find_spec("pyarrow") is None:
        raise Unsupported("Parquet needs pyarrow; install spansense's files extra")
    selection = Selection(database, structure_id, sensors, period_of(start, end))
    write, kind = export.FORMATS[form]
    name = {"Content-Disposition": f'attachment; filename="{structure_id}.{form}"'}
    return StreamingResponse(write(selection), headers=name, media_type=kind)
