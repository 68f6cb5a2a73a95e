"""From the episodes of a limit to its alarms."""

from sqlalchemy import Connection, select

from app.alarms import store
from app.alarms.schemas import LEVELS
from app.alarms.traces import unit
from app.tables import alarms
from app.times import SECOND, to_text
from models.alarms.description import ANY, Limit
from models.alarms.episodes import Episode, severity
from models.structure import Structure


def _message(limit: Limit, episode: Episode, level: str, unit: str) -> str:
    if limit.damage:
        subject = "The probability of damage" + (
            "" if limit.damage == ANY else f" in {limit.damage}"
        )
    else:
        subject = limit.sensor or f"The utilisation of {limit.check}"
    when = to_text(episode.peak_time // SECOND * SECOND)
    doubt, unit = f" ± {1.96 * episode.std:.2g}" * bool(episode.std), f" {unit}".rstrip()
    return (
        f"{subject} reached {episode.peak:.4g}{doubt}{unit} at {when}; "
        f"the {level} limit is {getattr(limit, level):g}{unit}"
    )


def record(
    connection: Connection, structure_id: str, structure: Structure, name: str, episode: Episode
) -> None:
    """An episode that overlaps an alarm belongs to it, so readings may be looked at twice."""
    limit = structure.limits_in_force[name]
    query = select(alarms).filter_by(structure=structure_id, kind="limit", name=name)
    query = query.where(
        alarms.c.start <= episode.last, store.IS_OPEN | (alarms.c.cleared > episode.start)
    )
    alarm = connection.execute(query.order_by(alarms.c.start.desc()).limit(1)).first()
    if episode.level:
        level, own_unit = LEVELS[episode.level - 1], unit(structure, limit)
        peak = {"level": level, "value": episode.peak, "std": episode.std, "unit": own_unit}
        peak["message"] = _message(limit, episode, level, own_unit)
        if alarm is None:
            period = {"start": episode.start, "last": episode.last}
            alarm = store.open_alarm(connection, structure_id, "limit", name, **peak | period)
        elif episode.level > LEVELS.index(alarm.level) + 1:
            alarm = store.change(connection, alarm, "worsened", **peak)  # type: ignore[arg-type]
        elif level == alarm.level and severity(limit, episode.peak) > severity(limit, alarm.value):
            # Somebody who acknowledged one lorry has not seen a worse one that followed it.
            is_news = (
                alarm.acknowledged is not None and not limit.damage and episode.start > alarm.last
            )
            alarm = store.change(connection, alarm, "worsened" if is_news else None, **peak)  # type: ignore[arg-type]
    if alarm is None or alarm.cleared is not None or episode.last < alarm.last:
        return
    if episode.cleared is not None:
        store.change(connection, alarm, "cleared", last=episode.last, cleared=episode.cleared)
    elif episode.last > alarm.last:
        store.change(connection, alarm, None, last=episode.last)
