"""What the benchmarks share: a service to call, and a table of figures beside their targets."""

import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from app.cli.local import local_service
from tests.conftest import Bridge
from tests.references import slab


@contextmanager
def service(*options, **settings):
    """With its worker already started, so that no job's time includes that."""
    with TemporaryDirectory() as folder, local_service(Path(folder), *options, **settings) as api:
        if "--no-worker" not in options:
            Bridge(api, slab()).train()
        yield api


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(actions, repeats):
    """Median seconds of each action, taking turns so that all meet the same conditions."""
    return np.median([[timed(action) for action in actions] for _ in range(repeats)], axis=0)


def report(name, value, at_most=None, at_least=None):
    verdict = ""
    if at_most is not None:
        verdict = f"≤ {at_most:g}" + ("" if value <= at_most else "  MISSED")
    if at_least is not None:
        verdict = f"≥ {at_least:g}" + ("" if value >= at_least else "  MISSED")
    print(f"{name:<72}{value:>10.3g}  {verdict}", flush=True)


def peak_memory(api):
    """Of the service's worker so far, MB."""
    [worker] = psutil.Process(api.process.pid).children()
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1e3
