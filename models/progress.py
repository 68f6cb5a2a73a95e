"""How long computations say where they are."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the fraction done and what is being done. It may raise to stop the computation."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """Give the progress of a step that takes up this part of the whole."""
    return lambda done, stage: progress(start + done * (end - start), stage)
