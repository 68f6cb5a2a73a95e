"""The items of a JSON list of any length, a bounded run at a time."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from app import parsing
from app.features.ingest.formats.text import PIECE, decoded, lines
from app.problems import Invalid, TooLarge

_LINES = re.compile(rb'\n\{ ?"')
"""An object that begins a line other than the first."""
_DEPTH = np.zeros(256, np.int8)
_DEPTH[list(b"[{")], _DEPTH[list(b"]}")] = 1, -1
_MATTERS = np.isin(np.arange(256), list(b'[]{},"'))


class Repeated(list[Any]):
    """The values of a key that an object has more than once."""


class Unparsed(NamedTuple):
    reason: str
    values: int


def _keeping_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Repeated] = defaultdict(Repeated)
    for key, value in pairs:
        found[key].append(value)
    return {key: each[0] if len(each) == 1 else each for key, each in found.items()}


def _parsed(text: bytes, before: int) -> list[Any]:
    try:
        items: list[Any] = parsing.loads(text)
    except ValueError as error:
        where = f" after row {before}" * bool(before)
        raise Invalid(f"the body is not JSON{where}: {error}") from None
    objects = [item for item in items if type(item) is dict]
    objects += [item["values"] for item in objects if type(item.get("values")) is dict]
    if sum(map(len, objects)) != text.count(b'":'):  # Perhaps a parser kept one key of two.
        items = json.loads(text, object_pairs_hook=_keeping_repeats)
    return items


def _last_comma(text: bytes) -> int | None:
    """Find the last comma between two items, in the inside of a list."""
    signs = np.frombuffer(text.replace(b"\\\\", b"  ").replace(b'\\"', b"  "), np.uint8)
    places = np.flatnonzero(_MATTERS[signs])
    signs = signs[places]
    is_outside = ~np.logical_xor.accumulate(signs == ord('"'))
    depth = (_DEPTH[signs] * is_outside).cumsum(dtype=np.int32)
    commas = places[(signs == ord(",")) & is_outside & (depth == 0)]
    return int(commas[-1]) if len(commas) else None


def _line(line: str) -> Any:
    try:
        [item] = _parsed(b"[%b]" % line.encode(), 0)
    except Invalid, ValueError:
        return Unparsed("the line is not JSON", max(line.count('":') - 1 - ('"values"' in line), 1))
    return item


def _by_line(file: IO[bytes]) -> Iterator[tuple[int, list[Any]]]:
    count = 0
    for _, every in lines(file):
        filled = [line for line in every if line.strip()]
        try:
            items = _parsed(f"[{','.join(filled)}]".encode(), count)
        except Invalid:
            items = []
        yield count + 1, items if len(items) == len(filled) else [*map(_line, filled)]
        count += len(filled)


def runs(file: IO[bytes]) -> Iterator[tuple[int, list[Any]]]:
    """Yield runs with their first item's place. A lone item, or one a line, counts as a list."""
    text, count, pending, is_list = decoded(file), 0, b"", None
    while True:
        piece = text.read(PIECE)
        pending = (pending + piece.encode()).lstrip()
        if is_list is None and pending:
            is_list, pending = pending.startswith(b"["), pending.removeprefix(b"[")
            if not is_list and _LINES.search(pending):
                file.seek(0)
                yield from _by_line(file)
                return
        if len(piece) < PIECE:
            if is_list is None:
                raise Invalid("the body is empty")
            yield count + 1, _parsed(b"[" + pending + b"]" * (not is_list), count)
            return
        if (cut := _last_comma(pending)) is not None:
            items, pending = _parsed(b"[%b]" % pending[:cut], count), pending[cut + 1 :]
            yield count + 1, items
            count += len(items)
        elif len(pending) > PIECE:
            raise TooLarge(f"row {count + 1} is larger than {PIECE // 2**20} MiB")
