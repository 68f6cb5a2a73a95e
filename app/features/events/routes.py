"""Server-sent events for live dashboards. They come from the database, so any process has all."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import orjson
from fastapi import APIRouter, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, format_sse_event
from sqlalchemy import func, select

from app.access.policy import Access
from app.database import Database
from app.features.jobs.schemas import Job
from app.problems import UNAVAILABLE
from app.storage import jobs, structures
from app.storage.alarms.schemas import Event
from app.storage.readings import queries
from app.storage.recordings import store as recordings
from app.tables import alarm_events
from app.web import MAX_NUMBER, Caller, Db, StructureId
from models import times

router = APIRouter(tags=["alarms"])

PERIOD = 0.25  # Seconds. By judgement: it looks live, at four queries a second.
LOOK_BACK = 200
"""Events of different structures can be committed out of order by this many."""
Seconds = Annotated[
    float,
    Query(ge=0, le=600, description="Then it ends, and the client connects again with its key."),
]
LastEventId = Annotated[int | None, Header(ge=0, le=MAX_NUMBER)]


class _Feed:
    def __init__(
        self, database: Database, among: list[str] | None, after: int | None, single: bool
    ) -> None:
        self._database, self._among, self._single = database, among, single
        self._floor, self._sent, self._states = after, set[int](), dict[str, object]()

    def _changed(self, event: str, name: str, data: object) -> bytes:
        """Give an event, unless it would repeat the last one of that name."""
        if self._states.get(name) == data:
            return b""
        self._states[name] = data
        return format_sse_event(event=event, data_str=orjson.dumps(data).decode())

    def poll(self) -> bytes:
        with self._database.read() as connection:
            news = b""
            if self._floor is None:
                self._floor = connection.scalar(select(func.max(alarm_events.c.id))) or 0
                news = format_sse_event(id=str(self._floor))
            self._floor = floor = max(self._floor, max(self._sent, default=0) - LOOK_BACK)
            self._sent = {number for number in self._sent if number > floor}
            query = select(alarm_events).where(
                alarm_events.c.id > floor, alarm_events.c.id.not_in(self._sent)
            )
            if self._among is not None:
                query = query.where(alarm_events.c.structure.in_(self._among))
            for row in connection.execute(query.order_by(alarm_events.c.id).limit(LOOK_BACK)):
                self._sent.add(row.id)
                text = Event.of(row).model_dump_json()
                news += format_sse_event(id=str(row.id), event="alarm", data_str=text)
            for name in self._among or () if self._single else ():
                if (latest := queries.latest_time(connection, name)) is not None:
                    news += self._changed("readings", "readings", {"time": times.to_text(latest)})
                for row in recordings.latest(connection, name, 1):
                    data = {"id": row.id, "start": times.to_text(row.start)}
                    news += self._changed("recording", "recording", data)
                for row in reversed(jobs.recent(connection, 5, structure=name)):
                    news += self._changed("job", row.id, Job.of(row).model_dump(exclude={"result"}))
        return news


def _stream(feed: _Feed, seconds: float) -> EventSourceResponse:
    end, first = time.monotonic() + seconds, feed.poll()

    async def events() -> AsyncIterator[bytes]:
        yield format_sse_event(retry=500) + first
        with suppress(*UNAVAILABLE):  # The client connects again, and is told.
            while time.monotonic() < end:
                await asyncio.sleep(PERIOD)
                # Even nothing is sent, because that is when the key is checked again.
                yield await run_in_threadpool(feed.poll)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return EventSourceResponse(events(), headers=headers)


@router.get("/events", response_class=Response)
@Access("viewer", reach="filtered")
def stream_events(
    database: Db, key: Caller, seconds: Seconds = 50, last_event_id: LastEventId = None
) -> EventSourceResponse:
    """`alarm` for each event on the timelines of the key's structures."""
    return _stream(_Feed(database, key.structures, last_event_id, single=False), seconds)


@router.get("/structures/{id}/events", response_class=Response)
@Access("viewer")
def stream_structure_events(
    database: Db,
    structure_id: StructureId,
    seconds: Seconds = 50,
    last_event_id: LastEventId = None,
) -> EventSourceResponse:
    """`alarm`; and `readings`, `recording` and `job`, at first and whenever the latest changes."""
    structures.read(database, structure_id)
    return _stream(_Feed(database, [structure_id], last_event_id, single=True), seconds)
