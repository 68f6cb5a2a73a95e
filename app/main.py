"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from threadpoolctl import threadpool_limits

from app import problems
from app.access.gate import Gate
from app.access.keys import Keyring
from app.access.parameters import refuse_unused
from app.access.policy import Policy
from app.database import Database
from app.features.alarms.duties import on_duty
from app.features.alarms.routes import router as alarms
from app.features.condition.routes import router as condition
from app.features.damage.routes import router as damage
from app.features.events.routes import router as events
from app.features.fields.routes import router as fields
from app.features.ingest.grouping import GroupCommit
from app.features.ingest.routes import influx
from app.features.ingest.routes import router as ingest
from app.features.jobs.routes import router as jobs
from app.features.keys.routes import router as keys
from app.features.loads.routes import router as loads
from app.features.movement.routes import router as movement
from app.features.periods.routes import router as periods
from app.features.readings.routes import router as readings
from app.features.recipients.routes import router as recipients
from app.features.recordings.routes import router as recordings
from app.features.report.routes import router as report
from app.features.structures.routes import router as structures
from app.features.versions.routes import router as versions
from app.features.watched.routes import router as watched
from app.metrics import Measured
from app.operations.routes import router as operations
from app.page import routes as page
from app.settings import Settings
from app.storage.broker import celery_app

_DATA = ingest, readings, recordings, loads, structures, watched
_ANSWERS = fields, periods, report, damage, condition, movement
FEATURES = *_DATA, *_ANSWERS, alarms, events, recipients, jobs, versions, keys
"""Routes are matched, and listed, in this order: the busiest come first."""


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add the key that `Gate` asks for."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"key": []}]}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with on_duty(app.state.database, app.state.settings):
        yield


def create_app(settings: Settings) -> FastAPI:
    threadpool_limits(1)  # The matrices are small, and requests already run side by side.
    app = _Api(
        title="spansense",
        summary="Virtual sensing and damage diagnosis for bridges.",
        version=version("spansense"),
        redoc_url=None,
        lifespan=_lifespan,
        dependencies=[Depends(refuse_unused)],
    )
    app.state.settings = settings
    app.state.database = database = Database(settings.database)
    database.migrate()
    app.state.group_commit = GroupCommit(database)
    app.state.broker = celery_app(settings)
    app.state.keyring = keyring = Keyring(settings, database)
    problems.install(app)
    for feature in FEATURES:
        app.include_router(feature, prefix="/v1")
    app.include_router(influx)
    app.include_router(operations)
    page.install(app)
    app.add_middleware(
        Gate, policy=Policy(app), keyring=keyring, database=database, rate=settings.rate_limit
    )
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Link"],
        )
    app.add_middleware(Measured)
    return app
