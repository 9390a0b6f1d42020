"""Comparing the pictures of a fixed camera, whose brightness may drift."""

import cv2
import numpy as np

from active_vision.imaging.exposure import match_exposure
from active_vision.imaging.pictures import Image, shrink

Thumbnail = Image  # a working image made small and smooth, so that motion stands out from noise

_THUMBNAIL_SIZE = 128


def thumbnail(image: Image) -> Thumbnail:
    return np.asarray(cv2.GaussianBlur(shrink(image, _THUMBNAIL_SIZE), (5, 5), 1.0))


def gap(one: Thumbnail, other: Thumbnail) -> float:
    """The largest difference anywhere: a small mark that moves counts as much as a large one."""
    return float(np.abs(match_exposure(one, other) - other).max())


def sure_gap(one: Thumbnail, other: Thumbnail) -> float:
    """The part of `gap` that no drift explains, even in half burnt-out pixels that ignore it."""
    matched = match_exposure(one, other)
    return float((np.abs(matched - other) - np.abs(matched - one)).max())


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
