"""Poses, and the distances between them.

The camera stays upright. High above the table, a step of angle hardly changes the direction of
view, but it turns the picture as much as ever. So distance is measured in the plane of angle and
elevation, where it is close to the rotation from one camera to the other.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from active_vision.errors import InputError

type Vector = NDArray[np.float64]
type Poses = NDArray[np.float64]  # (n, 2): an angle and an elevation in each row
type Indices = NDArray[np.intp]

# Angles come from sums of floats, so two that should be equal may differ by this much.
HAIR = 1e-6


class Pose(NamedTuple):
    """Where the camera stands, relative to the object."""

    angle: float  # degrees that the table has turned, counter-clockwise seen from above
    elevation: float = 0.0  # degrees of the camera above the table's plane

    @classmethod
    def checked(cls, pose: Any) -> Pose:
        """With its angle in [0, 360), rounded so that it is the same however it was summed."""
        try:
            angle, elevation = map(float, pose)
        except TypeError, ValueError:
            angle = elevation = math.nan
        if not (math.isfinite(angle) and abs(elevation) <= 90):
            raise InputError(
                f"{pose!r} is no pose. Give a finite angle, and an elevation of -90 to 90 degrees."
            )
        return cls(angle % 360 if angle.is_integer() else round(angle % 360, 9) % 360, elevation)


def shorter_turn(degrees: Any) -> Any:
    """The same turn taken the shorter way round, in [-180, 180)."""
    return (degrees + 180) % 360 - 180


def distance(one: ArrayLike, other: ArrayLike) -> Vector:
    """Degrees between poses. The last axis holds angle and elevation, and the rest broadcast."""
    one, other = np.asarray(one), np.asarray(other)
    turn = one[..., 0] - other[..., 0]
    turn = turn - 360 * np.rint(turn / 360)
    return np.asarray(np.sqrt(turn**2 + (one[..., 1] - other[..., 1]) ** 2))


def travel(path: ArrayLike) -> float:
    """Degrees travelled from the first pose to the last, each move by the shortest way."""
    poses = np.reshape(path, (-1, 2))
    return float(distance(poses[:-1], poses[1:]).sum())


def short_path(start: ArrayLike, poses: Poses) -> Indices:
    """An order in which to visit `poses` from `start`: nearest first, then improved by 2-opt."""
    points = np.vstack([start, poses])
    # A last point at no distance from any other lets the path end anywhere.
    apart = np.pad(distance(points[:, None], points), (0, 1))
    order, left = [0], np.arange(1, len(points))
    while len(left):
        order.append(left.item(nearest := int(apart[order[-1], left].argmin())))
        left = np.delete(left, nearest)
    path, improved = np.array([*order, len(points)]), True
    while improved:  # reverse any stretch whose ends then join more closely (Croes, 1958)
        improved = False
        for first in range(1, len(path) - 2):
            before, here = path[first - 1], path[first]
            ends, after = path[first:-1], path[first + 1 :]
            gains = (
                apart[before, here] + apart[ends, after] - apart[before, ends] - apart[here, after]
            )
            if gains[best := gains.argmax()] > HAIR:
                path[first : first + best + 1], improved = ends[best::-1].copy(), True
    return np.asarray(path[1:-1] - 1)
