"""Train the hidden layer: Adam moves and sharpens the neurons to lower `½·W·K·W − W·F`."""

import keras
import numpy as np
import tensorflow as tf
import tensorflow.experimental.numpy as tnp

from models.arrays import Array, Tensor
from models.mechanics.plate.description import Plate
from models.mechanics.plate.features import Axis, Panel
from models.mechanics.plate.network import Network
from models.mechanics.plate.statics import RitzPlate
from models.progress import Progress

# All by judgement: few and large steps, since the training must cost less than a refinement.
STEPS = 12
LEARNING_RATE = 0.03
WHEELS = 8  # At fresh random places in every step, so that no place is favoured.
IMPORTANCE = np.array([0.01, 1, *[1] * WHEELS])
"""The thermal load counts for little, or its singular corners would draw every neuron."""


def wheel_size(plate: Plate) -> float:
    """Give a wheel as it reaches the middle of a deck: 1 m, or less on a small plate."""
    return min(1.0, max(min(plate.spans), plate.width) / 5, min(*plate.spans, plate.width) / 2)


class _Differentiable(Network):
    """Its neurons are tensors, so that TensorFlow finds the energy's slopes by them."""

    namespace = tnp


def _forces(network: Network, wheels: Array) -> Tensor:
    """Apply a pressure, a thermal gradient and bell-shaped wheels [wheel, (u, y, radius)]."""
    profiles, tables, xp = [], network.tables, network.namespace
    for table, centres in zip(tables, wheels.T, strict=False):
        bells = np.exp(-0.5 * ((table.points - centres[:, None]) / wheels[:, 2:]) ** 2)
        profiles.append(table.integrals(np.vstack([np.ones_like(table.points), bells]), xp))
    vertical = xp.transpose(profiles[0])[:, :, None] * profiles[1]
    thermal = network.section.thermal_forces(tables[0], xp)
    return xp.concatenate([thermal[:, None], vertical], axis=1)


def _moved(panel: Panel, offsets: Tensor) -> Panel:
    """Widen each gap between neurons, and sharpen each neuron, by the exponential of an offset."""
    gaps = np.diff(panel.centres) * tf.exp(offsets[0, 1:])
    gaps /= tf.reduce_sum(gaps)
    centres = tf.concat([tf.zeros(1, tf.float64), tf.cumsum(gaps)], 0)
    stretch = gaps / np.diff(panel.centres)
    stretch = tf.sqrt(tf.concat([stretch[:1], stretch], 0) * tf.concat([stretch, stretch[-1:]], 0))
    slopes = panel.slopes * tf.exp(offsets[1]) / stretch
    return Panel(centres, slopes, Panel.of(centres.numpy(), slopes.numpy()).mixing)


def train_hidden_layer(
    initial: RitzPlate, rng: np.random.Generator, progress: Progress
) -> RitzPlate:
    """Run Adam with variable projection: the output weights are optimal at every step.

    The energy is stationary in them, so its gradient at fixed weights is the whole gradient.
    """
    plate, panels = initial.plate, initial.along.panels + initial.across.panels
    offsets = [tf.Variable(np.zeros((2, len(panel.centres)))) for panel in panels]
    optimizer = keras.optimizers.Adam(LEARNING_RATE, epsilon=1e-30)
    radius = np.full(WHEELS, wheel_size(plate) / 3)

    def axes(panels: list[Panel]) -> tuple[Axis, Axis]:
        along, across = panels[: len(plate.spans)], panels[len(plate.spans) :]
        return Axis(plate.u_lines, tuple(along)), Axis(plate.y_lines, tuple(across))

    def current() -> tuple[Network, RitzPlate]:
        """Give the network as TensorFlow differentiates it, and as NumPy arrays."""
        moved = [_moved(panel, offset) for panel, offset in zip(panels, offsets, strict=True)]
        frozen = [Panel(p.centres.numpy(), p.slopes.numpy(), p.mixing) for p in moved]
        return _Differentiable(plate, *axes(moved)), RitzPlate(plate, *axes(frozen))

    for step in range(STEPS):
        wheels = np.column_stack([rng.uniform(0, [plate.length, plate.width], (WHEELS, 2)), radius])
        with tf.GradientTape() as tape:
            differentiable, frozen = current()
            weights = frozen.minimise(_forces(frozen, wheels), tolerance=1e-11, xp=tnp)
            elastic = differentiable.stiffness()(tnp.asarray(weights), tnp)
            energies = tnp.sum(weights * (elastic / 2 - _forces(differentiable, wheels)), (0, 2))
            loss = tnp.sum(IMPORTANCE * energies / abs(energies.numpy()))
        optimizer.apply(tape.gradient(loss, offsets), offsets)
        progress((step + 1) / STEPS, "training the hidden layer")
    return current()[1]
