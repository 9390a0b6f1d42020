"""How a source is opened. Each field is a keyword of `open_source` and a command-line option."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np

from active_vision.errors import InputError
from active_vision.imaging.pictures import DEFAULT_SIZE, Crop

Kind = Literal["scene", "mesh", "photos", "video", "rig"]

MAX_SIZE = 1024
MIN_STEP = 0.05


def _only_for(*kinds: Kind, default: Any = None) -> Any:
    return field(default=default, metadata={"kinds": kinds})


@dataclass(frozen=True)
class SourceOptions:
    """`None` leaves the choice to the source or its file."""

    size: int = DEFAULT_SIZE  # the working image's longer side, at most
    color: bool = False
    step: float | None = _only_for("scene", "mesh", "rig")  # the finest step, in degrees
    up: str | None = _only_for("scene", "mesh")  # the mesh's axis that points up: z, -y, ...
    renderer: str = _only_for("scene", "mesh", default="tiny")
    gui: bool = _only_for("scene", "mesh", default=False)
    arc: float | None = _only_for("photos", "video")  # degrees that the recording covers
    period: float | None = _only_for("video")  # seconds for one turn
    crop: Crop | Literal["auto"] | None = _only_for("photos", "video", "rig")
    featureless: bool = _only_for("rig", default=False)

    def __post_init__(self) -> None:
        if not 4 <= self.size <= MAX_SIZE:
            raise InputError(f"size is {self.size}; give 4 to {MAX_SIZE} pixels.")
        if self.step is not None and not MIN_STEP <= self.step <= 180:
            raise InputError(f"step is {self.step}; give {MIN_STEP} to 180 degrees.")
        if self.arc is not None and not 0 < self.arc < np.inf:
            raise InputError(f"arc is {self.arc:g}; give the degrees from first view to last.")
        if self.period is not None and not 0 < self.period < np.inf:
            raise InputError(f"period is {self.period:g}; give the seconds that one turn takes.")
        for name, value in vars(self).items():
            if isinstance(value, np.generic):  # a saved run could not record it as JSON
                object.__setattr__(self, name, value.item())

    def unused_by(self, kind: Kind) -> dict[str, Any]:
        """The options that were set but mean nothing to `kind`, with their defaults."""
        return {
            option.name: option.default
            for option in fields(self)
            if kind not in option.metadata.get("kinds", (kind,))
            and getattr(self, option.name) != option.default
        }

    def narrowed_to(self, kind: Kind) -> Self:
        return replace(self, **self.unused_by(kind))
