"""From one recording to probabilities, or to the reason why there can be none.

Faulty channels are left out, and the modes in the rest are weighed as `Evidence`. The structure has
changed if `p < FALSE_ALARM_RATE`, with Bonferroni's `p = min(1, n·min pᵢ)` over the `n` alarm
statistics. A classifier gives the classes' probabilities. The state is unknown if the recording
fits no class, the evidence is weak, or the weather or one odd thermometer could explain the change.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from models.arrays import Array
from models.damage.evidence import Evidence
from models.damage.gains import faulty_gain
from models.damage.model import DamageModel
from models.damage.recording import HEALTHY, UNKNOWN, Recording
from models.damage.reference import FALSE_ALARM_RATE
from models.damage.spectra import USABLE, Spectrum, windows

CHANGED = "changed"
"""The other outcome of a model that knows no class of damage."""
# By judgement: stricter values answer "unknown" more often, and looser ones a wrong class.
# docs/performance.md has the rates that they give together.
SHORTEST = 0.25
"""Of the duration that the model was trained for."""
QUIETEST = 10
"""The clearest mode's power over the noise's."""
CERTAINLY_CHANGED = 1e-3
"""A misfit that healthy recordings reach this rarely fits no class."""
SIGNATURE_ERROR = {True: 0.6, False: 0.15}
"""How far real damage may depart from its simulation, by whether the model is tied."""
AS_BUILT_ODDS = 2
"""Logarithm of the prior odds that a structure differs from its drawings."""
SEVERITY_ERROR = 0.1
GAIN_TOLERANCE = {True: 0.005, False: 0.1}
WEATHER_MARGIN = 6
"""K beyond the range that the model has seen."""
ODD_THERMOMETER = 5
"""K from where the other thermometers put it."""


@dataclass(frozen=True)
class Diagnosis:
    probabilities: dict[str, float]
    tied: bool
    """Whether real healthy recordings have corrected the model."""
    state: str = UNKNOWN
    severity: float | None = None
    severity_std: float | None = None
    changed: bool | None = None
    """The first-line detector's verdict; absent when the recording could not be judged."""
    p_value: float | None = None
    false_alarm_rate: float = FALSE_ALARM_RATE
    reasons: list[str] = field(default_factory=list)
    sensor_faults: dict[str, str] = field(default_factory=dict)
    frequencies: list[float | None] = field(default_factory=list)
    temperature: float | None = None


class _UnjudgeableError(Exception):
    pass


def _evidence(model: DamageModel, recording: Recording, faults: dict[int, str]) -> Evidence:
    """Weigh the recording, and add the faults that it shows to `faults`."""
    if recording.duration < SHORTEST * model.duration or recording.signals.shape[1] < 32:
        raise _UnjudgeableError(
            f"the recording is too short to judge: {recording.duration:.3g} s, "
            f"where {SHORTEST * model.duration:.3g} s is the least"
        )
    modes, channels = model.reference.modes, len(recording.signals)
    if USABLE * recording.sample_rate < 1.02 * modes.frequencies[0]:
        raise _UnjudgeableError(
            f"a sample rate of {recording.sample_rate:g} Hz is too low to show the first mode, "
            f"at {modes.frequencies[0]:.3g} Hz"
        )
    faults |= recording.faults(model.shares) | model.excluded
    sound = ~np.isin(np.arange(channels), list(faults))
    if sound.sum() < channels / 2:
        still = set(faults.values()) == {"dead"}
        raise _UnjudgeableError(
            f"{'the recording is too quiet to judge: ' * still}"
            f"only {sound.sum()} of {channels} channels are sound"
        )
    spectrum = Spectrum.of(windows(recording, model.duration, sound), recording.sample_rate)
    shortness = max(model.duration / recording.duration, 1)

    def weigh(sound: Array) -> Evidence:
        observation = modes.observe(spectrum, sound, recording.temperatures)
        if observation.clarity.max() < QUIETEST:
            raise _UnjudgeableError(
                "the recording is too quiet to judge: no mode stands clear of the noise"
            )
        return Evidence(observation, model.reference, model.signatures, shortness)

    evidence, tolerance = weigh(sound), GAIN_TOLERANCE[model.baseline > 0]
    while len(faults) < channels // 3 and (fault := faulty_gain(evidence, weigh, tolerance)):
        channel, faults[channel], evidence = fault
    return evidence


