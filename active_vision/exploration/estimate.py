"""Estimating the residuals from the captures alone, and saying why they are too high."""

from collections.abc import Sequence

import numpy as np

from active_vision.exploration.predictors import NOISE_SHARE, Prediction, Predictor
from active_vision.exploration.scan import Scan
from active_vision.exploration.spool import Held, products, strips
from active_vision.geometry.pose import Vector
from active_vision.subspace import Eigenspace


def estimate_residuals(scan: Scan, prediction: Prediction, eigenspace: Eigenspace) -> Vector:
    """The residual that `eigenspace` is expected to leave at each pose that was not skipped."""
    squares = prediction.expected**2 + scan.untried[~scan.skipped] * NOISE_SHARE * scan.noise**2
    if eigenspace is not scan.eigenspace or eigenspace.n_samples_seen_ < len(scan.captures):
        # A view also inherits what is left of the captures that it is a mix of.
        left = _leftover_products(scan.held, eigenspace)
        squares += np.vecdot(prediction.weights @ left, prediction.weights)
    return np.asarray(squares.clip(0) ** 0.5)


def _leftover_products(vectors: Sequence[Held], eigenspace: Eigenspace) -> Vector:
    """The mean products, two by two, of what the eigenspace cannot reconstruct."""
    length = len(vectors[0])
    components = eigenspace.components_.reshape(-1, length)
    along, offset = products(vectors, components), eigenspace.reconstruct(np.zeros(length))
    leftovers = (rows - offset[at] - along @ components[:, at] for at, rows in strips(vectors))
    return np.asarray(sum(rows @ rows.T for rows in leftovers) / length)


def explain_shortfall(scan: Scan, worst: float, limit: str) -> str:
    """Why an estimate of `worst` is above the threshold. `limit` is what ended the moves."""
    if worst < 1.5 * (noise := np.sqrt(NOISE_SHARE) * scan.noise):
        return f"The sensor's noise alone leaves about {noise:.2g}. Raise the threshold."
    return f"{limit} The worst residual is estimated at {worst:.3g}."


def explain_coarseness(scan: Scan, predictor: Predictor) -> str | None:
    """A sentence, if the threshold would fail between two neighbouring stops, both taken."""
    space, between = scan.space, []
    for rows in () if space.surface else space.rings:
        following = np.roll(rows, -1)
        middles = (space.poses[rows] + space.poses[following]) / 2
        middles[-1, 0] += 180
        both = scan.taken[rows] & scan.taken[following]
        both[-1] &= space.whole_turn
        between += [*middles[both]]
    if (
        not between
        or (expected := predictor(scan, np.array(between)).expected).max() <= scan.threshold
    ):
        return None
    return (
        "The views on offer are explained, but those between them may not be, because the finest "
        f"step is too coarse. Near {between[expected.argmax()][0] % 360:.4g} degrees, such a view "
        f"would have a residual of about {expected.max():.2g}."
    )
