"""What every request under `/v1` must pass before its body is read."""

import hmac

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.keys import digest
from app.problems import TooLarge, document

MAX_BODY = 64 * 2**20
_TOO_LARGE = f"the body is larger than {MAX_BODY // 2**20} MiB; send it in parts"
_PUBLIC = {"/health", "/docs", "/openapi.json"}


class Gate:
    def __init__(self, app: ASGIApp, admin_digest: str) -> None:
        self._app, self._admin_digest = app, admin_digest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PUBLIC:
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY:
                raise TooLarge(_TOO_LARGE)
            return message

        scheme, _, key = headers.get("authorization", "").partition(" ")
        answer = self._app
        if scheme.lower() != "bearer" or not hmac.compare_digest(digest(key), self._admin_digest):
            detail = "send a valid key in the header Authorization: Bearer KEY"
            answer = document(401, detail, {"WWW-Authenticate": "Bearer"})
        elif int(headers.get("content-length", 0)) > MAX_BODY:
            answer = document(413, _TOO_LARGE)
        return await answer(scope, limited, send)
