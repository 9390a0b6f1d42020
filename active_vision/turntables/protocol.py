"""What the exploration loop asks of a source of views.

An angle is the degrees that the table has turned, counter-clockwise seen from above. An
elevation is the degrees of the camera above the table's plane.
"""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.imaging.pictures import Crop, Image, Picture, encode_png, working_image


def shorter_turn(degrees: Any) -> Any:
    """The same turn taken the shorter way round, in [-180, 180)."""
    return (degrees + 180) % 360 - 180


class Pose(NamedTuple):
    angle: float
    elevation: float


@dataclass(frozen=True)
class View:
    """A picture, with the pose really reached."""

    picture: Picture
    angle: float  # in [0, 360)
    elevation: float = 0.0
    path: Path | None = None  # the file that the picture was read from
    frame: int | None = None  # in a video, counted from 0
    time: float | None = None  # in a video, in seconds


class Turntable(ABC):
    """A source of views. A subclass writes `capture`, and sets the attributes that differ."""

    name: str = "object"
    size: int = 128  # the working image's longer side, at most
    color: bool = False
    crop: Crop | None = None
    step: float = 1.0  # the finest step, in degrees
    elevation: float = 0.0  # where the camera stands unless told otherwise
    tilts: bool = False  # whether `capture` accepts other elevations
    rings: tuple[float, ...] = ()  # the elevations of a recording that holds several
    whole_turn: bool = True  # False when the views cover an arc only
    repeatable: bool = True  # whether a pose always gives the same picture; False on a rig
    by_hand: bool = False  # whether a person turns it, and so needs the terminal
    noise: float = 0.0  # the sensor's root mean square noise in one working image
    # Sentences for the result: what was assumed, left out or could not be checked.
    notes: tuple[str, ...] = ()

    @abstractmethod
    def capture(self, angle: float, elevation: float | None = None) -> View:
        """Turn to `angle`, taken modulo 360, or to the nearest angle on offer, and look."""

    def stops(self, start: float = 0.0) -> NDArray[np.float64]:
        """The angles on offer, one finest step apart, in the order met on turning from `start`.

        They rise, and are not wrapped: the last is less than 360 above the first.
        """
        return start % 360 + self.step * np.arange(np.ceil(360 / self.step - 1e-9))

    def working_image(self, view: View) -> Image:
        picture = view.picture if self.crop is None else self.crop.apply(view.picture)
        return working_image(picture, self.size, self.color)

    def save_originals(self, poses: Sequence[Pose], folder: Path) -> list[Path]:
        """Write the untouched picture of each pose into `folder`. For repeatable sources."""
        paths = []
        for number, pose in enumerate(poses):
            view = self.capture(*pose)
            if view.path is None:
                paths.append(folder / f"{number:03d}.png")
                paths[-1].write_bytes(encode_png(view.picture))
            else:
                paths.append(shutil.copyfile(view.path, folder / view.path.name))
        return paths

    def describe(self) -> dict[str, Any]:
        """What a saved run records of its source, as JSON. It must hold no secret."""
        opened = {"name": self.name, "size": self.size, "color": self.color, "step": self.step}
        return opened | {"notes": list(self.notes)}

    def resume(self, poses: Sequence[Pose], images: Sequence[Image]) -> int:
        """Take up a scan that saw these images. Say how many, from the first, still hold."""
        again = self.working_image(self.capture(*poses[-1]))
        if again.shape != images[-1].shape or not np.allclose(again, images[-1], atol=1e-4):
            raise InputError(f"{self.name} has changed since this run began. Start a new run.")
        return len(poses)

    def confirm(self) -> None:  # noqa: B027
        """Called after the last capture. Raise `RunError` if the scan cannot be trusted."""

    def close(self) -> None:  # noqa: B027
        """Let go of the simulator, the files or the hardware."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
