"""What an exploration asks of a source of views."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from active_vision.errors import InputError
from active_vision.geometry import Pose, ViewSpace
from active_vision.geometry.pose import Vector
from active_vision.geometry.space import SPHERE_STEP
from active_vision.imaging.pictures import DEFAULT_SIZE, Crop, Image, working_image
from active_vision.turntables.view import View


class Turntable(ABC):
    """A source of views. A subclass writes `capture`, and sets the attributes that differ."""

    name: str = "object"
    size: int = DEFAULT_SIZE  # the working image's longer side, at most
    color: bool = False
    crop: Crop | None = None
    step: float = 1.0  # the finest step, in degrees
    sphere_step: float | None = None  # the same on the sphere, if not the usual 4 degrees
    elevation: float = 0.0  # where the camera stands unless told otherwise
    tilts: bool = False  # whether `capture` accepts other elevations
    whole_turn: bool = True  # False when the views cover an arc only
    repeatable: bool = True  # whether a pose always gives the same picture; False on a rig
    by_hand: bool = False  # whether a person turns it, and so needs the terminal
    noise: float = 0.0  # the sensor's root mean square noise in one working image
    # Sentences for the result: what was assumed, left out or could not be checked.
    notes: tuple[str, ...] = ()

    @abstractmethod
    def capture(self, angle: float, elevation: float | None = None) -> View:
        """Turn to `angle`, taken modulo 360, or to the nearest angle on offer, and look."""

    def look_from(self, pose: Pose) -> View:
        if not self.tilts and pose.elevation != self.elevation:
            raise InputError(f"{self.name} has one elevation, so it cannot look from {pose}.")
        return self.capture(pose.angle, pose.elevation if self.tilts else None)

    def stops(self, start: float = 0.0) -> Vector:
        """The angles on offer, one finest step apart, in the order met on turning from `start`.

        They rise, and are not wrapped: the last is less than 360 above the first.
        """
        return ViewSpace.ring(self.step, start=start).stops

    def view_space(
        self,
        start: float = 0.0,
        elevations: Sequence[float] | None = None,
        sphere: Sequence[float] | None = None,
    ) -> ViewSpace:
        """The poses on offer: the usual ones, or those on these rings or this band."""
        self._check_choice(start, elevations, sphere)
        if sphere is not None:
            step = self.sphere_step or max(self.step, SPHERE_STEP)
            return self.check_space(ViewSpace.sphere(sphere[0], sphere[1], step, start))
        rings = self.elevation if elevations is None else elevations
        return self.check_space(
            ViewSpace.grid(self.stops(start), rings, whole_turn=self.whole_turn)
        )

    def check_space(self, space: ViewSpace) -> ViewSpace:
        """Refuse poses that are out of reach, before anything moves."""
        if not self.tilts and space.elevations != (self.elevation,):
            raise InputError(f"{self.name} has one elevation, {self.elevation:g} degrees.")
        return space

    def _check_choice(
        self, start: float, elevations: Sequence[float] | None, sphere: Sequence[float] | None
    ) -> None:
        if not np.isfinite(start):
            raise InputError(f"The start is {start}; give an angle in degrees.")
        if sphere is not None and (elevations is not None or len(sphere) != 2):
            raise InputError("Give the sphere as its lowest and highest elevation, and no others.")
        if sphere is not None and sphere[0] > sphere[1]:
            raise InputError("Give the sphere's lowest elevation first, and then its highest.")
        if not self.tilts and (elevations is not None or sphere is not None):
            raise InputError(f"{self.name} has one elevation. Leave out elevations and sphere.")

    def working_image(self, view: View) -> Image:
        picture = view.picture if self.crop is None else self.crop.apply(view.picture)
        return working_image(picture, self.size, self.color)

    def describe(self) -> dict[str, Any]:
        """What a saved run records of its source, as JSON. It must hold no secret."""
        opened = {"name": self.name, "size": self.size, "color": self.color, "step": self.step}
        return opened | {"notes": list(self.notes)}

    def resume(self, poses: Sequence[Pose], images: Sequence[Image]) -> int:
        """Take up a scan that saw these images. Say how many, from the first, still hold."""
        for pose, image in zip(poses, images, strict=True):
            again = self.working_image(view := self.look_from(pose))
            tolerance = 1e-4 if self.repeatable else 1e-4 + 8 * self.noise
            if again.shape != image.shape or not np.allclose(again, image, atol=tolerance):
                changed = view.path or f"The view of {self.name} at {pose.angle:g} degrees"
                raise InputError(f"{changed} has changed since this run began. Start a new run.")
        return len(poses)

    def confirm(self) -> None:  # noqa: B027
        """Called after the last capture. Raise `RunError` if the scan cannot be trusted."""

    def close(self) -> None:  # noqa: B027
        """Let go of the simulator, the files or the hardware."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
