"""Times are held as whole microseconds since 1970 in UTC, and shown as RFC 3339."""

import time
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AwareDatetime, BeforeValidator, Field

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FUTURE = 600 * SECOND  # Times further ahead come from a wrong clock. By judgement: it allows drift.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LIMITS = datetime(1900, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)

Time = Annotated[AwareDatetime, Field(ge=_LIMITS[0], lt=_LIMITS[1])]
type Period = tuple[int, int]
"""The first and the last microsecond."""


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_text(micros: int) -> str:
    return to_datetime(micros).isoformat().replace("+00:00", "Z")


Moment = Annotated[datetime, BeforeValidator(lambda t: to_datetime(t) if type(t) is int else t)]
"""A time in an answer, which may be given in microseconds, as it is stored."""


def now() -> int:
    return time.time_ns() // 1000


EARLIEST, LATEST = map(to_micros, _LIMITS)
