from datetime import datetime
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from app import times
from app.problems import Invalid, Unsupported
from app.readings import blocks, queries, series
from app.readings.export import Export
from app.structures import store as structures
from app.times import Time
from app.web import Db, StructureId, comma_separated, fast_json

router = APIRouter(prefix="/structures/{id}", tags=["readings"])

MAX_PAGE_VALUES = 300_000
MAX_POINTS = 10_000
MAX_SERIES_ROWS = 500_000


class Reading(BaseModel):
    time: datetime
    values: dict[str, float]


class Page(BaseModel):
    readings: list[Reading]
    next: str | None


class Interval(BaseModel):
    time: datetime
    """Its beginning."""
    sensor: str
    min: float
    mean: float
    max: float
    count: int


@router.get("/readings", response_model=Page)
def read_readings(
    request: Request,
    database: Db,
    structure_id: StructureId,
    start: Time | None = None,
    end: Time | None = None,
    limit: Annotated[int, Query(ge=1, le=100_000, description="Rows in a page.")] = 10_000,
) -> Response:
    """From `start` to `end`, both included, oldest first and exactly as posted."""
    with database.read() as connection:
        structure, period = structures.get(connection, structure_id), times.period(start, end)
        values, resume = queries.page(
            connection, structure_id, structure, *period, limit, MAX_PAGE_VALUES
        )
    names, numbers = (
        np.array(values.names, object)[values.sensors].tolist(),
        values.numbers.tolist(),
    )
    readings = [
        {
            "time": times.to_text(int(values.times[first])),
            "values": dict(zip(names[first:last], numbers[first:last], strict=True)),
        }
        for first, last in pairwise(values.instants().tolist())
    ]
    following = (
        None
        if resume is None
        else str(request.url.include_query_params(start=times.to_text(resume)))
    )
    return fast_json({"readings": readings, "next": following})


@router.delete("/readings")
def delete_readings(
    database: Db, structure_id: StructureId, start: Time, end: Time
) -> dict[str, int]:
    """Every value from `start` to `end`, both included."""
    with database.write() as connection:
        structures.get(connection, structure_id, lock=True)
        return {"deleted": blocks.remove(connection, structure_id, *times.period(start, end))}


@router.get("/series", response_model=list[Interval])
def read_series(
    database: Db,
    structure_id: StructureId,
    start: Time,
    end: Time,
    sensors: Annotated[list[str] | None, comma_separated, Query(description="Absent: all.")] = None,
    points: Annotated[
        int, Query(ge=1, le=MAX_POINTS, description="For each sensor, at most.")
    ] = 1000,
) -> Response:
    """Minimum, mean and maximum over round intervals, as flat rows. Times may be epoch ms."""
    first, last = times.period(start, end)
    interval = series.interval_for((last - first) / points)
    with database.read() as connection:
        structure = structures.get(connection, structure_id)
        names, records = series.downsample(
            connection, structure_id, structure, first, last, interval
        )
    if sensors is not None:
        for name in sensors:
            if not structure.sensor_named(name) and name not in names:
                raise Invalid(f"sensors: the structure has no sensor {name!r}")
        records = records[np.isin(names, [*map(structure.id_of, sensors)])[records["sensor"]]]
    if len(records) > MAX_SERIES_ROWS:
        raise Invalid(f"that is over {MAX_SERIES_ROWS} rows; ask for fewer sensors or points")
    texts = {time: times.to_text(time) for time in np.unique(records["time"]).tolist()}
    return fast_json(
        [
            {
                "time": texts[time],
                "sensor": names[k],
                "min": low,
                "mean": total / count,
                "max": high,
                "count": count,
            }
            for time, k, count, total, low, high in records.tolist()
        ]
    )


@router.get("/export", response_class=StreamingResponse)
def export_readings(
    database: Db,
    structure_id: StructureId,
    start: Time | None = None,
    end: Time | None = None,
    form: Annotated[Literal["csv", "parquet"], Query(alias="format")] = "csv",
) -> StreamingResponse:
    """Every reading of a period, streamed, with a column for each sensor."""
    if form == "parquet" and find_spec("pyarrow") is None:
        raise Unsupported("Parquet needs pyarrow; install spansense's files extra")
    export = Export(
        database, structure_id, structures.read(database, structure_id), *times.period(start, end)
    )
    content, kind = (
        (export.csv(), "text/csv")
        if form == "csv"
        else (export.parquet(), "application/vnd.apache.parquet")
    )
    name = {"Content-Disposition": f'attachment; filename="{structure_id}.{form}"'}
    return StreamingResponse(content, headers=name, media_type=kind)
