"""A Gaussian process over poses, of which each pixel is one draw.

The process is the sum of two parts. Each has the variogram 1 - exp(-(h / length)^power), where h
is a distance between poses:

- what changes with any move: h is the chord between the angles, joined to the difference in
  elevation;
- what turning leaves alone, such as a vase or the table: h is the difference in the sine of the
  elevation, to which the height of a level circle in the picture is proportional.

The captures settle how strong each part is. A view is then predicted as a mix of the captures, by
ordinary kriging (Cressie, Statistics for Spatial Data, 1993, chapter 3).
"""

from typing import Any

import numpy as np

from active_vision.geometry.pose import Poses, Vector

_REFITS = 4  # of the parts' strengths; more follow the few captures too closely
_ENOUGH = 150  # captures to fit them on
_BLOCK = 256  # poses at a time, so that the work stays in the cache
_RADIUS = 180 / np.pi


class Kriging:
    """The process, fitted to the captures.

    Args:
        poses: Those of the captures, each once.
        semivariances: Half the mean squared difference of the captures, two by two.
        length: In degrees.
        power: 1 for a random walk; more for a smoother path, less for a rougher one.

    Attributes:
        variogram: What the process expects `semivariances` to be.
        left_out: Row i is capture i less its prediction from the others, as a mix of captures.
        left_out_variances: The mean square that the process expects of each of those.
    """

    def __init__(self, poses: Poses, semivariances: Vector, length: float, power: float) -> None:
        self._rate, self._power = (_RADIUS / length) ** power, power
        self._points = self._embedded(poses)
        parts = np.array([self._part(points, points) for points in self._points], float)
        self._strengths = _strengths(
            parts[:, :_ENOUGH, :_ENOUGH], semivariances[:_ENOUGH, :_ENOUGH]
        )
        self.variogram = np.einsum("p,pij->ij", self._strengths, parts)
        self._inverse = _bordered_inverse(self.variogram)
        self.left_out_variances = 1 / self._inverse.diagonal()[:-1]
        self.left_out = self._inverse[:-1, :-1] * self.left_out_variances[:, None]

    def predict(self, poses: Poses) -> tuple[Vector, Vector, Any]:
        """For each pose, its mix of captures and the variance of its error.

        The third result is a function, which gives every error's covariance with one pose's.
        """
        points = self._embedded(poses)
        # Single precision halves the time, where there is enough of it to matter.
        kind: Any = np.float32 if len(poses) > 1000 else np.float64
        targets = np.ones((len(poses), len(self._inverse)), kind)
        for first in range(0, len(poses), _BLOCK):
            block = [part[first : first + _BLOCK].astype(kind) for part in points]
            targets[first : first + _BLOCK, :-1] = -self._between(block, self._points)
        solved = targets @ self._inverse.astype(kind, copy=False)
        variances = np.maximum(-np.vecdot(solved, targets), 0) * (targets[:, :-1].max(axis=1) < 0)

        def covariance(row: int) -> Vector:
            apart = self._between(points, [part[[row]] for part in points])
            return np.asarray(-apart[:, 0] - solved @ targets[row])

        return solved[:, :-1], variances, covariance

    def _embedded(self, poses: Poses) -> list[Vector]:
        """For each part, points whose straight distances are its h, in radians."""
        angles, elevations = np.radians(poses.T)
        heights = 0.4 * elevations + 0.72 * np.sin(elevations)  # a tilt changes less from high up
        anywhere = np.column_stack([np.cos(angles), np.sin(angles), heights])
        return [anywhere, np.sin(elevations)[:, None]]

    def _between(self, points: list[Vector], others: list[Vector]) -> Any:
        parts = zip(self._strengths.tolist(), points, others, strict=True)
        return sum(strength * self._part(ours, theirs) for strength, ours, theirs in parts)

    def _part(self, points: Vector, others: Vector) -> Vector:
        pairs = zip(points.T, others.T.astype(points.dtype), strict=True)
        squares: Any = sum(np.square(ours[:, None] - theirs) for ours, theirs in pairs)
        squares *= squares > 1e-12  # the same pose, but for rounding
        return np.asarray(1 - np.exp(-self._rate * squares ** (self._power / 2)))


def _strengths(parts: Vector, semivariances: Vector) -> Vector:
    """Towards the fixed point of restricted maximum likelihood (Patterson and Thompson, 1971)."""
    strengths = np.full(len(parts), semivariances.sum() / parts.size)
    for _ in range(_REFITS):
        precision = _bordered_inverse(np.tensordot(strengths, parts, 1))[:-1, :-1]
        seen = np.tensordot(parts, -precision @ semivariances @ precision)
        strengths *= np.maximum(seen / (np.tensordot(parts, precision) + 1e-30), 1e-3)
    return strengths


def _bordered_inverse(variogram: Vector) -> Vector:
    """The inverse of the kriging system, whose border makes each mix sum to 1."""
    count = len(variogram)
    system = np.ones((count + 1, count + 1))
    system[:count, :count], system[count, count] = -variogram, 0
    system.flat[: -1 : count + 2] = 1e-9 * variogram.max()
    return np.asarray(np.linalg.inv(system))
