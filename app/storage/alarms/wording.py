"""What the alarm for a limit's episode says."""

from typing import Any

from app.storage.alarms.schemas import LEVELS
from models.alarms.episodes import STUCK, Episode
from models.alarms.traces import OVERRULED, Sample
from models.damage.recording import UNKNOWN
from models.description.limits import ANY, Limit
from models.description.quantities import BAND, unit_of
from models.structure import Structure
from models.times import SECOND, to_text


def _unit(structure: Structure, limit: Limit) -> str:
    if sensor := structure.sensor_named(limit.sensor or ""):
        return sensor.unit
    name = structure.virtual_named(limit.sensor or "")
    return unit_of(structure.virtual_sensors[name].quantity) if name else ""


def _doubt(episode: Episode, peak: Sample) -> str | None:
    reasons = {
        f"it has read exactly that {STUCK} times or more in a row, so a gauge or the logger may be "
        "stuck, or at the end of its range": episode.stuck_at == peak.value,
        "the other gauges contradict it": peak.support == OVERRULED and not episode.is_borne_out,
    }
    return "; ".join(reason for reason, holds in reasons.items() if holds) or None


def _subject(limit: Limit) -> str:
    if limit.damage:
        return "The probability of damage" + f" in {limit.damage}" * (limit.damage != ANY)
    return limit.sensor or f"The utilisation of {limit.check}"


def _zone(structure: Structure, episode: Episode, peak: Sample) -> str | None:
    if peak.x is None:
        named = [*filter(None, [peak.zone]), *episode.zones]
        return None if not named or named[-1] == UNKNOWN else named[-1]
    zones = structure.damage.zones.items() if structure.damage else ()
    return next((name for name, zone in zones if zone.contains(peak.x, peak.y)), None)


def finding(structure: Structure, limit: Limit, episode: Episode) -> dict[str, Any]:
    """Give the fields of a `Finding`."""
    peak, level, unit = episode.peak, LEVELS[episode.level - 1], _unit(structure, limit)
    assert peak is not None
    doubt, in_unit = _doubt(episode, peak), f" {unit}".rstrip()
    band = f" ± {BAND * peak.std:.2g}" * bool(peak.std)
    when = to_text(peak.time // SECOND * SECOND)
    parts = [f"{_subject(limit)} reached {peak.value:.4g}{band}{in_unit} at {when}"]
    if limit.check and peak.x is not None:
        parts[0] += f", at x = {peak.x:.1f} m, y = {peak.y:.1f} m"
    if (threshold := limit.thresholds.get(episode.level)) is not None:
        parts.append(f"the {level} limit is {threshold:g}{in_unit}")
    if (passes := episode.passes[episode.level - 1]) > 1:
        parts.append(f"it was passed {passes} times")
    if limit.damage == ANY and episode.zones:
        zones = ("a place that cannot be told" if k == UNKNOWN else k for k in episode.zones)
        parts.append(f"it points to {', then '.join(zones)}")
    return {
        "level": level,
        "message": "; ".join(parts) + f". This is in doubt: {doubt}" * bool(doubt),
        "value": peak.value,
        "std": peak.std,
        "unit": unit,
        "peak_time": peak.time,
        "x": peak.x,
        "y": peak.y,
        "zone": _zone(structure, episode, peak),
        "passes": passes,
        "doubt": doubt,
    }
