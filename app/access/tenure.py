"""A request that takes long, in either direction, lasts only as long as its key."""

from collections.abc import Awaitable, Callable

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope, Send

from app.problems import Problem, answer

_PIECE = 2**18  # Bytes sent between checks of the key. By judgement: leakage against checks.


class KeyLostError(Exception):
    """It is no `Problem`, which the route's handlers would try to answer a second time."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Tenure:
    """`confirm` raises a `Problem` once the key no longer holds."""

    def __init__(
        self,
        confirm: Callable[[], Awaitable[object]],
        scope: Scope,
        receive: Receive,
        send: Send,
        *,
        is_question: bool,
    ) -> None:
        self._send_start = self._send_if_held if is_question else send
        self._confirm, self._scope, self._receive, self._send = confirm, scope, receive, send
        self._headers: list[tuple[bytes, bytes]] | None = None

    async def receive(self) -> Message:
        message = await self._receive()
        if message.get("body"):
            await self._confirm()
        return message

    async def _send_if_held(self, message: Message) -> None:
        try:
            await self._confirm()
        except Problem as problem:
            raise KeyLostError(problem) from None
        await self._send(message)

    async def send(self, message: Message) -> None:
        """The receipt for a change always goes out, as the change has been made."""
        body, more = message.get("body", b""), message.get("more_body", False)
        if message["type"] == "http.response.start":
            await self._send_start(message)
            self._headers = message["headers"]
        elif more or len(body) > _PIECE:
            for end in range(_PIECE, (len(body) or 1) + _PIECE, _PIECE):
                piece = {"body": body[end - _PIECE : end], "more_body": more or end < len(body)}
                await self._send_if_held({**message, **piece})
        else:
            await self._send(message)

    async def end(self, problem: Problem) -> None:
        """An event stream may end anywhere. Others break off, so as not to pass for complete."""
        if self._headers is None:
            await answer(problem)(self._scope, self._receive, self._send)
        elif Headers(raw=self._headers).get("content-type", "").startswith("text/event-stream"):
            await self._send({"type": "http.response.body"})
