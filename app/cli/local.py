"""A private service in a folder, for the demo, the tests and the benchmarks."""

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from app.cli.client import Client, ServiceError
from app.cli.serving import PYTHON


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class LocalService(Client):
    def __init__(self, folder: Path, options: tuple[str, ...], settings: dict[str, str]) -> None:
        port, self.key, self.log = free_port(), secrets.token_urlsafe(24), folder / "service.log"
        super().__init__(f"http://127.0.0.1:{port}", self.key)
        # The caller's own settings may point at a real database.
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SPANSENSE_")}
        own = {"admin_key": self.key, "data": str(folder)} | settings
        self.environment |= {f"SPANSENSE_{name.upper()}": value for name, value in own.items()}
        self._command = [*PYTHON, "app.command", "serve", f"--port={port}", *options]
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self.environment, stdout=log, stderr=log
            )

    def wait_until_healthy(self) -> None:
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                self.http.get(f"{self.url}/health")
                return
            time.sleep(0.05)
        raise ServiceError("the service did not start")


@contextmanager
def local_service(folder: Path, *options: str, **settings: str) -> Iterator[LocalService]:
    service = LocalService(folder, options, settings)
    try:
        service.wait_until_healthy()
        yield service
    except ServiceError as error:
        if service.process.poll() is None:
            raise
        raise ServiceError(f"the service stopped:\n{service.log.read_text()}") from error
    finally:
        service.http.close()
        service.process.terminate()
        service.process.wait()
