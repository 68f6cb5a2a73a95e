"""Text, a bounded piece at a time."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import IO

# Characters read at once, and so the limit for a line and for a row of JSON. By judgement:
# the overhead of each piece, against the memory that it takes once parsed.
PIECE = 2**20
TOO_LONG = "\0"
"""Stands for a line beyond that limit."""


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows", _as_windows)


def decoded(file: IO[bytes]) -> io.TextIOWrapper:
    """Bytes that are not Unicode are Windows-1252, each by itself, so that one spoils no other."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return _Borrowing(file, encoding, "windows")


class _Borrowing(io.TextIOWrapper):
    def close(self) -> None:
        """The file belongs to whoever opened it."""


def lines(file: IO[bytes]) -> Iterator[tuple[int, list[str]]]:
    """Yield runs of lines, each with the number of its first. A proper file ends in ""."""
    text, number, rest = decoded(file), 1, ""
    while piece := text.read(PIECE):
        *whole, rest = (rest + piece.replace("\ufeff", "")).split("\n")
        if len(rest) > PIECE:
            while (skipped := text.readline(PIECE)) and not skipped.endswith("\n"):
                pass
            whole, rest = [*whole, TOO_LONG], ""
        if len(piece) < PIECE:
            whole, rest = [*whole, rest], ""
        yield number, whole
        number += len(whole)
    if rest:
        yield number, [rest]
