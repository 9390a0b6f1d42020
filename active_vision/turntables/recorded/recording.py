"""What photographs and videos share: a fixed set of views, each read when it is needed."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.geometry import Pose, ViewSpace, shorter_turn
from active_vision.geometry.pose import Vector, distance
from active_vision.imaging.defects import blurred, runs, sensor_noise
from active_vision.imaging.pictures import Image
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.protocol import Turntable
from active_vision.turntables.recorded.pictures import some
from active_vision.turntables.view import View

_log = logging.getLogger(__name__)


class Recording(Turntable):
    """Views at fixed poses, each read when it is needed.

    Attributes:
        angles: Those of the views, in the recording's order. `elevations` is likewise.
    """

    def __init__(
        self, name: str, angles: Vector, options: SourceOptions, elevations: Vector | float = 0.0
    ) -> None:
        self.name, self.size, self.color = name, options.size, options.color
        self.angles, self.elevations = np.broadcast_arrays(np.round(angles, 9) % 360, elevations)
        self._poses = np.column_stack([self.angles, self.elevations])
        self._space = space = ViewSpace(self._poses)
        self.elevation, self.tilts = space.elevations[0], len(space.elevations) > 1
        self.whole_turn = space.whole_turn
        steps = np.sort(np.diff(stops := space.stops, append=stops[0] + 360))
        self.step = round(float(np.median(steps[: max(1, len(steps) - 1)])), 9)

    def _inspect(self, thumbnail: Callable[[int], Image], stride: int) -> None:
        """Measure the noise, and name the blurred sectors among every `stride`-th view."""
        count = len(self.angles) if self._space.surface else len(self._space.stops)
        # Views from far apart, since a video repeats its noise from one frame to the next.
        self.noise = sensor_noise(
            [self._working_image(i) for i in sorted({0, count // 7, count // 3})]
        )
        angles = self.angles[::stride]
        sectors = [
            f"{angles[first]:.0f}" + f" to {angles[last]:.0f}" * (last > first)
            for first, last in runs(blurred([thumbnail(i) for i in range(0, count, stride)]))
        ]
        if sectors and not self._space.surface:
            self.notes += (
                f"The views at {some(sectors, 8)} degrees are blurred, so little in them looks "
                "new. Take them again to keep their detail.",
            )

    @abstractmethod
    def _view(self, index: int, pose: Pose) -> View:
        """A view that is decoded in full only if its picture is asked for."""

    @abstractmethod
    def _working_image(self, index: int) -> Image:
        """The working image of a view, by the quickest way."""

    def stops(self, start: float = 0.0) -> Vector:
        return self.view_space(start).stops

    def view_space(
        self,
        start: float = 0.0,
        elevations: Sequence[float] | None = None,
        sphere: Sequence[float] | None = None,
    ) -> ViewSpace:
        """From the view nearest to `start`. An arc is taken from end to end, whatever `start`."""
        self._check_choice(start, elevations, sphere)
        space = self._space
        if elevations is not None:
            rings = map(self._ring, elevations)
            space = ViewSpace([pose for ring in rings for pose in space if pose.elevation == ring])
        if sphere is not None:
            if not (band := [pose for pose in space if sphere[0] <= pose.elevation <= sphere[1]]):
                raise InputError(f"{self.name} has no view between those elevations.")
            space = ViewSpace(band, surface=True)
        if start and not space.whole_turn and abs(shorter_turn(start - space[0].angle)) > self.step:
            _log.warning(
                "%s covers an arc, which is explored from its end at %g degrees, not from %g.",
                *(self.name, space[0].angle, start),
            )
        return space.starting_at(start)

    def capture(self, angle: float, elevation: float | None = None) -> View:
        elevation = self.elevation if elevation is None else elevation
        if self._space.surface and elevation not in self.elevations:
            index = int(distance(self._poses, Pose(angle, elevation)).argmin())
        else:
            index = self._index(Pose(angle, self._ring(elevation)))
        return self._view(index, Pose(*self._poses[index].tolist()))

    def _ring(self, elevation: float) -> float:
        """The recorded elevation that this one stands for."""
        if (heights := np.abs(self.elevations - elevation)).min() > 0.5:
            offered = some([f"{ring:g}" for ring in self._space.elevations], 8)
            raise InputError(f"{self.name} was recorded at elevation {offered}, not {elevation:g}.")
        return float(self.elevations[heights.argmin()])

    def working_image(self, view: View) -> Image:
        if view.in_memory:
            return super().working_image(view)
        return self._working_image(self._index(view.pose))

    def _index(self, pose: Pose) -> int:
        """The nearest view at this very elevation."""
        on_ring = self.elevations == pose.elevation
        return int(np.where(on_ring, distance(self._poses, pose), np.inf).argmin())

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "views": len(self.angles),
            "whole_turn": self.whole_turn,
            "crop": self.crop and list(self.crop),
        }
