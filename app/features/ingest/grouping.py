"""Group commit: small writes that arrive together share one thread and one transaction.

Each is still acknowledged only once it is on disk.
"""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection

from app.database import Database, Transactions
from app.problems import UNAVAILABLE, Problem
from app.storage import arrivals, structures
from app.storage.readings import blocks

SMALL = 16_384  # Bytes. By judgement: a larger body gains little, and holds up the others.
_Write = tuple[str, Callable[[Transactions], Any], asyncio.Future[Any]]


class TooLongError(Exception):
    """A small write turns out to need several transactions, and so is made again by itself."""


class _Shared:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def read(self) -> nullcontext[Connection]:
        return nullcontext(self._connection)

    write = read


class GroupCommit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[_Write] = []
        self._draining: asyncio.Task[None] | None = None

    async def run[T](self, structure_id: str, size: int, work: Callable[[Transactions], T]) -> T:
        if size <= SMALL:
            done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
            self._waiting.append((structure_id, work, done))
            if self._draining is None or self._draining.done():
                self._draining = asyncio.create_task(self._drain())
            with suppress(TooLongError):
                return await done
        return await run_in_threadpool(work, self._database)

    def _commit(self, group: list[_Write]) -> list[Any]:
        results, ids = [], {write[0] for write in group}
        with (
            self._database.write() as connection,
            structures.holding(connection, ids),
            arrivals.noted_together(connection),
            blocks.added_together(connection, ids) if len(ids) > 1 else nullcontext(),
        ):
            for _, work, _ in group:
                try:
                    results.append(work(_Shared(connection)))
                except Problem as refusal:
                    results.append(refusal)
        return results

    async def _settle(self, group: list[_Write]) -> None:
        try:
            results = await run_in_threadpool(self._commit, group)
        except Exception as error:
            if len(group) > 1 and not isinstance(error, UNAVAILABLE):
                for write in group:  # One write's failure must not become the others'.
                    await self._settle([write])
                return
            results = [error] * len(group)
        for (_, _, done), result in zip(group, results, strict=True):
            if not done.cancelled():
                (done.set_exception if isinstance(result, Exception) else done.set_result)(result)

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            await self._settle(group)
