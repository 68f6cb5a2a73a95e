from typing import Annotated, Literal

from fastapi import APIRouter, Path, Request, Response

from app.access.policy import Access
from app.features.jobs.schemas import Job, JobRequest, Status
from app.storage import jobs, structures
from app.storage.broker import RUN_JOB, wake
from app.web import Caller, Db, Limit, StructureId

router = APIRouter(tags=["jobs"])

JobId = Annotated[str, Path(pattern=r"^[\w-]+$")]


@router.post("/structures/{id}/jobs", status_code=202)
@Access("admin")
def start_job(
    request: Request, response: Response, database: Db, structure_id: StructureId, body: JobRequest
) -> Job:
    """Train, retrain or place sensors. While the same job is still queued, that one is returned."""
    with structures.writing(database, structure_id) as site:
        method, options = body.checked(site.structure)
        chosen = options and options.model_dump(mode="json")
        job = jobs.queue(site.connection, site.id, body.task, method, chosen)
    wake(request.app.state.broker, RUN_JOB, job.id)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return Job.of(job)


@router.get("/structures/{id}/jobs")
@Access("viewer")
def list_structure_jobs(
    database: Db,
    structure_id: StructureId,
    status: Status | None = None,
    task: Literal["field", "damage", "placement"] | None = None,
    limit: Limit = 100,
) -> list[Job]:
    """Newest first."""
    with structures.reading(database, structure_id) as site:
        rows = jobs.recent(site.connection, limit, structure=structure_id, status=status, task=task)
    return [Job.of(row) for row in rows]


@router.get("/jobs")
@Access("viewer", reach="filtered")
def list_jobs(
    database: Db, key: Caller, status: Status | None = None, limit: Limit = 100
) -> list[Job]:
    """Of all the key's structures, newest first."""
    with database.read() as connection:
        return [*map(Job.of, jobs.recent(connection, limit, key.structures, status=status))]


@router.get("/jobs/{job_id}")
@Access("viewer", reach="filtered")
def read_job(database: Db, key: Caller, job_id: JobId) -> Job:
    with database.read() as connection:
        return Job.of(jobs.get(connection, job_id, key.structures))


@router.post("/jobs/{job_id}/cancel")
@router.delete("/jobs/{job_id}")
@Access("admin", reach="filtered")
def cancel_job(database: Db, key: Caller, job_id: JobId) -> Job:
    """The job stays on record as `cancelled`."""
    with database.write() as connection:
        jobs.get(connection, job_id, key.structures)
        return Job.of(jobs.cancel(connection, job_id))