def weather_doubt(model: DamageModel, temperature: float | None) -> str | None:
    if temperature is None or model.temperatures is None:
        return None
    low, high = model.temperatures
    if temperature > high + WEATHER_MARGIN:
        kind = "heat"
    elif temperature < low - (WEATHER_MARGIN / 2 if temperature < 0 else WEATHER_MARGIN):
        kind = "frost" if temperature < 0 else "cold"
    else:
        return None
    return (
        f"{kind}: {temperature:.0f} °C is well outside the {low:.0f} to {high:.0f} °C that the "
        "model has seen, and can change the structure's stiffness by itself"
    )


def _fits_nothing(model: DamageModel, evidence: Evidence) -> bool:
    if not model.baseline and evidence.log_odds_as_built() > -AS_BUILT_ODDS:
        return True
    _, _, squares, strength = evidence.best()
    unexplained = squares - SIGNATURE_ERROR[model.baseline > 0] ** 2 * strength
    misfit = max(unexplained / evidence.freedom, 1e-12)
    return model.reference.spread.surprise(misfit) < CERTAINLY_CHANGED


def _by_convolution(model: DamageModel, recording: Recording, sound: Array) -> Array:
    assert model.convolutional is not None
    parts = windows(recording, model.duration, sound)
    length = round(parts.shape[2] * model.sample_rate / recording.sample_rate)
    resampled = np.fft.irfft(np.fft.rfft(parts), length)
    each = [model.convolutional(part, recording.temperatures) for part in resampled]
    return np.asarray(np.mean(each, axis=0))


def _classify(
    model: DamageModel, recording: Recording, evidence: Evidence, p_value: float
) -> tuple[Array, str | None]:
    """Give the probability of healthy and of each class, and why none can be named, if so."""
    if model.scorer is None:
        changed = FALSE_ALARM_RATE / (FALSE_ALARM_RATE + p_value)
        unnamed = "the structure has changed; labelled recordings or a model could say how"
        return np.array([1 - changed, changed]), unnamed if changed > 0.5 else None
    count, scores = 1 + len(model.signatures.classes), model.scorer(evidence.summary())
    probabilities, elsewhere = scores[:count].copy(), scores[count:].sum()
    # Damage elsewhere is still damage, so its share goes to the classes and not to healthy.
    probabilities[1:] += elsewhere / (count - 1)
    doubt = None
    if _fits_nothing(model, evidence):
        # No class is favoured. Only a tied model can say that this is unlike the healthy state.
        probabilities = np.append(0.05 * (count - 1) if model.baseline else 1, np.ones(count - 1))
        doubt = "the recording fits neither the healthy structure nor any class of damage"
    elif elsewhere > 0.5:
        doubt = "the structure has changed, but probably outside every zone"
    elif probabilities.max() < 0.4:
        doubt = "the evidence is too weak to name a class"
    sound = evidence.observation.sound
    if model.convolutional is not None and sound.all():
        modal, probabilities = probabilities, _by_convolution(model, recording, sound)
        if doubt is None and modal[probabilities.argmax()] < 0.02:
            doubt = "the convolutional network and the structure's modes disagree"
    return probabilities / probabilities.sum(), doubt


def _even(model: DamageModel) -> dict[str, float]:
    """Give the probabilities that favour nothing: of healthy, and then of each class."""
    names = [HEALTHY, *(model.signatures.classes or [CHANGED])]
    return dict.fromkeys(names, 1 / len(names))


