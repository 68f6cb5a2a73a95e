"""The Celery application that the API and the workers share."""

import logging
from threading import Thread

from celery import Celery
from kombu.transport.sqlalchemy import Transport

from app.settings import Settings

RUN_JOB = "spansense.run_job"
SIMULATE = "spansense.simulate"
EMBEDDED_BROKER = "broker.db"
_REDIS = {"socket_timeout": 5, "socket_connect_timeout": 5}
"""Seconds. Without them, a frozen Redis is waited for without end."""


def celery_app(settings: Settings) -> Celery:
    # As a transport option this would be passed on to SQLAlchemy, which refuses it.
    Transport.polling_interval = 0.1
    url = settings.broker_url or f"sqla+sqlite:///{settings.embedded(EMBEDDED_BROKER).database}"
    app = Celery("spansense", broker=url, set_as_current=False)
    app.conf.update(
        task_default_queue="spansense",
        worker_redirect_stdouts=False,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_transport_options=_REDIS if url.startswith(("redis", "sentinel")) else {},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    return app


def wake(app: Celery, task: str, job_id: str, *arguments: object, workers: int = 1) -> None:
    """Tell workers about a job, without waiting. If the broker is down, only time is lost."""

    def send() -> None:
        try:
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                for _ in range(workers):
                    app.send_task(task, (job_id, *arguments), connection=connection)
        except Exception as error:
            logging.getLogger(__name__).warning("job %s waits for the broker: %s", job_id, error)

    Thread(target=send, daemon=True).start()
