"""Array types shared by the numerical code."""

from types import ModuleType
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Tensor: TypeAlias = Any
"""A NumPy array or a TensorFlow tensor, whichever the accompanying `Namespace` makes."""

Namespace: TypeAlias = ModuleType
"""`numpy` when answering, `tensorflow.experimental.numpy` when training."""
