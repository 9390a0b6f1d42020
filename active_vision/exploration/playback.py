"""A run as a model of its object, which can be looked at from any angle."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.exploration.capture import Capture
from active_vision.exploration.turn import Turn
from active_vision.geometry import ViewSpace, shorter_turn
from active_vision.geometry.pose import HAIR
from active_vision.imaging.pictures import Image, Picture, full_scale, shrink, working_image
from active_vision.turntables import SourceOptions

_TWINS = 0.25  # of the threshold; views that differ by more are not the same to the eye
_NEAR = 0.1  # degrees; a capture this near to a frame takes its place, since a rig is not exact


class Frame(NamedTuple):
    angle: float
    picture: Picture
    captured: bool  # False if it is made up


@dataclass
class Frames:
    """The pictures of a turn. Each is made when it is reached."""

    angles: Sequence[float]
    make: Callable[[float], Frame]

    def __len__(self) -> int:
        return len(self.angles)

    def __iter__(self) -> Iterator[Frame]:
        return map(self.make, self.angles)


@dataclass
class Playback:
    rings: dict[float, dict[float, Capture]]  # by elevation and angle, which may pass 360 on an arc
    whole_turn: bool
    threshold: float
    complete: bool  # whether every capture has its original, or only those that were kept
    _turns: dict[float, Turn] = field(default_factory=dict)

    def view_at(self, angle: float, elevation: float | None) -> Image:
        if not math.isfinite(angle := float(angle)):
            raise InputError(f"The angle is {angle}; give a number of degrees.")
        if (ring := self._ring(elevation)) not in self._turns:
            images = [capture.image for capture in self.rings[ring].values()]
            self._turns[ring] = Turn(images.__getitem__, self.whole_turn, self.rings[ring])
        gap, share = (turn := self._turns[ring]).locate(angle)
        if share and gap not in turn.gaps:
            raise InputError(
                f"This run saw an arc from {turn.angles[0] % 360:g} to {turn.angles[-1] % 360:g} "
                f"degrees, and {angle:g} lies outside it."
            )
        return turn.view(gap, share).copy()

    def frames(self, step: float, elevation: float | None, size: int | None) -> Frames:
        SourceOptions(step=step)  # checks its range
        if size is not None and not size >= 1:
            raise InputError(f"size is {size}; give 1 pixel or more.")
        ring = self.rings[self._ring(elevation)]
        angles, shown = zip(*self._stand_ins(ring).items(), strict=True)
        model = shrink(shown[0].view.picture, size or math.inf)

        @lru_cache(4)  # a gap's two ends, and their neighbours
        def original(number: int) -> Image:
            """Only their working images had to be alike, so each is made like the first."""
            image = working_image(shown[number].view.picture, max(model.shape[:2]), model.ndim == 3)
            return np.asarray(cv2.resize(image, model.shape[1::-1]))

        def make(angle: float) -> Frame:
            gap, share = turn.locate(angle)
            view = turn.view(gap, share) * full_scale(model)
            picture = (view if model.dtype.kind == "f" else view.round()).astype(model.dtype)
            number = turn.numbers[gap]
            return Frame(angle, picture, not share and shown[number] is ring[angles[number]])

        turn = Turn(original, self.whole_turn, angles)
        if self.whole_turn:  # through the first capture, and so through all if they are even
            stops = ViewSpace.ring(step, start=next(iter(ring)) % step).poses[:, 0]
        elif len(stops := np.array(turn.angles)) > 1:
            stops = ViewSpace.arc(stops[0], stops[-1], step).poses[:, 0]
        return Frames(snapped(stops % 360, angles, min(_NEAR, step / 4)), make)

    def _ring(self, elevation: float | None) -> float:
        for ring in self.rings:
            if elevation is None or abs(ring - elevation) < HAIR:
                return ring
        listed = ", ".join(f"{ring:g}" for ring in self.rings)
        raise InputError(f"This run has no ring at elevation {elevation:g}. It has {listed}.")

    def _stand_ins(self, ring: dict[float, Capture]) -> dict[float, Capture]:
        """At each angle that has one, the capture whose original shows it: its own, or a twin's."""
        if self.complete:
            return ring
        kept = [c for captures in self.rings.values() for c in captures.values() if c.kept]
        twins, apart = {}, {}
        for angle, capture in ring.items():
            others = [capture] if capture.kept else kept
            norms = [cv2.norm(capture.image, other.image) for other in others]
            twins[angle], apart[angle] = others[int(np.argmin(norms))], min(norms)
        limit = max(_TWINS * self.threshold * kept[0].image.size ** 0.5, min(apart.values()))
        return {angle: twin for angle, twin in twins.items() if apart[angle] <= limit}


def snapped(angles: ArrayLike, marks: Sequence[float], within: float) -> list[float]:
    """Each angle gives way to a mark that is less than `within` degrees from it."""
    apart = abs(shorter_turn(np.asarray(angles)[..., None] - np.array(marks)))
    nearest = np.take(marks, apart.argmin(axis=1)) % 360
    return list(dict.fromkeys(np.where(apart.min(axis=1) < within, nearest, angles).tolist()))
