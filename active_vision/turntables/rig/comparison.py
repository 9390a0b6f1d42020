"""Comparing the pictures of a fixed camera, whose brightness may drift."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from active_vision.imaging.exposure import match_exposure
from active_vision.imaging.pictures import Image, shrink

NEAR = 5.0  # degrees between two angles that are close, but should look different

_THUMBNAIL_SIZE = 128  # a degree then moves the front of an object by a pixel at most


class Grab(NamedTuple):
    """What the camera sent."""

    time: float  # of arrival, by time.monotonic
    thumbnail: Image
    repeat: bool  # the same, byte for byte, as the frame before, and not by the codec's design


class Shot(NamedTuple):
    """What a pose showed, once the picture had settled."""

    target: float  # degrees, not wrapped
    thumbnail: Image
    elevation: float

    def at(self, target: float) -> Self:
        """The same picture, expected at another target."""
        return self._replace(target=target)

    def turned(self, degrees: float) -> Self:
        return self.at(self.target + degrees)


type Seen = Grab | Shot


def thumbnail(image: Image) -> Image:
    """A working image made small and smooth, so that motion stands out from noise."""
    return np.asarray(cv2.GaussianBlur(shrink(image, _THUMBNAIL_SIZE), (5, 5), 1.0))


def difference(one: Seen, other: Seen) -> Image:
    """What is left of the change from `other` to `one`, once their exposures are matched."""
    return match_exposure(one.thumbnail, other.thumbnail) - other.thumbnail


def distance(one: Seen, other: Seen) -> float:
    """The root mean square difference."""
    return float(np.sqrt(np.mean(difference(one, other) ** 2)))


def gap(one: Seen, other: Seen) -> float:
    """The largest difference anywhere: a small mark that moves counts as much as a large one."""
    return float(np.abs(difference(one, other)).max())


def sure_gap(one: Seen, other: Seen) -> float:
    """The part of `gap` that no drift explains, even in half burnt-out pixels that ignore it."""
    return float(unexplained(one, other, reach=0).max())


def unexplained(one: Seen, other: Seen, reach: int = 1) -> Image:
    """How far each pixel of `one` lies outside the range of its neighbourhood in `other`.

    A shift by `reach` pixels explains the rest (after Birchfield and Tomasi, IEEE PAMI 20(4),
    1998), and so does as much as the exposure has drifted.
    """
    matched, square = match_exposure(one.thumbnail, other.thumbnail), np.ones([2 * reach + 1] * 2)
    low, high = cv2.erode(other.thumbnail, square), cv2.dilate(other.thumbnail, square)
    return np.asarray(np.maximum(matched - high, low - matched) - np.abs(matched - one.thumbnail))


def spread(shots: Sequence[Shot]) -> Image:
    """The range of each pixel's values: large where the object turns, and noise elsewhere."""
    return np.asarray(np.ptp([difference(shot, shots[0]) for shot in shots], axis=0))


def progress(seen: Shot, start: Shot, end: Shot) -> float:
    """How far `seen` lies along the way from `start` (0) to `end` (1).

    Only pixels that tell the two apart have a say, so noise and stray light have little.
    """
    way = difference(end, start)
    way[np.abs(way) <= 0.25 * np.abs(way).max()] = 0
    return float(np.vdot(difference(seen, start), way) / (np.vdot(way, way) + 1e-12))
