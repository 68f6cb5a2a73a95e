"""What loggers write where they have no value."""

import numpy as np

from models.arrays import Array

NO_VALUE = (-7999, -9999, -99_999, -1_000_000)
CAMPBELL_NO_VALUE = (7999, -6999)
_OVERLOAD = 1e30
"""Instruments show an overload as infinity, or as a number near the largest that they can hold."""


def is_mark(numbers: Array, marks: tuple[int, ...] = NO_VALUE) -> Array:
    found = abs(numbers) >= min(map(abs, marks), default=_OVERLOAD)
    if found.any():
        found = (abs(numbers) >= _OVERLOAD) | np.isin(numbers, marks)
    return np.asarray(found)


def blank_marks(signal: Array, *, may_be_counts: bool = True) -> None:
    """Make them NaN. A signal of a converter's counts may hold any whole number."""
    if (marked := is_mark(signal)).any():
        rest = signal[~marked & np.isfinite(signal)]
        is_counted = may_be_counts and len(rest) and not (rest % 1).any()
        signal[is_mark(signal, ()) if is_counted else marked] = np.nan
