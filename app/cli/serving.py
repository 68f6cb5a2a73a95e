"""Run the API, and a worker beside it."""

import gc
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Event, Thread

WORKER = [sys.executable, "-P", "-m", "workers"]
"""`-P`, so that an `app` or `models` folder in the current directory cannot shadow ours."""
GRACE_SECONDS = 4
MAX_FAILED_STARTS = 3


def _supervise(stop: Event, gave_up: Event) -> None:
    failures = 0
    while not stop.is_set():
        started = time.monotonic()
        with subprocess.Popen(
            [*WORKER, "--supervised"], stdin=subprocess.PIPE, start_new_session=True
        ) as worker:
            while worker.poll() is None and not stop.wait(0.2):
                pass
            worker.terminate()
            try:
                worker.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()
        cannot_start = worker.returncode > 0 and time.monotonic() - started < 60
        failures = failures + 1 if cannot_start else 0
        if failures == MAX_FAILED_STARTS:
            gave_up.set()
            os.kill(os.getpid(), signal.SIGTERM)
            return
        if not stop.wait(1):
            print(
                f"The worker ended with status {worker.returncode}; starting another.", flush=True
            )


@contextmanager
def _supervised_worker() -> Iterator[None]:
    stop, gave_up = Event(), Event()
    supervisor = Thread(target=_supervise, args=(stop, gave_up))
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
        if gave_up.is_set():
            sys.exit("The worker cannot start; its error is above.")


def serve(host: str, port: int, *, worker: bool) -> None:
    # Imported here so that the client commands start quickly.
    import uvicorn

    from app.main import create_app
    from app.operations.logs import log_as_json
    from app.settings import Settings

    # Uvicorn raises the signal again once it has stopped; the worker must still be stopped then.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _supervised_worker() if worker else nullcontext():
        settings = Settings()
        log_as_json(settings.log_level)
        app = create_app(settings)
        gc.freeze()  # A large body sets off full collections, which need not visit the libraries.
        sys.setswitchinterval(0.001)  # A thread that parses a file lets the others in sooner.
        uvicorn.run(
            app,
            host=host,
            port=port,
            access_log=False,
            log_config=None,
            timeout_graceful_shutdown=5,
        )


def become_worker() -> None:
    os.execv(sys.executable, WORKER)
