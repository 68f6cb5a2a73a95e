"""What the routes of every feature share."""

from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Annotated, Any

import orjson
from fastapi import Depends, Path, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BeforeValidator

from app.access.keys import Key
from app.database import Database
from app.problems import Invalid
from models.times import EARLIEST, LATEST, to_micros


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _content(request: Request) -> bytes:
    return await request.body()


async def _key(request: Request) -> Key:
    key: Key = request.scope["key"]
    return key


Caller = Annotated[Key, Depends(_key)]
comma_separated = BeforeValidator(lambda names: ",".join(names).split(","))
"""For a query's list, which may be repeated or separated by commas."""
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"
MAX_NUMBER = 2**31 - 1
ModelNumber = Annotated[
    int | None, Query(ge=1, le=MAX_NUMBER, description="A version to use in place of the live one.")
]
Limit = Annotated[int, Query(ge=1, le=1000)]
MAX_POINTS = 10_000
Points = Annotated[int, Query(ge=1, le=MAX_POINTS, description="For each sensor, at most.")]
Content = Annotated[bytes, Depends(_content)]
Db = Annotated[Database, Depends(_database)]
StructureId = Annotated[str, Path(alias="id", pattern=ID_PATTERN)]


class _FastRequest(Request):
    async def json(self) -> Any:
        try:
            return orjson.loads(await self.body())
        except orjson.JSONDecodeError:  # The usual parser reads `NaN`, and words the refusals.
            return await super().json()


class FastRoute(APIRoute):
    """For bodies of many numbers, which it parses in a third of the time."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_fast(request: Request) -> Response:
            return await handle(_FastRequest(request.scope, request.receive))

        return handle_fast


def fast_json(content: object) -> Response:
    """Write a long answer's NumPy arrays directly, and validate nothing again."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


def period_of(start: datetime | None, end: datetime | None) -> tuple[int, int]:
    """Give a query's period, open where a bound is absent."""
    if start and end and start > end:
        raise Invalid("start is after end")
    return to_micros(start) if start else EARLIEST, to_micros(end) if end else LATEST
