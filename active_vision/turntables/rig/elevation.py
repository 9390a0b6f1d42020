"""Measuring the camera's elevation from the pictures, which is how the tilt's scale is checked.

A tilt axis cannot go round and bring a picture back. But as the table turns by a small angle t,
the point at (x, y) in the picture rises by t x (sin e - y cos e / f), whatever its depth, where
e is the elevation and f the focal length. That follows from the motion field of a rigid body.
"""

from collections.abc import Callable

import cv2
import numpy as np

from active_vision.errors import RunError
from active_vision.geometry.pose import Vector
from active_vision.imaging.exposure import match_exposure
from active_vision.imaging.pictures import Picture, working_image
from active_vision.turntables.rig.axis import TiltAxis
from active_vision.turntables.rig.scanner import Scanner

_SIZE = 256  # pixels along the longer side
_SIDES = (0.0, 95.0, 190.0, 285.0)
_STEP = 6.0  # degrees between the three pictures of a side
# Outlines and highlights do not move with the surface. On simulated objects they made errors of
# up to 19 degrees with fewer corners than this, and mostly under 4 with more.
_FEWEST_CORNERS = 60
_AIM = 10.0  # degrees by which the start may seem off: the camera need not point at the centre
_RUNGS = (0.03, 0.1, 0.3, 0.7)  # of the way to a limit; each shows whether the next is safe
_REVERSED = " If the view did tilt the right way, negate table.units_per_degree instead."


def check_start(scanner: Scanner, tilt: TiltAxis) -> float | None:
    """Measure the elevation before the axis first moves, and refuse a wrong one."""
    seen = _measure(scanner)
    if seen is not None and abs(seen - tilt.start) > _AIM:
        raise RunError(
            f"The pictures show an elevation of about {seen:.0f} degrees, but tilt.start is "
            f"{tilt.start:g}. Correct that, or move the tilt axis there. Or table.units_per_degree "
            "is wrong, in size or in sign: the table must turn counter-clockwise seen from above."
        )
    return seen


def check_scale(scanner: Scanner, tilt: TiltAxis) -> float | None:
    """Climb in growing steps. Gives the true degrees for one, or None if the pictures cannot."""
    if (first := check_start(scanner, tilt)) is None:
        return None
    room = max(tilt.high - tilt.start, tilt.low - tilt.start, key=abs)
    scale, wrong = 1.0, False
    for rung in _RUNGS:
        if wrong and not tilt.low <= tilt.start + scale * rung * room <= tilt.high:
            break
        scanner.tilt_by(tilt.move, tilt.start + (way := rung * room))
        if (seen := _measure(scanner)) is None:
            if wrong:
                break
            return None
        scale = (seen - first) / way
        # On simulated objects the measure errs by a few degrees, and falls up to 15% short.
        wrong = not -4 - 0.15 * abs(way) < (scale - 1) * abs(way) < 5
    if wrong:
        units = tilt.driver.settings.units_per_degree
        mend = f"it should be about {units / scale:.2g}" if abs(scale) > 0.1 else "it is too small"
        raise RunError(
            f"The tilt axis moves {scale:.2f} degrees for each that it is told to. Either it jams "
            f"or slips, or tilt.units_per_degree is wrong: {mend}, and the gears give the exact "
            "value." + _REVERSED * (scale < -0.1)
        )
    return scale


def elevation_seen(picture_at: Callable[[float], Picture]) -> float | None:
    """From pictures at twelve rising angles. None if the object has too few corners to follow."""
    sides = ([picture_at(side + _STEP * n) for n in range(3)] for side in _SIDES)
    x, y, right, down = np.vstack([_follow_corners(pictures) for pictures in sides]).T
    if len(x) < _FEWEST_CORNERS:
        return None
    _, slope = min(_fit(x, y, down), _fit(y, -x, -right))  # a camera may lie on its side
    return float(np.degrees(np.arcsin(np.clip(-slope / (2 * np.tan(np.radians(_STEP))), -1, 1))))


def _measure(scanner: Scanner) -> float | None:
    def picture_at(angle: float) -> Picture:
        scanner.look(start + angle)
        return scanner.picture

    start = scanner.table.unwrap(0.0)
    return elevation_seen(picture_at)


def _follow_corners(pictures: list[Picture]) -> Vector:
    """A row for each corner that moves steadily: its place from the centre, and its shift."""
    images = [working_image(picture, _SIZE) for picture in pictures]
    first, centre, last = (
        np.round(255 * match_exposure(image, images[1])).astype(np.uint8) for image in images
    )
    change = cv2.absdiff(*(cv2.GaussianBlur(image, (5, 5), 1) for image in (first, last)))
    # An edge shows only the motion across it, so both directions must have some contrast.
    contrasts = cv2.cornerEigenValsAndVecs(centre, 7, 3)[..., :2]
    wanted = cv2.dilate((change > 6).astype(np.uint8), np.ones((3, 3)))
    wanted[contrasts.min(axis=-1) <= 0.15 * contrasts.max(axis=-1)] = 0
    corners = cv2.goodFeaturesToTrack(centre, 300, 0.03, 4, mask=wanted, blockSize=5)
    if corners is None:
        return np.empty((0, 4))
    (old, found, _), (new, found_too, _) = (
        cv2.calcOpticalFlowPyrLK(centre, image, corners, corners.copy(), winSize=(9, 9), maxLevel=2)
        for image in (first, last)
    )
    shift, bend = (np.linalg.norm(way, axis=-1) for way in (new - old, new + old - 2 * corners))
    steady = np.logical_and(found, found_too) & (shift > 2) & (bend < 0.15 * shift + 0.2)
    place = (old + new) / 2 - (np.array(centre.shape[::-1]) - 1) / 2
    return np.asarray(np.dstack([place, new - old])[steady], float)


def _fit(x: Vector, y: Vector, down: Vector) -> tuple[float, float]:
    """The usual error and the slope in x, by least squares with Cauchy's weights."""
    terms, weights = np.column_stack([x, x * y, np.ones_like(x)]), np.ones_like(x)
    for _ in range(20):
        fitted = np.linalg.lstsq(terms * weights[:, None], down * weights)[0]
        errors = np.abs(down - terms @ fitted)
        weights = 1 / np.hypot(1, errors / 0.2)
    return float(np.median(errors)), float(fitted[0])
