"""Comparing the pictures of a fixed camera, whose brightness may drift."""

from collections.abc import Sequence

import cv2
import numpy as np

from active_vision.imaging.exposure import match_exposure
from active_vision.imaging.pictures import Image, shrink

Thumbnail = Image  # a working image made small and smooth, so that motion stands out from noise

_THUMBNAIL_SIZE = 128  # a degree then moves the front of an object by a pixel at most


def thumbnail(image: Image) -> Thumbnail:
    return np.asarray(cv2.GaussianBlur(shrink(image, _THUMBNAIL_SIZE), (5, 5), 1.0))


def gap(one: Thumbnail, other: Thumbnail) -> float:
    """The largest difference anywhere: a small mark that moves counts as much as a large one."""
    return float(np.abs(match_exposure(one, other) - other).max())


def sure_gap(one: Thumbnail, other: Thumbnail) -> float:
    """The part of `gap` that no drift explains, even in half burnt-out pixels that ignore it."""
    matched = match_exposure(one, other)
    return float((np.abs(matched - other) - np.abs(matched - one)).max())


def unexplained(one: Thumbnail, other: Thumbnail) -> Image:
    """How far each pixel of `one` lies outside the range of its neighbourhood in `other`.

    A shift by a pixel explains the rest (after Birchfield and Tomasi, IEEE PAMI 20(4), 1998), and
    so does drift, as in `sure_gap`.
    """
    matched, square = match_exposure(one, other), np.ones((3, 3), np.uint8)
    outside = np.maximum(matched - cv2.dilate(other, square), cv2.erode(other, square) - matched)
    return np.asarray(outside - np.abs(matched - one))


def spread(thumbnails: Sequence[Thumbnail]) -> Image:
    """The range of each pixel's values: large where the object turns, and noise elsewhere."""
    return np.asarray(np.ptp([match_exposure(one, thumbnails[0]) for one in thumbnails], axis=0))


def distance(one: Thumbnail, other: Thumbnail) -> float:
    """The root mean square difference."""
    return float(np.sqrt(np.mean(np.square(match_exposure(one, other) - other))))


def progress(seen: Thumbnail, start: Thumbnail, end: Thumbnail) -> float:
    """How far `seen` lies along the way from `start` (0) to `end` (1).

    Only pixels that tell the two apart have a say, so noise and stray light have little.
    """
    way = match_exposure(end, start) - start
    way[np.abs(way) <= 0.25 * np.abs(way).max()] = 0
    return float(np.vdot(match_exposure(seen, start) - start, way) / max(np.vdot(way, way), 1e-12))
