"""Throwaway PostgreSQL and Redis servers on the loopback address."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli.local import free_port


def eventually(probe, seconds=60):
    """The probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {probe}"
        time.sleep(0.05)
    return result


def postgres_programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


@contextmanager
def postgres():
    """Yields the URL of its maintenance database."""
    programs, port = postgres_programs(), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "--no-sync",
            "--auth=trust",
            "--username=test",
            "--encoding=UTF8",
            "--locale=C",
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql://test@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def redis(port=None):
    port = port or free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()