def _as_measured(model: DamageModel, channel_ids: list[str], recording: Recording) -> Diagnosis:
    faults: dict[int, str] = {}
    try:
        answer = _judged(model, recording, _evidence(model, recording, faults))
    except _UnjudgeableError as error:
        answer = Diagnosis(_even(model), model.baseline > 0, reasons=[str(error)])
    named = {channel_ids[k]: fault for k, fault in sorted(faults.items())}
    return replace(answer, sensor_faults=named, temperature=recording.temperature)


def _odd_thermometers(model: DamageModel, temperatures: Array) -> Iterator[int]:
    warmer = temperatures - model.reference.centre
    known = np.flatnonzero(np.isfinite(warmer)).tolist()
    for k in known if len(known) > 1 else ():
        if abs(warmer[k] - np.nanmedian(np.delete(warmer, k))) > ODD_THERMOMETER:
            yield k


def diagnose(model: DamageModel, channel_ids: list[str], recording: Recording) -> Diagnosis:
    """A change that one odd thermometer accounts for is in doubt, like one in odd weather."""
    answer, degrees = _as_measured(model, channel_ids, recording), recording.temperatures
    if answer.changed is None or answer.state == HEALTHY:
        return answer
    for k in _odd_thermometers(model, degrees):
        others = np.where(np.arange(len(degrees)) == k, np.nan, degrees)
        without = _as_measured(model, channel_ids, replace(recording, temperatures=others))
        if without.state == HEALTHY and not without.changed:
            reason = (
                f"the thermometer that reads {degrees[k]:.1f} °C is far from the others, and "
                "without it the structure seems healthy: check that thermometer"
            )
            unknown = replace(answer, state=UNKNOWN, severity=None, severity_std=None)
            return replace(unknown, probabilities=_even(model), reasons=[reason])
    return answer


def _judged(model: DamageModel, recording: Recording, evidence: Evidence) -> Diagnosis:
    names, modes, tied = [*_even(model)], model.reference.modes, model.baseline > 0
    tests = list(zip(model.reference.alarms, evidence.alarms, strict=True))
    p_value = min(1, len(tests) * min(spread.surprise(statistic) for spread, statistic in tests))
    probabilities, doubt = _classify(model, recording, evidence, p_value)
    likeliest, weather = int(probabilities.argmax()), weather_doubt(model, recording.temperature)
    reasons = [reason for reason in (doubt, weather) if reason]
    if weather and (likeliest or doubt):
        probabilities, doubt = np.full(len(names), 1 / len(names)), weather
    if doubt and not tied:
        reasons.append(
            "the model knows the drawings only: store healthy recordings as a baseline, "
            "then train again"
        )
    severity = severity_std = None
    if not doubt and likeliest == 0:
        severity = severity_std = 0.0
    elif not doubt and model.signatures.simulated:
        severity, scatter = evidence.severity(likeliest - 1)
        severity_std = float(np.hypot(scatter, SEVERITY_ERROR * severity))
        if severity > 0.97 * (worst := 1 - 1 / (1 + model.signatures.sizes[-1])):
            severity_std = float(np.hypot(severity_std, (1 - worst) / 4))
            reasons.append(
                f"the loss may be far greater: the model knows of none over {worst:.0%}; "
                "raise damage.severity, then train again"
            )
    is_frequency, observation = modes.channel_of < 0, evidence.observation
    measured = modes.frequencies * np.exp(observation.values[is_frequency])
    return Diagnosis(
        probabilities=dict(zip(names, probabilities.tolist(), strict=True)),
        tied=tied,
        state=UNKNOWN if doubt else names[likeliest],
        severity=severity,
        severity_std=severity_std,
        changed=p_value < FALSE_ALARM_RATE,
        p_value=p_value,
        reasons=reasons,
        frequencies=np.where(observation.usable[is_frequency], measured, np.array(None)).tolist(),
    )
