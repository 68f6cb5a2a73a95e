"""Array types shared by the numerical code, and how it cuts work into pieces."""

from types import ModuleType
from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]

type Tensor = Any
"""A NumPy array or a TensorFlow tensor, whichever the accompanying `Namespace` makes."""

type Namespace = ModuleType
"""`numpy` when answering, `tensorflow.experimental.numpy` when training."""


def slices(total: int, size: int) -> list[slice]:
    """Make slices that cover `total` in pieces of this size."""
    return [slice(start, start + size) for start in range(0, total, size)]
