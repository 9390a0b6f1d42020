"""What photographs and videos share: a fixed set of views, each read when it is needed."""

import logging
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.imaging.defects import blurred, runs, sensor_noise
from active_vision.imaging.pictures import Image, Picture
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.protocol import Turntable, View, shorter_turn
from active_vision.turntables.recorded.pictures import some

Angles = NDArray[np.float64]

_log = logging.getLogger(__name__)


class RecordedView(View):
    """A view whose picture is decoded on first use: most callers need the working image only."""

    index: int | None = None  # its place in the recording
    _picture: Picture | Callable[[], Picture]

    @property
    def picture(self) -> Picture:
        if callable(self._picture):
            self.__dict__["_picture"] = self._picture()
        return np.asarray(self._picture)

    @picture.setter
    def picture(self, picture: Picture | Callable[[], Picture]) -> None:
        self.__dict__["_picture"] = picture


class Recording(Turntable):
    """Views at fixed angles, repeated at each elevation in `rings`, and indexed ring by ring."""

    def __init__(
        self, name: str, angles: Angles, options: SourceOptions, rings: tuple[float, ...] = (0.0,)
    ) -> None:
        self.name, self.size, self.color = name, options.size, options.color
        self.angles = np.round(angles, 9) % 360
        self.rings, self.elevation, self.tilts = rings, rings[0], len(rings) > 1
        self._rising = np.sort(self.angles)
        gaps = np.diff(self._rising, append=self._rising[0] + 360)
        *others, widest = np.sort(gaps) if len(gaps) > 1 else (360, 360)
        self.step = round(float(np.median(others)), 9)
        # A few missing views do not make a turn into an arc.
        self.whole_turn = bool(widest <= max(min(2 * others[-1], 180), 20) + 1e-6)
        self._arc_start = (int(gaps.argmax()) + 1) % len(gaps)

    def _inspect(self, thumbnail: Callable[[int], Image], stride: int) -> None:
        """Measure the noise, and name the blurred sectors among every `stride`-th view."""
        count = len(self.angles)
        # Views from far apart, since a video repeats its noise from one frame to the next.
        self.noise = sensor_noise(
            [self._working_image(i) for i in sorted({0, count // 7, count // 3})]
        )
        angles = self.angles[::stride]
        sectors = [
            f"{angles[first]:.0f}" + f" to {angles[last]:.0f}" * (last > first)
            for first, last in runs(blurred([thumbnail(i) for i in range(0, count, stride)]))
        ]
        if sectors:
            self.notes += (
                f"The views at {some(sectors, 8)} degrees are blurred, so little in them looks "
                "new. Take them again to keep their detail.",
            )

    @abstractmethod
    def _picture(self, index: int) -> Picture:
        """Decode a view in full."""

    @abstractmethod
    def _working_image(self, index: int) -> Image:
        """The working image of a view, by the quickest way."""

    @abstractmethod
    def _origin(self, index: int) -> dict[str, Any]:
        """The fields of `View` that say where it came from."""

    def stops(self, start: float = 0.0) -> Angles:
        """From the view nearest to `start`. An arc is taken from end to end, whatever `start`."""
        first = _nearest(self._rising, start)
        if not self.whole_turn and first != self._arc_start:
            first = self._arc_start
            if start:
                _log.warning(
                    "%s covers an arc, which is explored from its end at %g degrees, not from %g.",
                    *(self.name, self._rising[first], start),
                )
        return np.concatenate([self._rising[first:], self._rising[:first] + 360])

    def capture(self, angle: float, elevation: float | None = None) -> View:
        ring = 0 if elevation is None else _nearest(np.array(self.rings), elevation)
        if elevation is not None and abs(self.rings[ring] - elevation) > 0.5:
            offered = ", ".join(f"{ring:g}" for ring in self.rings)
            raise InputError(f"{self.name} was recorded at elevation {offered}, not {elevation:g}.")
        stop = _nearest(self.angles, angle)
        index = ring * len(self.angles) + stop
        decode: Any = partial(self._picture, index)
        view = RecordedView(
            decode, float(self.angles[stop]), self.rings[ring], **self._origin(index)
        )
        view.__dict__["index"] = index
        return view

    def working_image(self, view: View) -> Image:
        if isinstance(view, RecordedView) and view.index is not None:
            return self._working_image(view.index)
        return super().working_image(view)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "views": len(self.angles) * len(self.rings),
            "whole_turn": self.whole_turn,
            "crop": self.crop and list(self.crop),
        }


def check_arc(arc: float | None) -> None:
    if arc is not None and not 0 < arc < np.inf:
        raise InputError(f"arc is {arc:g}; give the degrees from the first view to the last.")


def _nearest(angles: Angles, angle: float) -> int:
    return int(np.abs(shorter_turn(angles - angle)).argmin())
