"""What a `field` job learns."""

from dataclasses import dataclass

from models.arrays import Array
from models.network.network import Network
from models.sensors import Sensor


def gauge_of(sensor: Sensor) -> str:
    """What a sensor measures and where, leaving out its name and calibration."""
    return f"{sensor.quantity} {sensor.direction or 'x'} {sensor.x} {sensor.y} {sensor.depth}"


@dataclass(frozen=True, eq=False)
class FieldModel:
    network: Network
    """Answers for known loads."""
    coarse: Network
    """Carries the uncertainty. Its distance from `network` is the model's own error."""
    shapes: Array
    """Output weights [i, shape, j] of `coarse`: 1 K of gradient, then the prior on the load."""
    gauges: tuple[str, ...]
    """The sensors that the prior was resolved for."""
