"""What every summary of a period can do, so that periods are worked through in pieces."""

from typing import Protocol

from models.inference.batch import Batch


class Summary[T](Protocol):
    kind: type[T]
    key: str
    """Equal for two summaries that give the same result from the same model and readings."""

    def of(self, batch: Batch) -> T:
        """The batch has at least one instant."""

    def merge(self, earlier: T, later: T) -> T: ...
