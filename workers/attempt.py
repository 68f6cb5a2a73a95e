"""One worker's hold on one job, from its claim to its end."""

import logging
from collections.abc import Callable
from threading import Event, Thread

from celery import Celery
from sqlalchemy.exc import OperationalError

from app.database import Database
from app.problems import NotFound
from app.storage import leases, structures, versions
from app.storage.versions import Trained
from app.tables import Record
from models.errors import ModelError
from models.reports import PlacementReport
from models.structure import Structure
from models.training.device import device_name

log = logging.getLogger(__name__)

Trainer = Callable[["Attempt", Structure], Trained | PlacementReport]
"""Gives a model to publish, or the result of a job that makes none."""


class StoppedError(Exception):
    """The job was cancelled or taken over, or the worker is shutting down."""


class Attempt:
    def __init__(
        self, database: Database, broker: Celery, job: Record, lease: float, stopping: Event
    ) -> None:
        self.database, self.broker, self.job = database, broker, job
        self.helped = 0
        """Parts of the job that other workers did."""
        self._lease, self._stopping = lease, stopping
        self._state: dict[str, object] = {}
        self._ended = Event()

    def progress(self, done: float, stage: str) -> None:
        """Trainers call this often: it is also where they are stopped."""
        self._state = {"progress": round(done, 3), "stage": stage}
        if self._ended.is_set() or self._stopping.is_set():
            raise StoppedError

    def _beat(self) -> None:
        while not self._ended.wait(min(0.25, self._lease / 4)):
            try:
                with self.database.write() as connection:
                    if not leases.renew(connection, self.job, self._lease, **self._state):
                        self._ended.set()
            except OperationalError as error:
                log.warning("job %s: could not renew its lease: %s", self.job.id, error.orig)

    def _train_and_publish(self, train: Trainer) -> None:
        job = self.job
        with self.database.read() as connection:
            structure = structures.get(connection, job.structure)
        trained = train(self, structure)
        if isinstance(trained, dict):
            with self.database.write() as connection:
                leases.finish(connection, job, status="succeeded", progress=1, result=trained)
            return
        trained.report["device"] = device_name()
        with self.database.write() as connection:
            current = structures.get(connection, job.structure, lock=True)
            if current.fingerprint(job.task) != structure.fingerprint(job.task):
                raise ModelError("the structure was changed during the training; train again")
            if leases.renew(connection, job, self._lease):
                number, objections = versions.publish(connection, job, structure, trained)
                leases.finish(
                    connection,
                    job,
                    status="succeeded",
                    progress=1,
                    model=number,
                    objections=objections,
                )

    def run(self, train: Trainer) -> None:
        """If the database is lost on the way, the lease runs out and the job starts again."""
        Thread(target=self._beat, daemon=True).start()
        try:
            self._train_and_publish(train)
        except StoppedError, NotFound:
            with self.database.write() as connection:
                leases.change(connection, self.job, status="queued", progress=0, stage=None)
        except OperationalError:
            raise
        except Exception as error:
            expected = isinstance(error, ModelError)
            log.log(logging.ERROR, "job %s failed: %s", self.job.id, error, exc_info=not expected)
            reason = str(error) if expected else f"internal error: {error!r}"
            with self.database.write() as connection:
                leases.finish(connection, self.job, status="failed", error=reason)
        finally:
            self._ended.set()
