"""What a `field` job learns, and its data-only form for storage."""

import io
import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import Array
from models.network.axis import Panel
from models.network.network import Network
from models.plate.description import Plate
from models.sensors import Sensor

FORMAT = 1
_PANEL_PARTS = ("centres", "slopes", "mixing")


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

    def to_bytes(self) -> bytes:
        plate = self.network.plate.model_dump(mode="json")
        header = json.dumps({"format": FORMAT, "plate": plate, "gauges": self.gauges})
        arrays = {"header": np.array(header), "shapes": self.shapes}
        for name, network in (("network", self.network), ("coarse", self.coarse)):
            for index, panel in enumerate(network.along.panels + network.across.panels):
                arrays |= {f"{name}.{index}.{part}": getattr(panel, part) for part in _PANEL_PARTS}
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = np.load(io.BytesIO(data), allow_pickle=False)
        header = json.loads(arrays["header"].item())
        plate = Plate.model_validate(header["plate"])

        def network(name: str) -> Network:
            panels = [
                Panel(*(arrays[f"{name}.{index}.{part}"] for part in _PANEL_PARTS))
                for index in range(len(plate.spans) + len(plate.y_lines) - 1)
            ]
            return Network.of_panels(plate, panels)

        return cls(network("network"), network("coarse"), arrays["shapes"], tuple(header["gauges"]))
