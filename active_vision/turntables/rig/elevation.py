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
from active_vision.imaging import tracks
from active_vision.imaging.masks import moving_pixels
from active_vision.imaging.pictures import Picture, as_rgb8, working_image
from active_vision.turntables.rig.axis import TiltAxis
from active_vision.turntables.rig.scanner import Scanner

_SIZE = 256  # pixels along the longer side
_SIDES = (0.0, 95.0, 190.0, 285.0)
_STEP = 6.0  # degrees between the three pictures of a side
# Outlines and highlights do not move with the surface, so a plain object's corners miss the fit by
# more pixels than this. On the built-in scenes such misses came with errors of up to 15 degrees.
_LOOSEST = 0.5
_FEWEST_SHIFTS = 100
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
        # The measure errs by a few degrees. To fall short is the safer fault, so it gets more room.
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
    """From pictures at twelve rising angles. None if the object has too little pattern."""
    angles = [side + _STEP * n for side in _SIDES for n in range(3)]
    images = [working_image(picture_at(angle), _SIZE, color=True) for angle in angles]
    mask = moving_pixels(images).view(np.uint8)
    frames = [tracks.prepare(cv2.cvtColor(as_rgb8(i), cv2.COLOR_RGB2GRAY), mask) for i in images]
    x, y, right, down = np.vstack([_shifts(frames[n : n + 3]) for n in range(0, 12, 3)]).T
    if len(x) < _FEWEST_SHIFTS:
        return None
    miss, slope = min(_fit(x, y, down), _fit(y, -x, -right))  # a camera may lie on its side
    sine = np.clip(-slope / (2 * np.tan(np.radians(_STEP / 2))), -1, 1)
    return float(np.degrees(np.arcsin(sine))) if miss < _LOOSEST else None


def _measure(scanner: Scanner) -> float | None:
    def picture_at(angle: float) -> Picture:
        scanner.look(start + angle)
        return scanner.picture

    start = scanner.table.unwrap(0.0)
    return elevation_seen(picture_at)


def _shifts(frames: list[Picture]) -> Vector:
    """A row for each corner that moves from one frame to the next: its place, and its shift."""
    seen = tracks.follow_corners(frames.__getitem__, len(frames), closed=False)
    seen.sort(order=["track", "view"])
    places = seen["place"] - (np.array(frames[0].shape[:0:-1]) - 1) / 2  # from the centre
    old, new = places[:-1], places[1:]
    moves = (np.diff(seen["track"]) == 0) & (np.linalg.norm(new - old, axis=1) > 1)
    return np.asarray(np.hstack([(old + new) / 2, new - old])[moves])


def _fit(x: Vector, y: Vector, down: Vector) -> tuple[float, float]:
    """The usual error and the slope in x, by least squares with Cauchy's weights."""
    terms, weights = np.column_stack([x, x * y, np.ones_like(x)]), np.ones_like(x)
    for _ in range(20):
        fitted = np.linalg.lstsq(terms * weights[:, None], down * weights)[0]
        errors = np.abs(down - terms @ fitted)
        weights = 1 / np.hypot(1, errors / 0.2)
    return float(np.median(errors)), float(fitted[0])
