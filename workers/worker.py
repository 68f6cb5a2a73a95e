"""The Celery worker: runs one job at a time, and looks for forgotten ones while idle."""

import sqlite3
from contextlib import closing
from threading import Event, Lock, Thread

from celery.signals import setup_logging, worker_ready, worker_shutting_down
from threadpoolctl import threadpool_limits

from app.database import Database
from app.operations.housekeeping import keep_house
from app.operations.logs import log_as_json
from app.repeating import repeat
from app.settings import Settings
from app.storage import leases
from app.storage.broker import EMBEDDED_BROKER, RUN_JOB, SIMULATE, celery_app, wake
from models.training.device import share_gpus
from workers import damage, field, placement, simulations
from workers.attempt import Attempt, Trainer

TRAINERS: dict[str, Trainer] = {
    "field": field.train,
    "damage": damage.train,
    "placement": placement.propose,
}
SWEEP_SECONDS = 2


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._database = settings, Database(settings.database)
        self._celery = celery_app(settings)
        self._stopping, self._busy = Event(), Lock()

    def run_job(self, job_id: str) -> None:
        """Do nothing if the job is taken or over, so a message may arrive again."""
        lease = self._settings.lease_seconds
        with self._busy:
            with self._database.write() as connection:
                job = leases.claim(connection, job_id, lease)
            if job is not None:
                Attempt(self._database, self._celery, job, lease, self._stopping).run(
                    TRAINERS[job.task]
                )

    def simulate(self, job_id: str, attempt: int) -> None:
        with self._busy:
            simulations.help_with(self._database, job_id, attempt)

    def _sweep(self) -> None:
        """Wake jobs whose message was lost or whose worker died."""
        if self._busy.locked():
            return
        with self._database.read() as connection:
            waiting = leases.waiting(connection, limit=1)
        for job_id in waiting:
            wake(self._celery, RUN_JOB, job_id)
        if self._settings.broker_url is None:
            # The embedded broker keeps every message that it has delivered.
            with closing(sqlite3.connect(self._settings.data / EMBEDDED_BROKER)) as broker, broker:
                broker.execute("DELETE FROM kombu_message WHERE NOT visible")

    def start(self, *, with_scheduler: bool) -> None:
        share_gpus()
        threadpool_limits(1, "blas")  # TensorFlow has the cores; a second pool would fight it.
        self._celery.task(name=RUN_JOB, typing=False)(self.run_job)
        self._celery.task(name=SIMULATE, typing=False)(self.simulate)
        duty = "looking for waiting jobs", self._sweep, SWEEP_SECONDS, self._stopping
        sweeper = Thread(target=repeat, args=duty, daemon=True)
        worker_ready.connect(lambda **_: sweeper.start(), weak=False)
        setup_logging.connect(lambda **_: log_as_json(self._settings.log_level), weak=False)
        if with_scheduler:
            Thread(
                target=keep_house, args=(self._database, self._celery, self._stopping), daemon=True
            ).start()
        worker_shutting_down.connect(lambda **_: self._stopping.set(), weak=False)
        # Solo, because TensorFlow hangs in a forked child.
        alone = ["--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"]
        self._celery.worker_main(["--quiet", "worker", *alone])
