"""The record of one view. Progress, figures, reports and files all read these."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.exploration.spool import Held
from active_vision.geometry import Pose
from active_vision.imaging.pictures import Image
from active_vision.turntables import View

type FeatureMap = Callable[[Image], ArrayLike]


@dataclass(slots=True)
class Capture:
    """One move and one picture."""

    angle: float  # reached, in [0, 360)
    elevation: float
    residual: float  # against the eigenspace as it stood before this capture
    admitted: bool  # whether it then joined the eigenspace
    reason: str  # why the policy came here
    held: Held = field(repr=False, compare=False)  # `image`, which waits on disk if it is large
    view: View = field(repr=False, compare=False)  # the untouched picture, its mask and its camera
    entry: int = field(repr=False, compare=False)  # its number in the journal
    origin: dict[str, Any]  # its file, or its frame and time
    # These two are settled when the run ends.
    salient: bool = False
    kept: bool = False  # saved under views/: it is salient, or `views` or `max_gap` asks for it

    @property
    def image(self) -> Image:
        """The working image."""
        return np.asarray(self.held)

    @property
    def pose(self) -> Pose:
        return Pose(self.angle, self.elevation)


def as_vector(image: Held, features: FeatureMap | None, like: Held | None = None) -> Held:
    """What the eigenspace sees of a working image: its pixels, or its features."""
    if features is None:
        return image.ravel()
    vector = np.array(features(np.asarray(image)), np.float64).ravel()
    if not (0 < len(vector) == len(vector if like is None else like) and np.isfinite(vector).all()):
        raise InputError("The features of every picture must be finite, and of one length.")
    return vector
