"""A small client of the HTTP API, for the command line, the demo and the benchmarks."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx

JSON = "application/json"


def given(**values: Any) -> dict[str, Any]:
    """Leave out the options that were not given."""
    return {name: value for name, value in values.items() if value}


class ServiceError(Exception):
    """The service refused, failed or could not be reached."""


class Client:
    def __init__(self, url: str, key: str) -> None:
        self.url = url.rstrip("/")
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(base_url=f"{self.url}/v1", headers=headers, timeout=300)

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, path, **request) as response:
                if response.headers.get("content-type") == "application/problem+json":
                    raise ServiceError(json.loads(response.read())["detail"])
                if not response.is_success:
                    raise ServiceError(f"{response.url} answered {response.status_code}")
                yield response
        except httpx.TransportError as error:
            raise ServiceError(f"cannot reach {self.url}: {error}") from None

    def call(self, method: str, path: str, **request: Any) -> Any:
        with self.stream(method, path, **request) as response:
            return json.loads(response.read() or "null")

    def pages(self, path: str, **params: str | int) -> Iterator[Any]:
        """Yield every entry of a list that is continued by `Link` headers."""
        address: str | None = str(httpx.URL(path, params=params))
        while address:
            with self.stream("GET", address) as response:
                yield from json.loads(response.read())
                query = httpx.URL(response.links.get("next", {}).get("url", "")).query
                address = f"{path}?{query.decode()}" if query else None

    def send(
        self, method: str, path: str, body: bytes, media_type: str = JSON, **request: Any
    ) -> Any:
        headers = {"Content-Type": media_type}
        return self.call(method, path, content=body, headers=headers, **request)

    def wait(self, job_id: str, on_progress: Callable[[Any], object] = bool) -> Any:
        """Return the job once it has succeeded."""
        while (job := self.call("GET", f"/jobs/{job_id}"))["status"] in ("queued", "running"):
            on_progress(job)
            time.sleep(0.1)
        if job["status"] != "succeeded":
            raise ServiceError(job["error"] or f"the job was {job['status']}")
        return job

    def train(
        self,
        structure_id: str,
        task: str = "field",
        on_progress: Callable[[Any], object] = bool,
        **how: object,
    ) -> Any:
        """`how` is the job's method and options."""
        body = {"task": task} | given(**how)
        job = self.call("POST", f"/structures/{structure_id}/jobs", json=body)
        return self.wait(job["id"], on_progress)
