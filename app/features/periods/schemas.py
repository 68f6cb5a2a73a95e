"""Summaries as clients get them."""

from datetime import datetime
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from app.features.periods.caveats import why_missed
from app.web import MAX_NUMBER
from models.assessment import utilisation
from models.assessment.coverage import too_slow
from models.assessment.crossings import Crossings, Events
from models.assessment.envelope import Envelope, Extremes
from models.assessment.fatigue import miner_sum, stress_factor
from models.assessment.rainflow import Cycles, Rainflow
from models.description.base import Description, Point
from models.description.checks import Check, Depth, Detail
from models.description.quantities import BAND, Quantity, unit_of
from models.times import SECOND, Moment, Period, Time

LISTED_GAPS = 100
TELLING = 0.05  # The customary level of significance.
"""From this size a probability is worth giving even where missed lorries would raise it."""


class Peak(BaseModel):
    quantity: Quantity
    unit: str
    value: float
    std: float
    x: float
    y: float
    time: Moment

    @classmethod
    def of(cls, envelope: Envelope, value: float, std: float, point: float, time: int) -> Self:
        (x, y), quantity = envelope.points[int(point), :2], envelope.quantity
        unit = unit_of(quantity)
        return cls(quantity=quantity, unit=unit, value=value, std=std, x=x, y=y, time=int(time))

    @classmethod
    def among(cls, envelope: Envelope, extremes: Extremes, at: tuple[int, int]) -> Self:
        return cls.of(envelope, extremes.value[at], extremes.std[at], at[1], extremes.time[at])


class Range(BaseModel):
    min: Peak
    max: Peak
    warnings: list[str]

    @classmethod
    def of(cls, envelope: Envelope, extremes: Extremes) -> Self:
        lowest, highest = int(extremes.value[0].argmin()), int(extremes.value[1].argmax())
        return cls(
            min=Peak.among(envelope, extremes, (0, lowest)),
            max=Peak.among(envelope, extremes, (1, highest)),
            warnings=envelope.caveats(extremes),
        )


class Utilisation(BaseModel):
    utilisation: float
    std: float
    """From the measured effect alone: the entered values are taken as exact."""
    probability_over_one: float | None
    """Absent if it looks small but the worst may have been missed."""
    reason: str | None
    """Why the worst may have been missed. The figures are then lower bounds."""
    measured: Peak
    warnings: list[str]

    @classmethod
    def of(cls, check: Check, envelope: Envelope, extremes: Extremes, period: Period) -> Self:
        missed = why_missed(extremes.coverage, *period)
        value, std, at = utilisation.worst(check, extremes)
        over = utilisation.probability_over_one(check, extremes)
        warnings = envelope.caveats(extremes, at)
        if (effect := utilisation.reversal(check, extremes)) is not None:
            warnings.append(
                f"the design effect reverses, to {effect:.3g} {unit_of(check.quantity)}, and that "
                "is not checked: give a negative and a positive capacity"
            )
        return cls(
            utilisation=value,
            std=std,
            probability_over_one=None if missed and over < TELLING else over,
            reason=missed,
            measured=Peak.among(envelope, extremes, at),
            warnings=warnings,
        )


class Crossing(BaseModel):
    start: Moment
    end: Moment
    samples: int
    """With only a few, the peaks were probably missed."""
    total_load: Peak
    """What was on the deck in the middle of it. A lorry longer than the deck weighs more."""
    deflection: Peak
    sagging: Peak
    hogging: Peak
    doubts: list[str]
    """Why its figures should not be relied on, if so."""

    @classmethod
    def of(cls, crossings: Crossings, events: Events, index: int) -> Self:
        peaks = {
            name: Peak.of(envelope, value, std, point, time)
            for (name, (envelope, _)), (value, std, point), time in zip(
                crossings.peaks.items(), events.peaks[index], events.times[index], strict=True
            )
        }
        start, end, doubts = int(events.start[index]), int(events.end[index]), events.doubts(index)
        return cls(start=start, end=end, samples=events.samples[index], doubts=doubts, **peaks)


class Gap(BaseModel):
    start: Moment
    end: Moment


class Bin(BaseModel):
    range: float
    """Of the quantity, in SI."""
    count: float


class Fatigue(BaseModel):
    damage: float | None
    """Miner's sum over the covered time alone. Absent, with a `reason`, if it cannot be told."""
    low: float | None = None
    high: float | None = None
    """With every range at an end of its 95% band."""
    reason: str | None = None
    detail: Detail | None
    cycles: list[Bin] = []
    covered_seconds: float
    """Sampled fast enough to catch a lorry."""
    gap_seconds: float
    gaps: list[Gap]
    """The 100 longest, in order of time."""

    @classmethod
    def of(
        cls,
        rainflow: Rainflow,
        cycles: Cycles,
        quantity: Quantity,
        detail: Detail | None,
        period: Period,
    ) -> Self:
        gaps = np.concatenate([period[:1], cycles.runs.ravel(), period[1:]]).reshape(-1, 2)
        gaps = gaps[np.diff(gaps)[:, 0] > rainflow.longest_step]
        longest = gaps[np.sort(np.argsort(-np.diff(gaps)[:, 0])[:LISTED_GAPS])].tolist()
        answer = cls(
            damage=None,
            detail=detail,
            covered_seconds=np.diff(cycles.runs).sum() / SECOND,
            gap_seconds=np.diff(gaps).sum() / SECOND,
            gaps=[Gap(start=start, end=end) for start, end in longest],
        )
        answer.reason = too_slow(cycles.instants, cycles.fast_steps, rainflow.longest_step)
        if answer.reason:
            return answer
        counts, sizes, stds = cycles.with_residue().T
        answer.cycles = [Bin(range=size, count=n) for size, n in zip(sizes, counts, strict=True)]
        if detail is None:
            answer.reason = "no S–N curve was chosen: give the detail's strength"
        else:
            factor = stress_factor(detail, quantity)
            answer.low, answer.damage, answer.high = (
                miner_sum(detail, counts, factor * (sizes + z * stds)) for z in (-BAND, 0, BAND)
            )
        return answer


class Interval(BaseModel):
    time: Moment
    """Its beginning."""
    sensor: str
    min: float
    mean: float
    max: float
    count: int
    unit: str | None = None
    std: float | None = None
    """For a virtual sensor: the mean, and the extremes of the 95% band."""
    low: float | None = None
    high: float | None = None


class EnvelopeQuestion(Description):
    points: list[Point] | None = Field(
        default=None, min_length=1, max_length=10_000, fail_fast=True
    )
    """Absent: for each quantity, points that cover wherever it exists."""
    quantities: list[Quantity] = Field(
        default=["deflection", "moment_x"], min_length=1, max_length=50
    )
    start: Time | None = None
    end: Time | None = None
    depth: Depth | None = None
    model: int | None = Field(default=None, ge=1, le=MAX_NUMBER)


class Extreme(BaseModel):
    value: list[float]
    std: list[float]
    time: list[datetime]


class FieldEnvelope(BaseModel):
    unit: str
    points: list[tuple[float | None, ...]]
    min: Extreme
    max: Extreme
    warnings: list[str]
    """About its largest extreme."""


class Envelopes(BaseModel):
    model: int
    instants: int
    fields: dict[Quantity, FieldEnvelope]
    warnings: list[str]


class CrossingList(BaseModel):
    model: int
    count: int
    """Of all that match, listed or not."""
    crossings: list[Crossing]
    warnings: list[str]


class Utilisations(BaseModel):
    model: int
    checks: dict[str, Utilisation]
    warnings: list[str]
