"""Start an alarm evaluator. `spansense evaluator` and `spansense serve` run this."""

import gc
import signal
import sys
from threading import Event

from threadpoolctl import threadpool_limits

from app.database import Database
from app.features.alarms.evaluator import Evaluator
from app.operations.logs import log_as_json
from app.settings import Settings
from workers.supervision import stop_with_parent


def main() -> None:
    stop, settings = Event(), Settings()
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: stop.set())
    if "--supervised" in sys.argv:
        stop_with_parent()
    log_as_json(settings.log_level)
    threadpool_limits(1)
    database = Database(settings.database)
    database.migrate()
    gc.freeze()
    sys.setswitchinterval(0.001)  # An import's thread lets that of the live data in sooner.
    Evaluator(database, settings).run(stop)


if __name__ == "__main__":
    main()
