"""The records of the archive's format 2: trained models, and the summaries of retired readings.

To rename an attribute, keep its stored name and give it as `stored="attribute"`.
"""

from models.assessment.coverage import Coverage
from models.assessment.crossings import Events
from models.assessment.envelope import Extremes
from models.assessment.rainflow import Cycles
from models.damage.features import ModeSet
from models.damage.model import DamageModel
from models.damage.networks import Convolutional, Scorer
from models.damage.reference import Reference, Signatures, Spread
from models.description.sensors import Calibration
from models.inference.instants import Instants
from models.inference.model import FieldModel, SensorCalibration
from models.mechanics import kinds
from models.records import Record
from models.strong_form.estimator import StrongFormModel
from models.strong_form.network import DeepNetwork, Scales

_FIELD = "fine coarse shapes gauges learnt calibrated_root gradient_error load_odds"
_RECORDS = [
    *kinds.RECORDS,
    Record("field_model", FieldModel, _FIELD),
    Record(
        "sensor_calibration",
        SensorCalibration,
        "noise gain_error gain knots zeros warming gradient",
        calibration="declared",
    ),
    Record("declared_calibration", Calibration, "since gain offset"),
    Record("strong_form_model", StrongFormModel, f"{_FIELD} deep"),
    Record("deep_network", DeepNetwork, "scales layers"),
    Record("scales", Scales, "plate pressure load_as_input"),
    Record(
        "damage_model",
        DamageModel,
        "sample_rate duration shares reference signatures scorer temperatures baseline excluded "
        "trained_on convolutional",
    ),
    Record("reference", Reference, "modes mean centre slopes covariance spread alarms"),
    Record("modes", ModeSet, "frequencies shapes"),
    Record("spread", Spread, "mean std count"),
    Record("signatures", Signatures, "classes linear quadratic sizes odds simulated"),
    Record("scorer", Scorer, "layers"),
    Record("convolutional", Convolutional, "shares convolutions dense"),
    Record("extremes", Extremes, "value std time instants fits_no_load coverage"),
    Record("crossings", Events, "start end samples peaks times misfits coverage"),
    Record("cycles", Cycles, "bins residue runs instants fast_steps"),
    Record(
        "coverage",
        Coverage,
        "first last longest_step instants fast_steps covered unknown_gradients misfits warm",
    ),
    Record("instants", Instants, "sensors times readings known_loads"),
]
BY_NAME = {record.name: record for record in _RECORDS}
BY_KIND = {record.kind: record for record in _RECORDS}
