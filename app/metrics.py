"""Prometheus metrics of this process, and a log line for each request that fails."""

import logging
import time

from prometheus_client import Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

VALUES = Counter("spansense_values_stored", "Readings stored.")
JOBS = Gauge("spansense_jobs", "Jobs in the database, by status.", ["status"])
EVALUATORS = Gauge("spansense_evaluators", "Alarm evaluators that are running.")
UNCHECKED = Gauge("spansense_unchecked_seconds", "The longest that data have waited for one.")
REQUESTS = Histogram(
    "spansense_request_seconds", "Time to the answer's first byte.", ["route", "status"]
)


class Measured:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def measured(message: Message) -> None:
            if message["type"] == "http.response.start":
                # By the handler's name, so that users' ids and typing errors add no series.
                route = getattr(scope.get("endpoint"), "__name__", "none")
                status = message["status"]
                REQUESTS.labels(route, status).observe(time.perf_counter() - started)
                if status >= 400:
                    key = getattr(scope.get("key"), "id", None)
                    about = {
                        "method": scope["method"],
                        "path": scope["path"],
                        "status": status,
                        "key": key,
                    }
                    logging.getLogger("spansense.requests").warning("request refused", extra=about)
            await send(message)

        await self._app(scope, receive, measured)
