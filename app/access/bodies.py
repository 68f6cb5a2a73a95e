"""Request bodies: unpacked if gzipped, and refused past a limit either way."""

import zlib

from starlette.types import Message, Receive

from app.problems import Invalid, TooLarge

MAX_BODY = 64 * 2**20
_CHUNK = 2**20


def too_large(limit: int) -> str:
    return f"the body is larger than {limit // 2**20} MiB; send it in parts"


class Body:
    def __init__(self, receive: Receive, limit: int, *, gzipped: bool) -> None:
        self._receive, self._limit, self._gzipped = receive, limit, gzipped
        self._unpacker, self._packed = zlib.decompressobj(31), b""
        self._more, self._sent, self._size = True, 0, 0

    def _unpacked(self) -> bytes:
        """A bounded piece, however well it was compressed. A body may be several gzip members."""
        if self._unpacker.eof and self._packed:
            self._unpacker = zlib.decompressobj(31)
        try:
            piece = self._unpacker.decompress(self._packed, _CHUNK)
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
        piece = self._unpacked() if self._gzipped else piece
        self._size += len(piece)
        if max(self._sent, self._size) > self._limit:
            raise TooLarge(too_large(self._limit))
        return {"type": "http.request", "body": piece, "more_body": self._more or self._unfinished}
