"""JSON bodies that are parsed whole: bounded first, and worked on away from the event loop.

Parsing and validating hold the interpreter's lock in any thread, and each fault that they find
takes a kilobyte. So what bounds the wait and the memory is the number of items, not of bytes.
"""

import asyncio
import json
from contextlib import suppress
from itertools import chain
from typing import Any

from fastapi.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.access.bodies import BodyLimit
from app.problems import Invalid, TooLarge

MAX_MEMBERS, MAX_DEPTH = 2000, 32  # By judgement: beyond any real body, yet cheap to refuse.
MAX_NAME = 100  # By judgement: a name is repeated in each fault that lies under it.
# By judgement: so little does not hold up the loop, and a thread would only add to its time.
_QUICK_BYTES, _QUICK_ITEMS = 2**16, 4000


def _members(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(pairs) > MAX_MEMBERS:
        raise Invalid(f"an object has {len(pairs):,} members; the limit is {MAX_MEMBERS:,}")
    members = dict(pairs)
    for name, value in pairs:
        if len(name) > MAX_NAME:
            raise Invalid(f"the name {name[:50]!r}… is longer than {MAX_NAME} characters")
        if members[name] is not value and members[name] != value:
            raise Invalid(f"{name}: it is given twice in one object, with different values")
    return members


def _is_shallow(document: object, containers: int) -> bool:
    """It has so many lists and objects at most, so the last level's items need not be looked at."""
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        # A level of lists alone, such as points, needs no loop in Python.
        if is_mixed := {*map(type, level)} != {list}:
            level = [each for each in level if type(each) in (list, dict)]
        containers -= len(level)
        if not (level and containers):
            return True
        held = (each.values() if type(each) is dict else each for each in level)
        level = [*chain.from_iterable(held if is_mixed else level)]
    return {*map(type, level)}.isdisjoint((list, dict))


def _screen(body: bytes) -> None:
    try:
        with suppress(RecursionError):
            document = json.loads(body, object_pairs_hook=_members, parse_float=str)
            if _is_shallow(document, body.count(b"[") + body.count(b"{")):
                return
    except ValueError:
        return  # The route says where the fault is.
    raise Invalid(f"the body is nested too deeply; the limit is {MAX_DEPTH} levels")


async def answer(
    app: ASGIApp, limit: BodyLimit, scope: Scope, receive: Receive, send: Send
) -> None:
    """FastAPI parses and validates on its loop, so a long body gets a loop of its own.

    Its answer is held back until it is complete. The routes that stream take only short bodies.
    """
    if (most := limit.items) is None:
        await app(scope, receive, send)
        return
    body = b"".join([piece async for piece in Request(scope, receive).stream()])
    # Each name and each value but the outermost follows one of these marks.
    items = len(body) - len(body.translate(None, b",:[{"))
    if items > most:
        raise TooLarge(f"the body has over {most:,} names and values, which is this route's limit")
    unread: list[Message] = [{"type": "http.request", "body": body}]
    messages: list[Message] = []

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    async def keep(message: Message) -> None:
        messages.append(message)

    async def handle(deliver: Send) -> None:
        if body:
            _screen(body)
        await app(scope, replay, deliver)

    if len(body) <= _QUICK_BYTES and items <= _QUICK_ITEMS and not limit.is_slow:
        await handle(send)
    else:
        await run_in_threadpool(lambda: asyncio.run(handle(keep)))
    for message in messages:
        await send(message)
