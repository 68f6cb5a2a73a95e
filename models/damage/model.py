"""What a `damage` job learns."""

from dataclasses import dataclass, field
from typing import Literal

from models.arrays import Array
from models.damage.networks import Convolutional, Scorer
from models.damage.reference import Reference, Signatures

Method = Literal["modal", "convolutional"]


@dataclass(frozen=True)
class DamageModel:
    sample_rate: float
    duration: float
    shares: Array
    """Each channel's usual loudness beside the others."""
    reference: Reference
    signatures: Signatures
    scorer: Scorer | None
    """Absent when no class of damage is known: the model then only detects change."""
    temperatures: tuple[float, float] | None
    """The range that it has seen."""
    baseline: int = 0
    """The healthy recordings that tie it to the real structure."""
    excluded: dict[int, str] = field(default_factory=dict)
    """Channels that were faulty throughout the baseline."""
    trained_on: tuple[str, ...] = ()
    """The ids of the stored recordings that it learnt from."""
    convolutional: Convolutional | None = None
