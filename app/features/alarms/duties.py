"""The threads of an API process: they deliver alarms, and raise one if nobody is evaluating."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event, Thread

from sqlalchemy import Connection, select

from app.database import Database
from app.features.alarms.conditions import FAILED
from app.features.alarms.dispatcher import Dispatcher
from app.problems import NotFound
from app.repeating import repeat
from app.settings import Settings
from app.storage import arrivals, structures
from app.storage.alarms import store
from app.tables import evaluators
from models import times

ALIVE = 5 * times.SECOND  # By judgement: five of its beats.
"""An evaluator that has not been seen for longer has lost its bridges."""
PATIENCE = 30 * times.SECOND
"""How long data may wait with no evaluator, which is more than one takes to restart."""


def live_evaluators(connection: Connection) -> Sequence[str]:
    query = select(evaluators.c.id).where(evaluators.c.seen > times.now() - ALIVE)
    return connection.scalars(query.order_by(evaluators.c.id)).all()


def raise_if_unwatched(database: Database, started: int) -> None:
    """Warn where data wait for no evaluator. The first look at each structure clears that."""
    if (since := times.now() - PATIENCE) < started:
        return
    with database.read() as connection:
        if connection.scalar(select(evaluators.c.id).where(evaluators.c.seen > since).limit(1)):
            return
        waiting = {name for name, due in arrivals.waiting_since(connection).items() if due < since}
        still_open = store.still_open(connection, waiting)
    raised = {alarm.structure for alarm in still_open if (alarm.kind, alarm.name) == FAILED}
    message = "New readings are not being looked at: no evaluator is running"
    for name in waiting - raised:
        with suppress(NotFound), structures.writing(database, name) as site:
            store.set_condition(site.connection, site.id, *FAILED, message)


@contextmanager
def on_duty(database: Database, settings: Settings) -> Iterator[None]:
    duties = (
        ("delivering alarms", Dispatcher(database, settings).dispatch, 0.05),
        ("watching the evaluators", partial(raise_if_unwatched, database, times.now()), 5),
    )
    stop = Event()
    threads = [Thread(target=repeat, args=(*duty, stop), daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(1)
