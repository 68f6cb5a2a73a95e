"""Fan a campaign of simulations out over the workers.

The job's own worker takes parts too, so one worker is enough. Parts are deterministic, so it simply
does again any that another worker took and has not delivered.
"""

import time

from app.database import Database
from app.storage import job_parts
from app.storage.broker import SIMULATE, wake
from models import archive
from models.progress import Progress
from models.simulation.campaign import Campaign, Run
from workers.attempt import Attempt

MAX_HELPERS = 16


def help_with(database: Database, job_id: str, attempt: int) -> None:
    """Take parts of another worker's job until none is left."""
    with database.read() as connection:
        plan = job_parts.data(connection, job_id, attempt)
    if plan is None:
        return
    campaign = archive.load(Campaign, plan)
    while True:
        with database.write() as connection:
            number = job_parts.take(connection, job_id, attempt)
        if number is None:
            return
        result = archive.dump(campaign.run(number))
        with database.write() as connection:
            job_parts.deliver(connection, job_id, attempt, number, result)


def _gather(attempt: Attempt, campaign: Campaign, progress: Progress) -> list[list[Run]]:
    database = attempt.database
    which = (attempt.job.id, attempt.job.attempt)
    count = len(campaign.parts)
    results: dict[int, list[Run]] = {}
    longest, idle_since = 1.0, time.monotonic()
    while len(results) < count:
        progress(len(results) / count, "simulating recordings")
        with database.write() as connection:
            number = job_parts.take(connection, *which)
        if number is None and time.monotonic() - idle_since > 2 * longest:
            number = min(set(range(count)) - set(results))
        if number is None:
            time.sleep(0.1)
        else:
            started = time.monotonic()
            results[number] = campaign.run(number)
            idle_since = time.monotonic()
            longest = max(longest, idle_since - started)
        with database.read() as connection:
            for other in job_parts.delivered(connection, *which) - set(results):
                results[other] = archive.load(
                    list[Run], job_parts.data(connection, *which, other) or b""
                )
                attempt.helped += 1
    return [results[number] for number in range(count)]


def fan_out(attempt: Attempt, campaign: Campaign, progress: Progress) -> list[list[Run]]:
    which = attempt.job.id, attempt.job.attempt
    try:
        with attempt.database.write() as connection:
            job_parts.offer(connection, *which, archive.dump(campaign), len(campaign.parts))
        wake(attempt.broker, SIMULATE, *which, workers=MAX_HELPERS)
        return _gather(attempt, campaign, progress)
    finally:
        with attempt.database.write() as connection:
            job_parts.clear(connection, *which)
