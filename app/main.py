"""The FastAPI application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from app import problems
from app.condition.routes import router as condition
from app.damage.routes import router as damage
from app.database import Database
from app.fields.routes import router as fields
from app.gate import Gate
from app.jobs.broker import celery_app
from app.jobs.routes import router as jobs
from app.keys import admin_digest
from app.loads.routes import router as loads
from app.readings.routes import router as readings
from app.recordings.routes import router as recordings
from app.settings import Settings
from app.structures.routes import router as structures
from app.versions.routes import router as versions


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the key that `Gate` asks for."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"key": []}]}


def create_app(settings: Settings) -> FastAPI:
    threadpool_limits(1)  # The matrices are small, and requests already run side by side.
    app = _Api(
        title="spansense",
        summary="Virtual sensing and damage diagnosis for bridges.",
        version=version("spansense"),
        redoc_url=None,
    )
    app.state.database = database = Database(settings.database)
    database.migrate()
    app.state.broker = celery_app(settings)
    app.add_middleware(Gate, admin_digest=admin_digest(settings, database))
    problems.install(app)
    for router in (
        fields,
        readings,
        damage,
        recordings,
        structures,
        loads,
        jobs,
        versions,
        condition,
    ):
        app.include_router(router, prefix="/v1")

    @app.get("/health", tags=["service"], openapi_extra={"security": []})
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app
