"""What a request must pass before it reaches its route: key, scope, rate and size."""

import logging
import time
from functools import partial

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import insert
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import problems
from app.access import documents
from app.access.bodies import Body
from app.access.keys import Key, Keyring, digest
from app.access.policy import Access, Policy
from app.access.tenure import KeyLostError, Tenure
from app.database import Database
from app.problems import Problem, Unauthorized, Unavailable, document
from app.tables import audit
from models import times

BURST_SECONDS = 2  # By judgement: lets a client send in bunches, but not flood for long.


class Gate:
    def __init__(
        self, app: ASGIApp, policy: Policy, keyring: Keyring, database: Database, rate: float
    ) -> None:
        self._policy = policy
        self._app, self._keyring, self._database, self._rate = app, keyring, database, rate
        self._booked: dict[str, float] = {}

    async def _key(self, hashed: str | None) -> Key:
        try:
            key = hashed and (
                self._keyring.remembered(hashed)
                or await run_in_threadpool(self._keyring.look_up, hashed)
            )
        except problems.UNAVAILABLE as error:
            raise Unavailable(error) from error
        if not key:
            raise Unauthorized("send a valid key in the header Authorization: Bearer KEY")
        return key

    def _is_too_fast(self, key: Key) -> bool:
        """Each request books 1/rate seconds, and a key may book only a little ahead."""
        now = time.monotonic()
        booked = max(self._booked.get(key.id, now), now)
        if booked - now >= BURST_SECONDS:
            return True
        self._booked[key.id] = booked + 1 / self._rate
        return False

    def _refusal(
        self, request: Request, key: Key, access: Access, named: str | None
    ) -> Response | None:
        method, path, limit = request.method, request.scope["path"], access.body
        if self._is_too_fast(key):
            detail = f"a key may make {self._rate:g} requests a second; send larger batches"
            return document(429, detail, {"Retry-After": "1"})
        bucket = ""
        if access.reach == "bucket":
            named = bucket = request.query_params.get("bucket", "")
        if not access.allows(key, named):
            reach = "" if key.structures is None else f" for {', '.join(key.structures)}"
            detail = f"this is a {key.role} key{reach}, which may not {method} {path} {bucket}"
            return document(403, detail.strip())
        if int(request.headers.get("content-length", 0)) > limit.size:
            return document(413, limit.refusal)
        if request.headers.get("content-encoding", "identity").lower() not in ("gzip", "identity"):
            return document(415, "Content-Encoding must be gzip, or absent")
        return None

    def _record(self, request: Request, key: Key, status: int) -> None:
        target = request.scope["raw_path"] + b"?" + request.scope["query_string"]
        path = target.decode("ascii", "replace").rstrip("?")[:2000]
        action = {"method": request.method, "path": path, "status": status}
        entry = {"time": times.now(), "key": key.id, "key_name": key.name} | action
        logging.getLogger("spansense.audit").info("admin action", extra=entry)
        try:
            with self._database.write() as connection:
                connection.execute(insert(audit), entry)
        except SQLAlchemyError:
            logging.getLogger(__name__).error("the audit log could not be written", extra=entry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, is_reading = Request(scope), scope["method"] in ("GET", "HEAD")
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        access, named = self._policy.of(request.method, path)
        if access.role == "anyone":
            return await self._app(scope, receive, send)
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        hashed = digest(secret) if scheme.lower() in ("bearer", "token") else None
        try:
            scope["key"] = key = await self._key(hashed)
        except Problem as problem:
            return await problems.answer(problem)(scope, receive, send)

        async def audited(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] != 429:
                await run_in_threadpool(self._record, request, key, message["status"])
            await send(message)

        limit, reply = access.body, audited if access.role == "admin" and not is_reading else send
        if refusal := self._refusal(request, key, access, named):
            return await refusal(scope, receive, reply)
        gzipped = request.headers.get("content-encoding", "").lower() == "gzip"
        body = Body(receive, limit, gzipped=gzipped)
        is_question = is_reading or access.role == "viewer"
        tenure = Tenure(partial(self._key, hashed), scope, body, reply, is_question=is_question)
        try:
            await documents.answer(self._app, limit, scope, tenure.receive, tenure.send)
        except Problem as problem:
            await tenure.end(problem)
        except KeyLostError as lost:
            await tenure.end(lost.problem)
        except ClientDisconnect:
            pass
