"""Pages of recordings, newest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request

from app.storage.recordings import store
from app.storage.recordings.store import AFTER_EVERY_ID
from app.storage.structures import Site
from app.tables import Record
from app.web import Limit, period_of
from models import times
from models.times import Time


@dataclass
class _Paging:
    request: Request
    start: Time | None = None
    end: Time | None = None
    limit: Limit = 200
    before: Annotated[str, Query(pattern=r"^[0-9a-g]+$", include_in_schema=False)] = AFTER_EVERY_ID

    def page(self, site: Site) -> tuple[Sequence[Record], str | None]:
        """Give the rows, and the address of the older ones."""
        start, end = period_of(self.start, self.end)
        rows = store.newest(site.connection, site.id, start, (end, self.before), self.limit + 1)
        if len(rows) <= self.limit:
            return rows, None
        last = rows[self.limit - 1]
        older = self.request.url.include_query_params(end=times.to_text(last.start), before=last.id)
        return rows[: self.limit], str(older)


Paging = Annotated[_Paging, Depends()]
