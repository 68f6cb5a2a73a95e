"""What the benchmarks share: a service to call, and a table of figures beside their targets."""

import os
import sys
import time
import tomllib
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from app.cli.local import local_service
from tests.conftest import Bridge
from tests.references import slab
from tests.servers import child, postgres, redis


@contextmanager
def service(*options, **settings):
    """With its worker already started, so that no job's time includes that."""
    with TemporaryDirectory() as folder, local_service(Path(folder), *options, **settings) as api:
        if "--no-worker" not in options:
            Bridge(api, slab()).train()
        yield api


@contextmanager
def installation(*options, parent=None, **settings):
    """For the database named on the command line: the service, and its servers by name."""
    with ExitStack() as stack:
        servers = {}
        if "--postgresql" in sys.argv:
            servers = {
                "PostgreSQL": stack.enter_context(postgres(parent)),
                "Redis": stack.enter_context(redis()),
            }
            settings |= {
                "database_url": servers["PostgreSQL"].url,
                "broker_url": servers["Redis"].url,
            }
        if parent:
            settings["data"] = str(parent / "data")
        yield stack.enter_context(service(*options, **settings)), servers


@contextmanager
def from_checkout(folder):
    """Services that start meanwhile run another checkout, by the command that it declares."""
    project = tomllib.loads((Path(folder) / "pyproject.toml").read_text())["project"]
    module, name = project["scripts"]["spansense"].split(":")
    start = f"import sys; del sys.argv[1]; from {module} import {name}; {name}()"
    with (
        patch.dict(os.environ, PYTHONPATH=str(folder)),
        patch("app.cli.local.PYTHON", [sys.executable, "-P", "-c", start]),
    ):
        yield


def chosen(*defaults):
    """The studies named on the command line, or these."""
    return [name for name in sys.argv[1:] if not name.startswith("--")] or defaults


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


def peak_memory(api, *, worker=True):
    """Of the service's worker so far, or of its API, MB."""
    process = child(api, "workers") if worker else api.process
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1e3
