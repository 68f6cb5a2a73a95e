"""The process that raises alarms. Any number may run: they share the bridges through the database.

Each bridge belongs to one of the live evaluators by rendezvous hashing, so that its model is in one
process's memory, and only its share moves when one is added or lost. That is for speed alone: if
two look at the same bridge, the later evaluation is dropped and done again.
"""

import logging
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from threading import Event, Lock, Thread

from sqlalchemy import Connection, delete, insert, select

from app.database import Database
from app.features.alarms import memory
from app.features.alarms.conditions import FAILED
from app.features.alarms.duties import ALIVE, live_evaluators
from app.features.alarms.evaluation import Evaluation
from app.features.alarms.triage import Triage
from app.problems import UNAVAILABLE, Conflict, NotFound, reason
from app.repeating import repeat
from app.settings import Settings
from app.storage import arrivals, structures, versions
from app.storage.alarms import store
from app.storage.structures import Site
from app.tables import Record, evaluators, watches
from models import archive, times
from models.alarms.watch import Watch
from models.cache import Cache, digest
from models.errors import ModelError
from models.inference.model import FieldModel

PERIOD = 0.05  # A twentieth of the second in which an alarm should be sent.
"""Seconds of rest after a round that found little to do."""
GROUP = 16  # By judgement: more save queries, and the last of them waits longer.
"""Bridges that share one snapshot, and one transaction if none of their alarms changes."""
GRACE = 600 * times.SECOND  # By judgement, like the two below.
"""After a start, gateways have this long to come back before they count as silent."""
OVERDUE = 5 * times.SECOND
"""Live data that newer ones have kept waiting for longer are taken from their oldest end too."""
RETRY_SECONDS = 30
log = logging.getLogger(__name__)


@lru_cache(2**15)
def _owner(structure_id: str, among: tuple[str, ...]) -> str:
    return max(among, key=partial(digest, structure_id))


def _watch(connection: Connection, standing: Record) -> Watch | str:
    """Load the model that watches a structure, or tell why there is none."""
    structure = structures.parse(standing.description)
    try:
        structure.require_trainable("field")
        job = versions.answering(Site(connection, standing.id, structure), "field").job
        return Watch(archive.load(FieldModel, versions.data(connection, job)), structure)
    except (Conflict, ModelError) as error:
        return reason(error)


