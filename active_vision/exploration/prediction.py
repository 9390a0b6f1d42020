"""Predicting the residuals of views not yet seen, from the eigenspace of those that were."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from active_vision.exploration.kriging import Kriging, symmetry_order
from active_vision.exploration.scan import Scan
from active_vision.geometry.pose import Poses, Vector
from active_vision.subspace.coefficients import ridged

# In mean squares of the noise: a view's own, and half of it from the two captures that explain it.
NOISE_SHARE = 1.5

_CEILING = 4.0  # no view is taken to be newer than this many times the newest capture
_TINY = 1e-30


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


class Constants(NamedTuple):
    """What `GaussianProcess` cannot learn from the captures. scripts/fit_predictor.py fits them."""

    length: float
    power: float
    floor: float
    margin: float
    near_novelty: float
    near_error: float
    near_spread: float
    mean_error: float
    coupling: float
    detour: float
    width: float
    scarcity: float
    typical: float


RINGS = Constants(
    length=12.82,
    power=0.63,
    floor=0.31,
    margin=-0.48,
    near_novelty=0.39,
    near_error=0.21,
    near_spread=0.61,
    mean_error=-0.72,
    coupling=-1.23,
    detour=-0.49,
    width=-0.25,
    scarcity=0.39,
    typical=0.82,
)
SURFACES = Constants(38, 0.9, 0.01, 0.0, 0.5, 0.3, 0.0, -0.05, 0.0, 0.0, -0.15, 1.1, 0.95)


class GaussianProcess(NamedTuple):
    """The kriging variance of each view, corrected by how wrong the process is about the captures.

    Real objects change faster in some places than in others, and an eigenspace explains more than
    kriging does. So the variance is multiplied by a weighted geometric mean of these ratios, each
    of something measured over what the process expects of it:

    - novelty: a capture's squared residual against all the others, from the eigenspace;
    - error: the squared error of kriging a capture from all the others;
    - spread: the differences among the captures that a view is mixed from.

    Each is taken near the view, weighted by its mix, and the first two also over all captures.
    Four smaller corrections follow, each described where it is computed.
    """

    rings: Constants = RINGS
    surfaces: Constants = SURFACES

    def __call__(self, scan: Scan, poses: Poses) -> Prediction:
        fit = self.surfaces if scan.space.surface else self.rings
        seen, gram, noise = scan.poses, scan.gram, scan.noise**2
        rows = np.sort(np.unique(seen @ (1, 1j), return_index=True)[1])
        weights = np.zeros((len(poses), len(seen)))
        if len(rows) < 2:  # nothing is known, so any other view may be wholly new
            weights[:, 0], others = 1, ((poses - seen[0]) % 360).any(axis=1)
            return Prediction(others * gram.max() ** 0.5, weights, lambda _: np.ones(len(poses)))
        if len(rows) < len(seen):  # a second look from one pose says nothing of the others
            seen, gram = seen[rows], gram[np.ix_(rows, rows)]
        precision = (
            scan.precision if len(rows) == len(scan.captures) else np.linalg.inv(ridged(gram))
        )

        apart = _semivariances(gram, noise)
        order = 1 if scan.space.surface else symmetry_order(seen, apart)
        process = Kriging(seen, apart, fit.length, fit.power, order)
        mixes, variances, covariance = process.predict(poses)
        weights[:, rows] = mixes

        expected = process.left_out_variances
        novelty = np.maximum(1 / precision.diagonal() - NOISE_SHARE * noise, noise / 10) / expected
        error = np.maximum(-np.vecdot(process.left_out @ apart, process.left_out), _TINY) / expected
        # On an object that repeats, a capture may have a twin although the view beside it has none.
        cautious = np.maximum(novelty, fit.floor * error)
        near = np.maximum(mixes, 0) ** 2
        near /= near.sum(axis=1, keepdims=True)
        distances = near @ apart.astype(near.dtype)
        spread = np.vecdot(distances, near) + _TINY
        log_novelty, log_error = np.log(cautious).mean(), np.log(error).mean()
        log_ratio = (
            log_novelty
            + fit.margin
            + fit.near_novelty * (np.log(near @ cautious) - log_novelty)
            + fit.near_error * (np.log(near @ error) - log_novelty)
            + fit.mean_error * (log_error - log_novelty)
            # A gap that is wide, beside those from which the ratios were measured.
            + fit.width * (np.log(variances + _TINY) - np.log(expected).mean())
            # Few captures are a poor sample of the object.
            + fit.scarcity / len(rows) ** 0.5
        )
        if fit.near_spread or fit.coupling or fit.detour:
            scales = precision.diagonal() ** -0.5
            partial = np.eye(len(rows)) - scales[:, None] * precision * scales
            pairs = 1 + 1e-9 - np.vecdot(near, near)
            log_ratio += (
                fit.near_spread
                * (
                    np.log(spread / (np.vecdot(near @ process.variogram, near) + _TINY))
                    - log_novelty
                )
                # The neighbours' partial correlation: none for noise, and high on a smooth path.
                + fit.coupling * (np.vecdot(near @ partial, near) / pairs - 0.5)
                # A capture from elsewhere that lies nearer to the view than its neighbours do.
                + fit.detour * np.log(np.clip(distances.min(axis=1) / spread, 1e-3, 1))
            )
        ratio = np.minimum(np.exp(log_ratio), _CEILING * novelty.max())
        deviations = np.sqrt(variances + _TINY)
        return Prediction(
            np.sqrt(ratio * variances),
            weights,
            lambda row: np.clip(covariance(row) / (deviations * deviations[row]), -1, 1),
            fit.typical,
            360 / order,
        )


def _semivariances(gram: Vector, noise: float) -> Vector:
    """Half of each squared distance, through the angle, so that a flicker of exposure is none."""
    squares = gram.diagonal() + _TINY
    sums = squares[:, None] + squares
    halves = sums / 2 * (1 - gram / np.sqrt(squares[:, None] * squares))
    halves = np.maximum(halves - noise, noise / 20 + 1e-10 * sums)
    np.fill_diagonal(halves, 0)
    return np.asarray(halves)
