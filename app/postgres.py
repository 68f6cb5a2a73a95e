"""Connections to PostgreSQL that give up on a frozen server, but not on a long statement.

No deadline fits both a look-up and a restore. So a statement may take any time, for as long as the
server still answers new connections.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Lock, Thread
from typing import Any

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout

# Seconds without an answer, after which the server is asked whether it is there; and the seconds
# of libpq's options. By judgement: a prompt 503, against giving up on a server that is only busy.
PATIENCE = 2
_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 2}
"""The keepalives end a connection whose host has vanished while another took its address."""
_SILENT = "the server does not answer"


class _Connection(psycopg.Connection[Any]):
    server_answers: Callable[[], bool]

    def wait[T](self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched[T](self, exchange: PQGen[T]) -> PQGen[T]:
        """psycopg resumes an exchange ten times a second, even if the socket is not ready."""
        deadline = time.monotonic() + PATIENCE
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                if not ready and time.monotonic() > deadline:
                    # Only the pool's ping is outside a transaction, and a ping is never long.
                    if self.autocommit or not self.server_answers():
                        self.close()
                        raise psycopg.OperationalError(_SILENT)
                    deadline = time.monotonic() + PATIENCE
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result


class Server:
    """While it is silent one thread waits for it, and all others fail at once."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options: dict[str, Any] = {**_DEFAULTS, **options}
        self._silence, self._asking, self._asked = Lock(), Lock(), 0.0

    def connect(self) -> psycopg.Connection[Any]:
        if self._silence.locked():
            raise psycopg.OperationalError(_SILENT)
        try:
            connection = _Connection.connect(**self._options)
        except ConnectionTimeout:
            if self._silence.acquire(blocking=False):
                Thread(target=self._await_return, daemon=True).start()
            raise
        connection.server_answers = self._answers
        return connection

    def _answers(self) -> bool:
        """A refusal, as of too many clients, is an answer too."""
        with self._asking:
            if time.monotonic() > self._asked + PATIENCE:
                with suppress(psycopg.Error):
                    self.connect().close()
                self._asked = time.monotonic()
        return not self._silence.locked()

    def _await_return(self) -> None:
        try:
            with suppress(psycopg.Error):
                while True:
                    with suppress(ConnectionTimeout):
                        return psycopg.connect(**self._options).close()
        finally:
            self._silence.release()
