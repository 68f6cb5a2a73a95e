"""Train the two Keras classifiers by Adam on `−Σ weight·log p(label)`; export them for NumPy."""

from collections.abc import Sequence

import keras
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from models.arrays import Array
from models.damage.networks import Convolutional, Scorer, standardised, standardised_temperatures
from models.damage.recording import Recording
from models.progress import Progress

SCORER_EPOCHS = 40  # By judgement: accuracy against the job's time.
CONVOLUTIONAL_EPOCHS = 70  # Likewise. The paper that docs/methods.md names has 1,000.
# Filters and kernel size of each unit, as in that paper.
CONVOLUTIONS = ((16, 8), (32, 5), (16, 3))


def _fit(
    network: keras.Model,
    inputs: list[Array],
    labels: Array,
    weights: Array,
    *,
    epochs: int,
    batch: int,
    rate: float,
    progress: Progress,
) -> float:
    """Run Adam with the rate decayed to zero, and give the factor that calibrates the logits.

    That factor is fitted on a fifth of the examples, which the network does not train on.
    """
    held = np.random.default_rng(0).random(len(labels)) < 0.2
    steps = -(-int((~held).sum()) // batch)
    network.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(rate, epochs * steps)),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        steps_per_execution=min(steps, 32),
    )
    report = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda n, _: progress((n + 1) / epochs, "training the classifier")
    )
    network.fit(
        [each[~held] for each in inputs],
        labels[~held],
        batch,
        epochs,
        verbose=0,
        callbacks=[report],
        sample_weight=weights[~held],
    )
    logits = network.predict([each[held] for each in inputs], 256, verbose=0).astype(float)

    def loss(factor: float) -> float:
        right = log_softmax(factor * logits, axis=1)[np.arange(len(logits)), labels[held]]
        return float(-weights[held] @ right)

    return float(minimize_scalar(loss, bounds=(0.1, 1.5)).x)


def train_scorer(summaries: Array, labels: Array, weights: Array, progress: Progress) -> Scorer:
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(24, "tanh"), keras.layers.Dense(24, "tanh"), keras.layers.Dense(1)]
    inputs = keras.Input(summaries.shape[1:])
    network = keras.Model([inputs], keras.Sequential(layers)(inputs)[..., 0])
    data = [summaries.astype(np.float32)], labels, weights
    factor = _fit(network, *data, epochs=SCORER_EPOCHS, batch=128, rate=0.01, progress=progress)
    *hidden, (kernel, bias) = (layer.get_weights() for layer in layers)
    return Scorer((*map(tuple, hidden), (factor * kernel, bias)))


def build_convolutional(channels: int, thermometers: int, classes: int) -> keras.Model:
    """Build three convolutional units and global average pooling, joined by the temperatures."""
    signals, temperatures = keras.Input((None, channels)), keras.Input((thermometers,))
    maps = signals
    for filters, size in CONVOLUTIONS:
        maps = keras.layers.Conv1D(filters, size, use_bias=False)(maps)
        maps = keras.layers.ReLU()(keras.layers.BatchNormalization()(maps))
    pooled = keras.layers.Concatenate()([keras.layers.GlobalAveragePooling1D()(maps), temperatures])
    return keras.Model([signals, temperatures], keras.layers.Dense(classes)(pooled))


def export_convolutional(network: keras.Model, shares: Array, factor: float) -> Convolutional:
    *units, dense = (layer for layer in network.layers if layer.weights)
    folded = []
    for convolution, normalisation in zip(units[::2], units[1::2], strict=True):
        gamma, beta, mean, variance = normalisation.get_weights()
        scale = gamma / np.sqrt(variance + normalisation.epsilon)
        folded.append((convolution.get_weights()[0] * scale, beta - mean * scale))
    kernel, bias = dense.get_weights()
    return Convolutional(shares, tuple(folded), (factor * kernel, factor * bias))


def train_convolutional(
    recordings: Sequence[Recording], labels: Array, shares: Array, progress: Progress
) -> Convolutional:
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    temperatures = np.array([each.temperatures for each in recordings])
    network = build_convolutional(len(shares), temperatures.shape[1], labels.max() + 1)
    signals = np.array([standardised(each.signals, shares) for each in recordings])
    data = [signals, standardised_temperatures(temperatures)], labels, np.ones(len(labels))
    factor = _fit(
        network, *data, epochs=CONVOLUTIONAL_EPOCHS, batch=16, rate=0.003, progress=progress
    )
    return export_convolutional(network, shares, factor)
