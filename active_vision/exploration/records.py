"""What a run leaves behind. Progress, figures, reports and files all read these records."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.pictures import Image
from active_vision.subspace import Eigenspace

Vector = NDArray[np.float64]


class Observation(NamedTuple):
    """A view as the loop receives it, before it is judged."""

    angle: float
    elevation: float
    image: Image
    origin: dict[str, Any]


@dataclass(frozen=True)
class Capture:
    """One move and one picture."""

    angle: float  # reached, in [0, 360)
    elevation: float
    residual: float  # against the eigenspace as it stood before this capture
    admitted: bool  # whether it then joined the eigenspace
    reason: str  # why the policy came here
    image: Image = field(repr=False, compare=False)  # the working image
    origin: dict[str, Any] = field(default_factory=dict)  # its file, or its frame and time
    salient: bool = False  # settled when the run ends


@dataclass(frozen=True)
class Verification:
    """The final eigenspace's residual at every pose that the source offers, captured or not."""

    angles: Vector
    elevations: Vector
    residuals: Vector

    @property
    def worst_residual(self) -> float:
        return float(self.residuals.max())

    @property
    def mean_residual(self) -> float:
        return float(self.residuals.mean())


@dataclass(frozen=True)
class Run:
    """A finished exploration."""

    source: dict[str, Any]  # from `Turntable.describe`
    policy: str
    features: str | None  # the name of the function that stood in for pixels
    threshold: float
    threshold_derived: bool  # True when the user gave none
    probes: int  # pictures taken beside the captures, only to derive the threshold
    noise: float
    start: float
    captures: tuple[Capture, ...]  # in the order taken
    eigenspace: Eigenspace
    estimated_worst_residual: float  # from the captures alone
    shortfall: str | None  # why the threshold was not reached, as far as the run can tell
    verification: Verification | None
    seconds: float

    @property
    def salient(self) -> tuple[Capture, ...]:
        return tuple(capture for capture in self.captures if capture.salient)

    @property
    def dimension(self) -> int:
        return self.eigenspace.rank

    @property
    def threshold_reached(self) -> bool | None:
        """None when the run saw no sign of failure, but did not measure every angle."""
        if self.shortfall:
            return False
        return True if self.verification else None
