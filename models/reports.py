"""The reports of jobs. They are stored as JSON, so the keys' names must hold."""

from typing import Any, NotRequired, TypedDict


class Finding(TypedDict):
    value: float
    std: float
    identified: bool


class GaugeFinding(TypedDict):
    """In the sensor's own unit, for its latest calibration."""

    zero: float
    drift: float
    per_kelvin: float
    noise: float
    gain: float
    movement: NotRequired[float]


class ReportedChange(TypedDict):
    sensor: str | None
    time: str
    kind: str
    size: float
    message: str


class FieldComparison(TypedDict):
    instants: int
    log_score_gain: float
    standard_error: float
    worse: bool


class StructureFindings(TypedDict):
    calibrated: bool
    stiffness: dict[str, Finding]
    stiffness_profile: dict[str, list[float]]
    springs: dict[str, Finding]
    thermal_expansion: float
    not_identified: list[str]


class CalibrationReport(StructureFindings):
    gauges: dict[str, GaugeFinding]
    quiet_instants: int
    gauges_not_learnt: str | None
    zeros_in_doubt: NotRequired[bool]
    frequencies: list[float]
    changes: list[ReportedChange]
    unchecked: NotRequired[dict[str, str]]
    loss: dict[str, float]


class DataUsed(TypedDict):
    instants: int
    known_loads: int
    recordings: int
    held_out_instants: int
    first: str | None
    last: str | None


class Convergence(TypedDict, total=False):
    """Each kind of structure gives those figures of its discretisation that it has."""

    errors: dict[str, float]
    tolerances: dict[str, float]
    neurons: int
    hidden_layer_trained: bool
    output_weights: int
    unknowns: int
    drawn_frequencies: list[float]


class DeepTraining(TypedDict):
    steps: int
    loss: float
    weights: dict[str, float]
    losses: list[list[float]]


class StrongFormReport(DeepTraining):
    """It also holds the fields of its recipe."""

    load_as_input: bool
    errors: dict[str, float]


class Additions(TypedDict, total=False):
    """The job adds these to what the training gave."""

    movement: dict[str, object]
    """As the API gives it."""
    strong_form: StrongFormReport
    device: str


class FieldReport(Convergence, CalibrationReport, Additions):
    data: DataUsed
    load_scale: dict[str, float] | None
    validation: dict[str, dict[str, float]]
    comparison: FieldComparison | None


class Tally(TypedDict):
    recordings: int
    right: int
    right_by_other: int
    worse: bool
    new_healthy_rejected: NotRequired[float]


class Confusion(TypedDict):
    true: list[str]
    answered: list[str]
    counts: list[list[int]]
    accuracy: float


class ReductionReport(TypedDict):
    """Each gives the `full` and `reduced` sizes, and its error."""

    mechanical: dict[str, float]
    thermal: dict[str, float]


class SimulationReport(TypedDict, total=False):
    drawn_frequencies: list[float]
    reduction: ReductionReport
    confusion: Confusion


class DamageReport(SimulationReport):
    method: str
    tied: bool
    healthy_recordings: int
    damaged_recordings: int
    skipped_recordings: int
    frequencies: list[float]
    temperatures: tuple[float, float] | None
    excluded_sensors: dict[str, str]
    comparison: Tally | None
    parts_from_other_workers: NotRequired[int]
    device: NotRequired[str]


class Layout(TypedDict):
    sensors: int
    error: float
    worth: NotRequired[dict[str, float]]
    """For the existing one: the fraction by which the error grows without each sensor."""


class PlacementReport(TypedDict):
    goal: str
    measure: str
    error: float
    sensors: list[dict[str, Any]]
    kept: list[str]
    curve: list[Layout]
    existing: Layout | None
