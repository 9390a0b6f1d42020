"""A Gaussian process over poses, of which each pixel is one draw.

The process is a sum of parts. Each has the variogram 1 - exp(-(h / length)^power), where h is a
distance between poses:

- any change of view: h is the chord between the angles, joined to the difference in elevation;
- what turning leaves alone, such as a vase or the table: h is the difference in the sine of the
  elevation, to which the picture of a level circle is proportional;
- what repeats, such as a gear's teeth: h is as for the first, with the angles multiplied by the
  order of the symmetry.

The captures settle which parts there are and how strong they are. A view is then predicted as a
mix of the captures, by ordinary kriging (Cressie, Statistics for Spatial Data, 1993, chapter 3).
"""

from typing import Any

import numpy as np

from active_vision.geometry.pose import Poses, Vector

_ORDERS = np.arange(1, 37)  # the symmetries that are tried
_REPEATS = 0.5  # folding must shorten the path through the captures to this share of its length
_REFITS = 4  # of the parts' strengths; more follow the few captures too closely
_RADIUS = 180 / np.pi


class Kriging:
    """The process, fitted to the captures.

    Args:
        poses: Those of the captures, each once.
        semivariances: Half the mean squared difference of the captures, two by two.
        length: In degrees.
        power: 1 for a random walk; more for a smoother path, less for a rougher one.
        order: How many times the object repeats in a turn.

    Attributes:
        variogram: What the process expects `semivariances` to be.
        left_out: Row i is capture i less its prediction from the others, as a mix of captures.
        left_out_variances: The mean square that the process expects of each of those.
    """

    def __init__(
        self, poses: Poses, semivariances: Vector, length: float, power: float, order: int
    ) -> None:
        self._poses, self._length, self._power = poses, length, power
        self._orders = [1, *[0] * bool(np.ptp(poses[:, 1])), *[order] * (order > 1)]
        parts = np.array([self._part(poses, poses, order) for order in self._orders])
        self._strengths = np.full(len(parts), semivariances.mean() / len(parts))
        # The fixed point of restricted maximum likelihood (Patterson and Thompson, 1971).
        for _ in range(_REFITS * (len(parts) > 1)):
            precision = _bordered_inverse(np.tensordot(self._strengths, parts, 1))[:-1, :-1]
            seen, expected = -precision @ semivariances @ precision, precision
            self._strengths *= np.maximum(
                np.tensordot(parts, seen) / np.tensordot(parts, expected), 1e-3
            )
        self.variogram = np.einsum("p,pij->ij", self._strengths, parts)
        self._inverse = _bordered_inverse(self.variogram)
        self.left_out_variances = 1 / self._inverse.diagonal()[:-1]
        self.left_out = self._inverse[:-1, :-1] * self.left_out_variances[:, None]

    def predict(self, poses: Poses) -> tuple[Vector, Vector, Any]:
        """For each pose, its mix of captures and the variance of its error.

        The third result is a function, which gives every error's covariance with one pose's.
        """
        # Single precision halves the time, where there is enough of it to matter.
        poses = poses.astype(np.float32 if len(poses) * len(self._poses) > 100_000 else float)
        targets = np.ones((len(poses), len(self._poses) + 1), poses.dtype)
        targets[:, :-1] = -self._between(poses, self._poses)
        solved = targets @ self._inverse.astype(poses.dtype)
        captured = (targets[:, :-1] == 0).any(axis=1)

        def covariance(row: int) -> Vector:
            return np.asarray(-self._between(poses, poses[[row]])[:, 0] - solved @ targets[row])

        return solved[:, :-1], np.maximum(-np.vecdot(solved, targets), 0) * ~captured, covariance

    def _between(self, poses: Poses, others: Poses) -> Any:
        parts = zip(self._strengths.tolist(), self._orders, strict=True)
        return sum(strength * self._part(poses, others, order) for strength, order in parts)

    def _part(self, poses: Poses, others: Poses, order: int) -> Vector:
        """One part's variogram. An order of 0 is the part that turning leaves alone."""
        ours, theirs = np.radians(poses), np.radians(others.astype(poses.dtype))
        if order:
            chords = 2 * np.sin((ours[:, :1] - theirs[:, 0]) * (order / 2))
            squares = chords**2 + (ours[:, 1:] - theirs[:, 1]) ** 2
        else:
            squares = (np.sin(ours[:, 1:]) - np.sin(theirs[:, 1])) ** 2
        squares[squares < 1e-11] = 0  # the same pose, a turn apart
        return np.asarray(
            1 - np.exp(-((squares * (_RADIUS / self._length) ** 2) ** (self._power / 2)))
        )


def symmetry_order(poses: Poses, semivariances: Vector) -> int:
    """How many times a ring of captures repeats in a turn, by Lafler and Kinman's test (1965).

    Folded at the true period, captures that become neighbours look alike.
    """
    paths = (poses[:, 0] * _ORDERS[:, None] % 360 + 1e6 * poses[:, 1]).argsort(axis=1)
    lengths = semivariances[paths, np.roll(paths, 1, axis=1)].sum(axis=1)
    return int(_ORDERS[lengths.argmin()]) if lengths.min() < _REPEATS * lengths[0] else 1


def _bordered_inverse(variogram: Vector) -> Vector:
    """The inverse of the kriging system, whose border makes each mix sum to 1."""
    count = len(variogram)
    system = np.ones((count + 1, count + 1))
    system[:count, :count], system[count, count] = -variogram, 0
    system.flat[: -1 : count + 2] = 1e-9 * variogram.max()
    return np.asarray(np.linalg.inv(system))
