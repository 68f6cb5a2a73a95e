"""The gauges and thermometers that are faulty, from the stored readings alone."""

from collections.abc import Collection
from itertools import compress

import numpy as np

from app.features.condition.recent import Recent, affordable, hours
from app.storage.readings import sampling
from app.storage.structures import Site
from models.alarms.disagreement import fault, is_decided, votes, without
from models.alarms.faults import LOGGER, STEADY, Stillness
from models.arrays import Array
from models.inference.unknown_load import UnknownLoad
from models.times import HOUR, MINUTE

STALE = 10 * MINUTE  # By judgement: the sun changes a deck little in that time.
"""A thermometer that was read further from an instant leaves its weather in doubt."""
LOOKS_BACK = 5  # By judgement.
"""So many times more, while a gauge wavers between agreeing and not."""


def _still(site: Site, recent: Recent, time: int) -> tuple[dict[str, str], list[str]]:
    """Give the stuck and the dead; and the sensors that are steady, perhaps rightly."""
    minutes = recent.minutes()
    lately = longer = Stillness(site.structure, minutes)
    if lately.began_earlier:
        end = min(int(minutes.starts[0]) + HOUR - 1, time)
        start = affordable(site, end - STEADY - 2 * HOUR, end)
        longer = Stillness(site.structure, minutes.after(hours(site, start, end)))
    heard = {LOGGER, *compress(recent.names, minutes.counts.sum(axis=1))}
    return {name: why for name, why in longer.faults().items() if name in heard}, lately.steady


def _votes(
    site: Site,
    model: UnknownLoad,
    recent: Recent,
    faulty: Collection[str],
    steady: Collection[str],
    known_loads: int,
) -> Array:
    reach, gauges = site.structure.reaches, len(site.structure.gauges)
    fresh = recent.instants({name: min(far, STALE) for name, far in reach.items()}, gauges)
    is_sure = np.isfinite(without(fresh, [*faulty, *steady]).readings[:, gauges:]).all(axis=1)
    instants = without(recent.instants(reach, gauges), faulty)
    instants = sampling.with_loads(site, instants, known_loads)
    return votes(model, instants, np.isin(instants.times, fresh.times[is_sure]))


def faults(
    site: Site, model: UnknownLoad | None, time: int, known_loads: int = 0
) -> dict[str, str]:
    """Find them as of `time`, each with a phrase that follows its id and lasts with the fault.

    `LOGGER` stands alone for all of them. Without a model, no gauge is found to disagree.
    Of the instants with a stored load, which need a whole `Estimator`, `known_loads` count.
    """
    recent = Recent.read(site, time) if site.structure.reaches else None
    if recent is None or not len(recent.times):
        return {}
    found, steady = _still(site, recent, time)
    if model is None or LOGGER in found:
        return found
    table = _votes(site, model, recent, found, steady, known_loads)
    for _ in range(LOOKS_BACK):
        if is_decided(table):
            break
        recent = Recent.read(site, int(recent.times[0]) // MINUTE * MINUTE - 1)
        if not len(recent.times):
            break
        table = np.hstack([_votes(site, model, recent, found, steady, 0), table])
    gauges = zip(model.gauges.sensors, table, strict=True)
    return found | {gauge.id: why for gauge, row in gauges if (why := fault(row))}
