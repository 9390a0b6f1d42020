"""What a predictor reads, and what it gives."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from active_vision.exploration.scan import Scan
from active_vision.geometry.pose import Indices, Poses, Vector
from active_vision.subspace.coefficients import ridged

# In mean squares of the noise: a view's own, and half of it from the two captures that explain it.
NOISE_SHARE = 1.5
TINY = 1e-30


class Prediction(NamedTuple):
    """What is predicted at each of some poses. The sensor's noise is left out."""

    residuals: Vector  # against the span of the captures: a bound that seldom fails
    weights: Vector  # (poses, captures): each view as a mix of the captures
    correlation: Callable[[int], Vector]  # of every view's new part with that of one view
    typical: float = 1.0  # the true worst residual is typically this share of the largest bound
    period: float = 360.0  # the degrees after which the object seems to repeat

    @property
    def expected(self) -> Vector:
        return self.typical * self.residuals


class Predictor(Protocol):
    def __call__(self, scan: Scan, poses: Poses, /) -> Prediction:
        """Predict at these poses, which are rows of angle and elevation."""


class Seen(NamedTuple):
    """The captures, each pose once, as the scan's eigenspace holds them. Squares are means."""

    rows: Indices  # their places among all the captures
    total: int  # how many those are
    poses: Poses
    gram: Vector
    precision: Vector  # its inverse
    semivariances: Vector  # half the squared distances, two by two, less the noise
    noise: float

    @classmethod
    def of(cls, scan: Scan) -> Self:
        gram, noise = scan.gram, scan.noise**2
        # Through the angle between two views, so that a flicker of the exposure is no distance.
        squares = gram.diagonal() + TINY
        scales = squares**-0.5
        halves = (squares[:, None] + squares) * (0.5 - gram * (0.5 * scales[:, None]) * scales)
        halves = np.maximum(halves - noise, noise / 20 + 1e-9 * squares.max())
        halves.flat[:: len(gram) + 1] = 0
        seen = cls(np.arange(len(gram)), len(gram), scan.poses, gram, scan.precision, halves, noise)
        # A second look from one pose says nothing of the others.
        return seen if len(rows := scan.first_looks) == len(gram) else seen.subset(rows)

    @property
    def novelties(self) -> Vector:
        """The squared residual of each capture against all the others, less the noise."""
        return np.maximum(1 / self.precision.diagonal() - NOISE_SHARE * self.noise, TINY)

    def subset(self, rows: Indices) -> Self:
        gram, apart = self.gram[np.ix_(rows, rows)], self.semivariances[np.ix_(rows, rows)]
        precision = np.asarray(np.linalg.inv(ridged(gram)), float)
        return type(self)(
            self.rows[rows], self.total, self.poses[rows], gram, precision, apart, self.noise
        )

    def for_all_captures(self, prediction: Prediction) -> Prediction:
        if len(self.rows) == self.total:
            return prediction
        return prediction._replace(weights=prediction.weights @ np.eye(self.total)[self.rows])
