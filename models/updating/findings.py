"""What a calibrated model says about the structure and its gauges, for the version's report."""

import numpy as np

from models.arrays import Array
from models.inference.model import FieldModel
from models.mechanics.parameters import modulus, stiffness_shapes
from models.mechanics.statics import LinearStructure
from models.reports import Finding, GaugeFinding, StructureFindings
from models.structure import Structure
from models.updating.movement import Movement

IDENTIFIED = 0.6  # By judgement: at more, the prior would pass for a finding.
"""A quantity counts as identified once its std is under this fraction of the prior's."""
STATIONS = 16  # On each span, by judgement: more would only lengthen the report's profile.


def _finding(value: float, slopes: Array, root: Array) -> Finding:
    """`slopes` is how it moves with each parameter."""
    std = float(np.linalg.norm(slopes @ root))
    is_identified = bool(std < IDENTIFIED * np.linalg.norm(slopes))
    return {"value": float(value), "std": std, "identified": is_identified}


def structure_findings(
    drawn: LinearStructure, model: FieldModel, has_known_forces: bool
) -> StructureFindings:
    built, root, spans = model.fine, model.parameter_root, np.array(drawn.deck.spans)
    stations = np.outer(spans, np.arange(STATIONS) + 0.5) / STATIONS
    u = (built.deck.u_lines[:-1, None] + stations).ravel()
    factors, shapes = modulus(built.deck, built.profile, u), stiffness_shapes(built.deck, u)
    count = len(shapes)

    def average(weights: Array) -> Finding:
        weights = weights / weights.sum()
        return _finding(weights @ factors, shapes @ (weights * factors), root[:count])

    in_span = np.repeat(np.eye(len(spans)), STATIONS, axis=1)
    stiffness = {"overall": average(spans @ in_span)}
    stiffness |= {f"span {number}": average(row) for number, row in enumerate(in_span, 1)}
    values = dict(zip(built.springs.names, built.springs.values, strict=True))
    springs = {
        name: _finding(values[name], slopes, root[count:])
        for name, slopes in zip(drawn.springs.names, drawn.springs.slopes, strict=True)
    }
    scale = "a stiffer structure from a lighter load: that takes a load test or recordings"
    vague = [] if has_known_forces else [scale]
    vague += [f"stiffness, {name}" for name, found in stiffness.items() if not found["identified"]]
    vague += [name for name, found in springs.items() if not found["identified"]]
    return {
        "calibrated": has_known_forces,
        "stiffness": stiffness,
        "stiffness_profile": {"u": u.tolist(), "value": factors.tolist()},
        "springs": springs,
        "thermal_expansion": built.deck.material.thermal_expansion,
        "not_identified": vague,
    }


def gauge_findings(structure: Structure, model: FieldModel) -> dict[str, GaugeFinding]:
    findings: dict[str, GaugeFinding] = {}
    for sensor in structure.gauges:
        for learnt in model.learnt.get(sensor.id, [])[-1:]:
            unit = learnt.declared.gain
            findings[sensor.id] = {
                "zero": learnt.declared.offset + learnt.zeros[-1] / unit,
                "drift": (learnt.zeros[-1] - learnt.zeros[0]) / unit,
                "per_kelvin": learnt.warming / unit,
                "noise": learnt.noise / abs(unit),
                "gain": learnt.gain,
            }
    return findings


def without_movement(
    findings: dict[str, GaugeFinding], model: FieldModel, movement: Movement
) -> dict[str, GaugeFinding]:
    """Give `gauge_findings` in which what the structure did is no part of the drift."""

    def split(name: str, found: GaugeFinding) -> GaugeFinding:
        own = model.learnt[name][-1]
        grown = movement.at(own.knots[-1]) - movement.at(own.knots[0])
        moved = movement.readings.get(name, 0) * grown / own.declared.gain
        return found | {"drift": found["drift"] - moved, "movement": moved}

    if movement.state != "moved":
        return findings
    return {name: split(name, found) for name, found in findings.items()}
