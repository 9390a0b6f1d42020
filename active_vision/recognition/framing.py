"""The part of a picture that an object is judged by. It is the same when enrolling and after."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from active_vision.imaging.crop import check_crop, find_crop
from active_vision.imaging.pictures import Crop, Picture
from active_vision.recognition.features import FRAME, SIDE, busy_pixels, framed

SAMPLES = 10  # pictures that are compared to find what turns
PADDING = 0.08  # of a box, on each side: the object will not be put back on the same spot

_CORNERS = np.hypot(*(np.indices((SIDE, SIDE)) * 2 / (SIDE - 1) - 1)) > 1.05


class Box(NamedTuple):
    """As shares of a picture's width and height, so that it fits any resolution."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)

    @property
    def enough_pixels(self) -> float:
        """The shorter side of a picture beyond which more pixels add nothing within this box."""
        return max(4, 1 / min(self.right - self.left, self.bottom - self.top)) * FRAME

    def cut(self, picture: Picture) -> Picture:
        height, width = picture.shape[:2]
        x, y = int(self.left * width), int(self.top * height)
        right, bottom = round(self.right * width), round(self.bottom * height)
        return picture[y : max(bottom, y + 1), x : max(right, x + 1)]

    def serves_for(self, other: "Box") -> bool:
        shared = Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return shared.area >= 0.85 * other.area and other.area >= 0.5 * self.area


def choose_box(pictures: Sequence[Picture], crop: Crop | None, in_use: Iterable[Box]) -> Box:
    """The crop if there is one, else what turns if the rest is cluttered, else everything.

    A box in use is taken if it will do, since each one costs time for every later picture.
    """
    if crop is None:
        wanted = _clear_of_clutter(pictures)
    else:
        wanted = _as_box(check_crop(crop, pictures[0].shape[1::-1]), pictures[0], 0)
    if wanted == Box():
        return wanted
    return next((box for box in in_use if box.serves_for(wanted)), wanted)


def _clear_of_clutter(pictures: Sequence[Picture]) -> Box:
    """Clutter would fill the signature, and make the empty table look like the object."""
    sample = pictures[:: max(len(pictures) // SAMPLES, 1)]
    if len(sample) < 3 or len({picture.shape for picture in sample}) > 1:
        return Box()
    busy = np.min([busy_pixels(framed(picture)) for picture in sample], axis=0)
    cornered = busy[_CORNERS].mean()
    if cornered < 0.25 or (crop := find_crop(sample)) is None:
        return Box()
    # The plain side of a mug stands still too, but it does not reach into the corners.
    outside = 1 - _as_box(crop, sample[0], 0).cut(busy).sum() / busy.sum()
    cluttered = outside > np.interp(cornered, (0.25, 0.6), (0.7, 0.2))
    return _as_box(crop, sample[0], PADDING) if cluttered else Box()


def _as_box(crop: Crop, picture: Picture, padding: float) -> Box:
    corner, size = np.reshape(crop, (2, 2)) / picture.shape[1::-1]
    edges = np.concatenate([corner - padding * size, corner + (1 + padding) * size])
    return Box(*edges.clip(0, 1).round(6).tolist())
