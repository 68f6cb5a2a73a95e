"""A recording's samples, parsed a piece at a time. As Python objects they would fill the memory."""

import re

import numpy as np

from app import parsing
from app.problems import Invalid, TooLarge
from models.arrays import Array

MAX_SAMPLES = 8_000_000  # By judgement: 64 MB of floats, about as much as the largest body.
_MAX_OUTLINE = _PIECE = 2**20  # Bytes parsed at once. By judgement: overhead against memory.
_KEY = re.compile(rb'("[^"\\]*+(?:\\.[^"\\]*+)*+")(\s*:\s*\[)?')


def _numbers(content: bytes, start: int, end: int, room: int) -> Array | None:
    """Parse the inside of a list; or give None, for the schema to say what is wrong with it."""
    if end - start > room and content.count(b",", start, end) >= room:
        raise TooLarge(f"a recording can have {MAX_SAMPLES:,} samples in all; send shorter ones")
    parts = [np.empty(0)]
    while start < end:
        cut = content.find(b",", start + _PIECE, end)
        piece, start = content[start : end if cut < 0 else cut], end if cut < 0 else cut + 1
        if any(sign in piece for sign in b"[{rs"):  # Of a list, an object, true or false.
            return None
        try:
            parts.append(np.array(parsing.loads(b"[%b]" % piece), float))
        except ValueError, OverflowError:
            return None
    return np.concatenate(parts)


def cut_out(content: bytes) -> tuple[bytes, dict[str, Array]]:
    """Give the JSON with its lists of numbers emptied, and those by their keys."""
    outline, arrays, place, room = bytearray(), dict[str, Array](), 0, MAX_SAMPLES
    while len(outline) <= _MAX_OUTLINE and (key := _KEY.search(content, place, place + _PIECE)):
        outline += content[place : key.end()]
        place = key.end()
        end = content.find(b"]", place) if key[2] else -1
        if end >= 0 and (numbers := _numbers(content, place, end, room)) is not None:
            try:
                name = parsing.loads(key[1])
            except ValueError:
                break
            if name in arrays:
                raise Invalid(f"channels: {name!r} is given twice")
            arrays[name], place, room = numbers, end, room - len(numbers)
        elif key[2] and len(content) - place > _MAX_OUTLINE:
            raise Invalid(f"channels: {key[1][:100].decode(errors='replace')} is not all numbers")
    if len(outline) + len(content) - place > _MAX_OUTLINE:
        raise TooLarge("apart from its samples, a recording can have 1 MiB at most")
    return bytes(outline) + content[place:], arrays
