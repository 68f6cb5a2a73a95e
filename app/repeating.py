"""The loop of every thread that works in the background."""

import logging
from collections.abc import Callable
from threading import Event

from app.problems import UNAVAILABLE

log = logging.getLogger(__name__)


def repeat(duty: str, work: Callable[[], bool | None], period: float, stop: Event) -> None:
    """Work until told to stop, with no rest while `work` says that there is more to do."""
    pause = period
    while not stop.wait(pause):
        try:
            pause = 0 if work() else period
        except Exception as error:
            log.error("%s failed: %s", duty, error, exc_info=not isinstance(error, UNAVAILABLE))
            pause = max(period, 1)
