"""Run the API, and an alarm evaluator and a worker beside it."""

import gc
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Event, Thread
from typing import Annotated

import typer

from app.cli.maintenance import DATA, Data

PYTHON = [sys.executable, "-P", "-m"]
"""With `-P`, an `app` or `models` folder in the current directory cannot shadow ours."""
COMMANDS = {"worker": [*PYTHON, "workers"], "evaluator": [*PYTHON, "workers.evaluator"]}
GRACE_SECONDS = 4  # By judgement: time for a child to tidy up, against a prompt stop.
MAX_FAILED_STARTS = 3  # By judgement: outlasts a passing fault, and soon reports a lasting one.


def _supervise(name: str, stop: Event, gave_up: Event) -> None:
    failures = 0
    while not stop.is_set():
        started = time.monotonic()
        # Out of Ctrl-C's reach, but in this session: Linux weighs niceness only within one.
        with subprocess.Popen(
            [*COMMANDS[name], "--supervised"], stdin=subprocess.PIPE, process_group=0
        ) as child:
            while child.poll() is None and not stop.wait(0.2):
                pass
            child.terminate()
            try:
                child.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
        cannot_start = child.returncode > 0 and time.monotonic() - started < 60
        failures = failures + 1 if cannot_start else 0
        if failures == MAX_FAILED_STARTS:
            gave_up.set()
            os.kill(os.getpid(), signal.SIGTERM)
            return
        if not stop.wait(1):
            print(f"The {name} ended with status {child.returncode}; starting another.", flush=True)


@contextmanager
def _supervised(name: str) -> Iterator[None]:
    stop, gave_up = Event(), Event()
    supervisor = Thread(target=_supervise, args=(name, stop, gave_up))
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
        if gave_up.is_set():
            sys.exit(f"The {name} cannot start; its error is above.")


def serve(
    port: int = 8000,
    host: str = "127.0.0.1",
    data: Data = DATA,
    worker: Annotated[bool, typer.Option(help="Run a worker beside the API.")] = True,
    evaluator: Annotated[bool, typer.Option(help="Run an alarm evaluator beside it.")] = True,
) -> None:
    """Start the API, one alarm evaluator and one worker."""
    os.environ["SPANSENSE_DATA"] = str(data)
    # Imported here so that the client commands start quickly.
    import uvicorn

    from app.main import create_app
    from app.operations.logs import log_as_json
    from app.settings import Settings

    # Uvicorn raises the signal again once it has stopped; the others must still be stopped then.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as children:
        if worker:
            children.enter_context(_supervised("worker"))
        settings = Settings()
        log_as_json(settings.log_level)
        app = create_app(settings)
        if evaluator:  # Only now, so that it does not wait for the database to be made.
            children.enter_context(_supervised("evaluator"))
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


def worker(data: Data = DATA) -> None:
    """Start a worker alone. It needs the API's database and broker settings."""
    os.execve(sys.executable, COMMANDS["worker"], os.environ | {"SPANSENSE_DATA": str(data)})


def evaluator(data: Data = DATA) -> None:
    """Start a further alarm evaluator. It needs the API's database setting."""
    os.execve(sys.executable, COMMANDS["evaluator"], os.environ | {"SPANSENSE_DATA": str(data)})
