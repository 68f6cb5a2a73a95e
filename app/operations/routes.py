from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import func, select

from app.access.policy import Access
from app.features.alarms.duties import live_evaluators
from app.features.jobs.schemas import Status
from app.metrics import EVALUATORS, JOBS, UNCHECKED
from app.storage import arrivals
from app.tables import jobs, structures
from app.web import Db
from models.times import SECOND, now

router = APIRouter(tags=["service"])


@router.get("/health", openapi_extra={"security": []})
@Access("anyone")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/ready", openapi_extra={"security": []})
@Access("anyone")
def ready(database: Db) -> dict[str, str]:
    """The database answers; 503 if not. Readings and fields need no broker, so it is not asked."""
    with database.read() as connection:
        connection.execute(select(structures.c.id).limit(1))
    return {"status": "ready"}


@router.get("/metrics", response_class=Response)
@Access("viewer")
def metrics(database: Db) -> Response:
    with database.read() as connection:
        counts = dict(
            connection.execute(select(jobs.c.status, func.count()).group_by("status")).all()
        )
        EVALUATORS.set(len(live_evaluators(connection)))
        oldest = min([now(), *arrivals.waiting_since(connection).values()])
    UNCHECKED.set((now() - oldest) / SECOND)
    for status in get_args(Status):
        JOBS.labels(status).set(counts.get(status, 0))
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
