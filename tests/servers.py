"""Throwaway PostgreSQL and Redis servers on the loopback address."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from app.access.policy import Policy
from app.cli.local import free_port
from app.main import create_app
from app.settings import Settings


def eventually(probe, seconds=60):
    """The probe's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {probe}"
        time.sleep(0.05)
    return result


@contextmanager
def frozen(*processes):
    with ExitStack() as stack:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                stack.callback(process.resume)
        yield


def child(service, module):
    """Its process `workers`, or `workers.evaluator`."""
    children = psutil.Process(service.process.pid).children
    return eventually(lambda: [each for each in children() if module in each.cmdline()])[0]


def postgres_programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in found if path), None)


class Server:
    """A process that can be killed outright, with its children, and started again."""

    def __init__(self, url, command, is_up, **options):
        self.url, self._command, self._is_up, self._options = url, command, is_up, options

    def _answers(self):
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self._options
            )
        return subprocess.run(self._is_up, capture_output=True).returncode == 0

    def __enter__(self):
        self._process = None
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self._process.pid)
            parent.suspend()
            for process in [*parent.children(), parent]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.wait()

    @contextmanager
    def frozen(self):
        """It keeps its connections, and the system accepts new ones for it, but nothing answers."""
        parent = psutil.Process(self._process.pid)
        parent.suspend()
        try:
            with frozen(*parent.children()):
                yield
        finally:
            parent.resume()

    def crash_and_restart(self):
        self.__exit__()
        self.__enter__()


@contextmanager
def postgres(parent=None, password=None):
    """Its `url` is that of the maintenance database, and leaves out the password."""
    programs, port = postgres_programs(), str(free_port())
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with TemporaryDirectory(dir=parent) as folder:
        if user:
            shutil.chown(folder, user)
        options = ["--no-sync", "--username=test", "--encoding=UTF8", "--locale=C"]
        if password:
            Path(folder, "password").write_text(password)
            options += ["--auth=scram-sha-256", "--pwfile=password"]
        subprocess.run(
            [programs / "initdb", "data", *options],
            user=user,
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder]
        is_up = [programs / "pg_isready", "-h", "127.0.0.1", "-p", port]
        with Server(
            f"postgresql://test@127.0.0.1:{port}/postgres", command, is_up, user=user, cwd=folder
        ) as server:
            server.folder = Path(folder)
            yield server


def redis(port=None):
    port = str(port or free_port())
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    return Server(f"redis://127.0.0.1:{port}", command, ["redis-cli", "-p", port, "ping"])


@cache
def _policy():
    with tempfile.TemporaryDirectory() as folder:
        return Policy(create_app(Settings(data=Path(folder), admin_key="k" * 32)))


def limit_of(method, path):
    return _policy().of(method, path)[0].body
