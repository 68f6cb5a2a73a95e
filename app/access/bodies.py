"""Request bodies: unpacked if gzipped, and refused past their route's limit either way."""

import asyncio
import zlib
from dataclasses import dataclass

from starlette.types import Message, Receive

from app.problems import Invalid, TooLarge

KIB, MIB = 2**10, 2**20
MAX_BODY = 64 * MIB  # By judgement: room for a gateway's backlog, against temporary space.
_PIECE = 64 * KIB  # Unpacked at a time. By judgement: little enough not to hold up the loop.


@dataclass(frozen=True)
class BodyLimit:
    size: int
    """Bytes, with room for indentation."""
    items: int | None
    """JSON that is parsed whole costs by its items. None: the route streams its body."""
    is_slow: bool = False
    """Even a short one can take a second to validate, as a deck's description does."""

    @property
    def refusal(self) -> str:
        size = f"{self.size // MIB} MiB" if self.size >= MIB else f"{self.size // KIB} KiB"
        return f"the body is larger than {size}, which is this route's limit"


# By judgement: room for each route's real bodies, against the memory and the wait that the worst
# ones cost, which benchmarks/worst_bodies.py measures.
SMALL = BodyLimit(64 * KIB, 2000)
LISTS = BodyLimit(2 * MIB, 20_000)  # For a body that names many structures.
DESCRIPTIONS = BodyLimit(4 * MIB, 100_000, is_slow=True)
POINTS = BodyLimit(8 * MIB, 200_000)
DATA = BodyLimit(MAX_BODY, None)


class Body:
    def __init__(self, receive: Receive, limit: BodyLimit, *, gzipped: bool) -> None:
        self._receive, self._limit, self._gzipped = receive, limit, gzipped
        self._unpacker, self._packed = zlib.decompressobj(31), b""
        self._more, self._sent, self._size = True, 0, 0

    def _unpacked(self) -> bytes:
        """Unpack a bounded piece, however well it was compressed. There may be several members."""
        if self._unpacker.eof and self._packed:
            self._unpacker = zlib.decompressobj(31)
        try:
            piece = self._unpacker.decompress(self._packed, _PIECE)
        except zlib.error as error:
            raise Invalid(f"the body is not valid gzip: {error}") from None
        self._packed = (
            self._unpacker.unused_data if self._unpacker.eof else self._unpacker.unconsumed_tail
        )
        if not (piece or self._packed or self._more or self._unpacker.eof):
            raise Invalid("the gzip body is cut short")
        return piece

    @property
    def _unfinished(self) -> bool:
        return self._gzipped and (bool(self._packed) or not self._unpacker.eof)

    async def __call__(self) -> Message:
        piece = b""
        if not self._packed and (self._more or not self._unfinished):
            message = await self._receive()
            if message["type"] != "http.request":
                return message
            piece, self._more = message.get("body", b""), message.get("more_body", False)
            self._packed, self._sent = piece if self._gzipped else b"", self._sent + len(piece)
        if self._gzipped:
            await asyncio.sleep(0)  # One message can unpack to thousands of pieces.
            piece = self._unpacked()
        self._size += len(piece)
        if max(self._sent, self._size) > self._limit.size:
            raise TooLarge(self._limit.refusal)
        return {"type": "http.request", "body": piece, "more_body": self._more or self._unfinished}
