"""What limits every answer about a period."""

from app.features.periods.replay import Replay
from app.storage import loads
from models import times
from models.assessment.coverage import Coverage, missed
from models.inference.observations import MAY_EXPAND

MANY_MISFITS = 0.01  # By judgement.
"""Of the instants. Fewer are spikes, which matter only at a peak."""


def why_missed(coverage: Coverage | None, start: int, end: int) -> str | None:
    """Give why the worst of a query's period may not be in its readings."""
    first = None if start == times.EARLIEST else start
    return missed(coverage, first, None if end == times.LATEST else min(end, times.now()))


def warnings_of(replay: Replay, coverage: Coverage | None, start: int, end: int) -> list[str]:
    why = why_missed(coverage, start, end)
    warnings = ([why] if why else []) + replay.version.model.deck.caveats()
    if coverage and coverage.unknown_gradients:
        warnings.append(
            f"the thermal gradient was not measured at {coverage.unknown_gradients:,} of "
            f"{coverage.instants:,} instants: the gauges imply it, and std is widened for it"
        )
    if coverage and coverage.misfits > MANY_MISFITS * coverage.instants:
        warnings.append(
            f"the readings fit no load at {coverage.misfits:,} of {coverage.instants:,} instants, "
            "where lorries may be misjudged or missed: check units, signs and zeros, and calibrate"
        )
    if coverage and coverage.warm:
        warnings.append(f"at {coverage.warm:,} of {coverage.instants:,} instants {MAY_EXPAND}")
    with replay.database.read() as connection:
        if loads.any_in_period(connection, replay.id, start, end):
            warnings.append(
                "the stored loads of this period are treated as unknown; "
                "the field at one of their times uses them"
            )
    return warnings
