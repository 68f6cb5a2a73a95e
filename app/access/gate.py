"""What a request must pass before its body is read: key, scope, rate and size."""

import logging
import time

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import insert
from sqlalchemy.exc import DBAPIError
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import problems, times
from app.access import policy
from app.access.bodies import MAX_BODY, Body, too_large
from app.access.keys import Key, Keyring, digest
from app.database import Database
from app.ingest.files import MAX_FILE
from app.problems import document
from app.tables import audit

PUBLIC = {"/", "/health", "/ready", "/docs", "/openapi.json"}
BURST_SECONDS = 2


class Gate:
    def __init__(self, app: ASGIApp, keyring: Keyring, database: Database, rate: float) -> None:
        self._app, self._keyring, self._database, self._rate = app, keyring, database, rate
        self._booked: dict[str, float] = {}

    async def _key(self, request: Request) -> Key | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            return None
        hashed = digest(secret)
        return self._keyring.remembered(hashed) or await run_in_threadpool(
            self._keyring.look_up, hashed
        )

    def _is_too_fast(self, key: Key) -> bool:
        """Each request books 1/rate seconds, and a key may book only a little ahead."""
        now = time.monotonic()
        booked = max(self._booked.get(key.id, now), now)
        if booked - now >= BURST_SECONDS:
            return True
        self._booked[key.id] = booked + 1 / self._rate
        return False

    def _refusal(self, request: Request, key: Key, limit: int) -> Response | None:
        method, path = request.method, request.scope["path"]
        if self._is_too_fast(key):
            detail = f"a key may make {self._rate:g} requests a second; send larger batches"
            return document(429, detail, {"Retry-After": "1"})
        bucket = request.query_params.get("bucket", "") if path == policy.INFLUX else ""
        if not policy.allows(key, method, path, bucket):
            reach = "" if key.structures is None else f" for {', '.join(key.structures)}"
            return document(
                403,
                f"this is a {key.role} key{reach}, which may not {method} {path} {bucket}".strip(),
            )
        if int(request.headers.get("content-length", 0)) > limit:
            return document(413, too_large(limit))
        if request.headers.get("content-encoding", "identity").lower() not in ("gzip", "identity"):
            return document(415, "Content-Encoding must be gzip, or absent")
        return None

    def _record(self, request: Request, key: Key, status: int) -> None:
        target = request.scope["raw_path"] + b"?" + request.scope["query_string"]
        action = {
            "method": request.method,
            "path": target.decode("ascii", "replace").rstrip("?")[:2000],
            "status": status,
        }
        entry = {"time": times.now(), "key": key.id, "key_name": key.name} | action
        logging.getLogger("spansense.audit").info("admin action", extra=entry)
        try:
            with self._database.write() as connection:
                connection.execute(insert(audit), entry)
        except DBAPIError:
            logging.getLogger(__name__).error("the audit log could not be written", extra=entry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PUBLIC or scope["path"].startswith("/page/"):
            return await self._app(scope, receive, send)
        request = Request(scope)
        try:
            scope["key"] = key = await self._key(request)
        except problems.UNAVAILABLE as error:
            return await problems.unavailable(error)(scope, receive, send)
        if key is None:
            detail = "send a valid key in the header Authorization: Bearer KEY"
            return await document(401, detail, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

        async def audited(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] != 429:
                await run_in_threadpool(self._record, request, key, message["status"])
            await send(message)

        limit = MAX_FILE if policy.is_file_upload(scope["path"]) else MAX_BODY
        body = Body(
            receive, limit, gzipped=request.headers.get("content-encoding", "").lower() == "gzip"
        )
        answer = self._refusal(request, key, limit) or self._app
        return await answer(
            scope, body, audited if policy.is_admin_action(request.method, scope["path"]) else send
        )
