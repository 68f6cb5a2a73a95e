"""Lists of labels, stored so that a fibre's thousands of numbered points take one item."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import batched, chain
from typing import Any

from sqlalchemy import JSON, Dialect, TypeDecorator

type Item = str | list[Any]
"""A label; or the texts before and after a number, and the first and last of each run of those."""
_NUMBERED = re.compile(r"(.*#)([1-9]\d{0,3})(\D*)", re.ASCII)


@lru_cache(8)
def _packed(labels: tuple[str, ...]) -> list[Item]:
    items: list[Any] = []
    for label in labels:
        if (found := _NUMBERED.fullmatch(label)) is None:
            items.append(label)
            continue
        around, number = [found[1], found[3]], int(found[2])
        if not items or items[-1][:2] != around:
            items.append([*around, number, number])
        elif items[-1][-1] == number - 1:
            items[-1][-1] = number
        else:
            items[-1] += number, number
    return items


def labels_of(item: Item) -> Iterator[str]:
    if isinstance(item, str):
        yield item
        return
    before, after, *bounds = item
    for first, last in batched(bounds, 2, strict=True):
        yield from (f"{before}{number}{after}" for number in range(first, last + 1))


@lru_cache(16)
def _expanded(item: tuple[Any, ...]) -> list[str]:
    return [*labels_of([*item])]


def unpacked(items: list[Item]) -> list[Any]:
    if list not in map(type, items):
        return items
    return [*chain.from_iterable([k] if isinstance(k, str) else _expanded(tuple(k)) for k in items)]


class Labels(TypeDecorator[list[str]]):
    impl, cache_ok = JSON, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return _packed(tuple(value)) if "#" in "".join(value) else value

    def process_result_value(self, value: Any, dialect: Dialect) -> list[str]:
        return unpacked(value)
