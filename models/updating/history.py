"""The stored data that a `field` job learns from: a bounded sample, however long the history."""

from dataclasses import dataclass, field, replace

import numpy as np

from models.arrays import Array
from models.damage.recording import Recording
from models.inference.instants import Instants

HELD_OUT = 5  # By judgement: a surer comparison against less to train on.
"""One time in this many is never trained on."""


def is_held_out(times: Array) -> Array:
    """Tell by a hash of the time, so that every version of a model leaves out the same ones."""
    mixed = np.asarray(times).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return np.asarray((mixed >> np.uint64(40)) % np.uint64(HELD_OUT) == 0)


@dataclass(frozen=True)
class History:
    traffic: Instants
    """When the load was unknown."""
    tests: Instants
    """The latest load test: one instant for each known load."""
    recordings: list[Recording] = field(default_factory=list)
    levels: Instants | None = None
    """The empty structure's readings on each day, from before their retention too."""

    def split(self) -> tuple[History, list[Instants]]:
        """Split off what to judge by. A short load test is all needed for training."""
        unseen = is_held_out(self.traffic.times)
        spared = is_held_out(self.tests.times) & (len(self.tests) >= 2 * HELD_OUT)
        training = replace(self, traffic=self.traffic[~unseen], tests=self.tests[~spared])
        return training, [self.traffic[unseen].spread(600), self.tests[spared].spread(10)]
