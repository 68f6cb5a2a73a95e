"""Whether a new version may go live by itself. Retraining must never absorb damage."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from models.damage.diagnosis import WEATHER_MARGIN
from models.reports import DamageReport, FieldReport, ReportedChange

type Promotions[R] = Sequence[tuple[R, bool]]
"""The reports of the versions that went live, in order, and whether an admin put each there."""

# By judgement: tighter limits catch a smaller loss, and hold more sound versions for an admin.
SOFTER = {"overall": 0.025, "span": 0.04}
"""Fractions of the stiffness."""
SOFTER_SPRING = 0.3
OTHER_GAIN = 0.1
LOWER_FREQUENCIES = 0.01
LESS_ACCURATE = 0.06
"""On about a hundred simulated cases, a smaller fall can be chance."""
APART = 0.05
REJECTED = 0.3
"""The share of new "healthy" recordings in which the live model may find a change."""


def _yardsticks[R](promotions: Promotions[R], is_calibrated: Callable[[R], bool]) -> list[R]:
    """Give the calibrated versions since an admin last chose one, newest first.

    All of them count, or a slow loss could pass in steps that are each too small.
    """
    calibrated = [(report, by_admin) for report, by_admin in promotions if is_calibrated(report)]
    chosen = max((k for k, (_, by_admin) in enumerate(calibrated) if by_admin), default=0)
    return [report for report, _ in reversed(calibrated[chosen:])]


def _softer(new: FieldReport, before: FieldReport) -> Iterator[str]:
    for name, now in new["stiffness"].items():
        old = before["stiffness"][name]
        if now["value"] < old["value"] * (1 - SOFTER[name.split()[0]]):
            yield (
                f"the structure is softer than it was: stiffness, {name}, "
                f"fell from {old['value']:.3f} to {now['value']:.3f} of that drawn"
            )
    # The supports and the gauges' gains are fitted too, and could take up a loss in its place.
    for name, now in new["springs"].items():
        old = before["springs"][name]
        fall = old["value"] - now["value"]
        if fall > max(SOFTER_SPRING * old["value"], 3 * np.hypot(old["std"], now["std"])):
            yield f"the {name} fell by {fall / old['value']:.0%}"
    for name in sorted(new["gauges"].keys() & before["gauges"].keys()):
        was, gain = (each["gauges"][name]["gain"] for each in (before, new))
        is_tested = 1 not in (was, gain)
        if is_tested and abs(gain / was - 1) > OTHER_GAIN:
            yield (
                f"sensor {name}: its response to known loads changed by {gain / was - 1:+.0%}: "
                "sensor fault or local damage"
            )


def _response_changes(report: FieldReport) -> list[ReportedChange]:
    """A step in a zero is never learnt, so it cannot be absorbed."""
    return [change for change in report["changes"] if change["kind"] != "zero"]


def _unchecked(new: FieldReport, live: FieldReport) -> Iterator[str]:
    """A check that cannot be made is an objection, unless the live version lacked it too."""
    for kind, why in new["unchecked"].items():
        if kind not in live.get("unchecked", ()):
            yield why
    if live["quiet_instants"] and not new["quiet_instants"]:
        yield f"it has lost the gauges' zeros: {new['gauges_not_learnt']}"
    if live["quiet_instants"] and live["validation"] and not new["comparison"]:
        yield "there are no held-out readings on which to compare it with the live version"


def _field(new: FieldReport, promotions: Promotions[FieldReport]) -> Iterator[str]:
    yardsticks = _yardsticks(promotions, lambda report: report["calibrated"])
    if new["calibrated"]:
        yield from next(filter(None, ([*_softer(new, each)] for each in yardsticks)), [])
    elif yardsticks:
        yield "it has lost the load test or the frequencies that calibrated the stiffness"
    accepted = [
        r["data"]["last"] or "" for r, by_admin in promotions if by_admin and _response_changes(r)
    ]
    for change in _response_changes(new):
        if change["time"] > max(accepted, default=""):
            yield f"{change['message']}, at {change['time']}"
    yield from _unchecked(new, promotions[-1][0])
    if new["comparison"] and new["comparison"]["worse"]:
        yield "it predicts held-out readings less well than the live version"
    if "strong_form" in new and (apart := new["strong_form"]["errors"]["moments"]) > APART:
        yield f"its moments are {apart:.0%} from those of the default method"


def _frequency_change(new: DamageReport, before: DamageReport) -> float:
    ratios = np.log(np.divide.outer(new["frequencies"], before["frequencies"]))
    return float(np.median(ratios[range(len(ratios)), abs(ratios).argmin(axis=1)]))


def _unjudged(new: DamageReport, live: DamageReport) -> Iterator[str]:
    """Say what the new baseline holds, or leaves out, that the live version could not vouch for."""
    for name, why in new["excluded_sensors"].items():
        if name not in live["excluded_sensors"]:
            yield f"sensor {name} is {why}, so a change at it could not be checked"
    seen, known = new["temperatures"] or (), live["temperatures"]
    if known and (beyond := [t for t in seen if abs(t - np.clip(t, *known)) > WEATHER_MARGIN]):
        yield (
            f"the live version has seen {known[0]:.0f} to {known[1]:.0f} °C, so it could not check "
            f"the recordings labelled healthy at {beyond[0]:.0f} °C"
        )


def _damage(new: DamageReport, promotions: Promotions[DamageReport]) -> Iterator[str]:
    comparison, live = new["comparison"], promotions[-1][0]
    if yardsticks := _yardsticks(promotions, lambda report: report["tied"]):
        if not new["tied"]:
            yield "it has lost the baseline that tied the live version to the structure"
        elif (fall := -min(_frequency_change(new, old) for old in yardsticks)) > LOWER_FREQUENCIES:
            yield f"the structure is softer than it was: its frequencies fell by {fall:.1%}"
    if comparison and comparison["new_healthy_rejected"] > REJECTED:
        yield (
            f"the live version finds a change in {comparison['new_healthy_rejected']:.0%} of the "
            "recordings newly labelled healthy"
        )
    if comparison and comparison["worse"]:
        yield "it classifies held-out recordings less well than the live version"
    if live["tied"]:
        yield from _unjudged(new, live)
    accuracy = new["confusion"]["accuracy"] if "confusion" in new else None
    if accuracy is not None and accuracy < live["confusion"]["accuracy"] - LESS_ACCURATE:
        yield "it classifies the full-order cases less well than the live version"


OBJECTIONS: dict[str, Callable[[Any, Promotions[Any]], list[str]]] = {
    "field": lambda new, promotions: [*_field(new, promotions)],
    "damage": lambda new, promotions: [*_damage(new, promotions)],
}