class Evaluator:
    """One thread has the gateways' live data, and another the imports and all that can wait."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._watches = Cache[tuple[str, Watch | str]](
            settings.model_memory, lambda kept: getattr(kept[1], "size", 1000), always=True
        )
        self._id, self._started = uuid.uuid4().hex, times.now()
        self._peers: tuple[str, ...] = (self._id,)
        self._beaten, self._triage = 0, Triage()
        self._failed: dict[str, float] = {}
        self._busy: set[str] = set()
        self._wanted: set[str] = set()
        """The busy ones for which live data are waiting."""
        self._overtaken: set[str] = set()
        self._lock = Lock()

    def _model(self, connection: Connection, standing: Record) -> Watch | str:
        stamp = memory.stamp(standing)
        return self._watches.get(
            standing.id,
            lambda: (stamp, _watch(connection, standing)),
            lambda kept: kept[0] == stamp,
        )[1]

    def _mine(self, names: Iterable[str]) -> list[str]:
        own = (name for name in names if _owner(name, self._peers) == self._id)
        return [name for name in own if self._failed.get(name, 0) < time.monotonic()]

    @contextmanager
    def _holding(self, names: Sequence[str], *, backlog: bool) -> Iterator[list[str]]:
        with self._lock:
            free = [k for k in names if k not in self._busy and not (backlog and k in self._wanted)]
            self._wanted |= set() if backlog else self._busy.intersection(names)
            self._busy.update(free)
        try:
            yield free
        finally:
            with self._lock:
                self._busy.difference_update(free)

    def _commit(self, evaluations: Sequence[Evaluation]) -> None:
        with self._database.write() as connection:
            committed = [each for each in evaluations if each.commit(connection)]
            arrivals.take(connection, [row for each in committed for row in each.taken])

    @contextmanager
    def _alone(self, structure_id: str) -> Iterator[None]:
        """One structure's failure must neither stop the others' alarms nor pass unseen."""
        try:
            yield
        except NotFound:
            return
        except UNAVAILABLE:
            raise
        except Exception:
            log.exception("could not look at %s", structure_id)
            self._failed[structure_id] = time.monotonic() + RETRY_SECONDS
            message = "New readings could not be looked at; the service's log has the cause"
            with structures.writing(self._database, structure_id) as site:
                store.set_condition(site.connection, site.id, *FAILED, message)

    def _learn(self, evaluation: Evaluation, rows: Sequence[Record]) -> None:
        self._triage.learn(evaluation.taken)
        taken, overdue = {row.id for row in evaluation.taken}, times.now() - OVERDUE
        if any(row.due < overdue and row.id not in taken for row in rows):
            self._overtaken.add(evaluation.id)

    def _evaluate(self, names: Sequence[str], *, backlog: bool) -> int:
        """Evaluate those that are free, and count them."""
        with self._holding(names, backlog=backlog) as free:
            if not free:
                return 0
            unchanged = []
            with self._database.read() as connection:
                waiting = arrivals.of(connection, free, backlog=backlog)
                raised = store.still_open(connection, free)
                standings = memory.standings(connection, free)
                for standing in sorted(standings, key=lambda each: free.index(each.id)):
                    with self._alone(standing.id):
                        own = [alarm for alarm in raised if alarm.structure == standing.id]
                        model = partial(self._model, connection, standing)
                        evaluation = Evaluation(self._database, connection, standing, own, model)
                        evaluation.run(rows := waiting.get(standing.id, []), backlog=backlog)
                        self._learn(evaluation, rows)
                        if evaluation.changes_no_alarm:
                            unchanged.append(evaluation)
                        else:
                            self._commit([evaluation])
            if unchanged:  # In one order, so that none deadlock.
                self._commit(sorted(unchanged, key=lambda each: each.id))
        return len(free)

    def _beat(self) -> None:
        """Show life from the live thread, so that an evaluator that hangs loses its bridges."""
        if (now := times.now()) - self._beaten > ALIVE // 5:
            gone = (evaluators.c.id == self._id) | (evaluators.c.seen < now - times.HOUR)
            with self._database.write() as connection:
                connection.execute(delete(evaluators).where(gone))
                connection.execute(insert(evaluators), {"id": self._id, "seen": now})
                self._peers, self._beaten = tuple(live_evaluators(connection)), now

    def evaluate_live_data(self) -> int:
        """Evaluate the most pressing bridges, and count them."""
        self._beat()
        with self._database.read() as connection:
            rows = {row.structure: row for row in arrivals.with_live_data(connection)}
        waiting = self._triage.in_order([rows[name] for name in self._mine(rows)])
        self._wanted.clear()
        return self._evaluate(waiting[:GROUP], backlog=False)

    def evaluate_backlog(self) -> bool:
        """See to imports, examinations and silent gateways, and tell whether there were any."""
        now, lapsed = times.now(), watches.c.silent_at
        overtaken = [self._overtaken.pop() for _ in range(len(self._overtaken))]
        with self._database.read() as connection:
            waiting = [*arrivals.with_backlog(connection), *overtaken]
            for watch in connection.execute(select(watches).where(lapsed <= now)):
                heard = memory.Memory.model_validate_json(watch.memory).hearing.gateway[-1][1]
                if now - self._started >= min(watch.silent_at - heard, GRACE):
                    waiting.append(watch.structure)
        mine = self._mine(dict.fromkeys(waiting))
        return sum(self._evaluate([name], backlog=True) for name in mine) > 0

    def run(self, stop: Event) -> None:
        keep = partial(repeat, "evaluation")
        Thread(target=keep, args=(self.evaluate_backlog, 4 * PERIOD, stop), daemon=True).start()
        keep(lambda: self.evaluate_live_data() > GROUP // 2, PERIOD, stop)
        self.leave()

    def leave(self) -> None:
        """Sign off. The others take over at their next beat."""
        with self._database.write() as connection:
            connection.execute(delete(evaluators).filter_by(id=self._id))
