"""A threshold for users who give none. It follows from five probes, whatever the policy."""

import numpy as np

from active_vision.errors import InputError
from active_vision.geometry import Pose, ViewSpace
from active_vision.geometry.pose import Indices, Vector

# Fractions of a turn. No symmetry of twelve-fold or less maps them all onto the first.
PROBES = (0.0, 0.13, 0.29, 0.46, 0.71)
# Beside a surface's first pose: shares of its angles and of its elevations, again unevenly spaced.
_ON_A_SURFACE = ((0.382, 1.0), (0.764, 0.75), (0.18, 0.4), (0.6, 0.1))

_CONTRAST_SHARE = 0.4
# A noisy view explained by a noisy twin leaves sqrt(2) times the noise, so stay above that.
_NOISE_MARGIN = 1.6
_GREY_LEVEL = 1 / 255
_ROUNDING = 1e-5  # of a vector's size: a hundred times what float32 loses


def probe_rows(space: ViewSpace) -> Indices:
    """Where the probes are taken: round the first ring, or all over a surface."""
    if space.surface:
        poses = (map(np.quantile, space.poses.T, shares, strict=True) for shares in _ON_A_SURFACE)
        rows = (space.nearest(Pose(*map(float, pose))) for pose in poses)
        return np.array(list(dict.fromkeys([0, *rows])))
    return np.unique((np.array(PROBES) * len(space.stops)).astype(np.intp))


def derive_threshold(probes: Vector, noise: float, own_units: bool) -> float:
    """A share of the object's contrast as it turns, kept clear of the noise.

    The contrast is the worst residual that the first probe leaves in the others. A still
    background cancels out of it, so it follows the object. With no other probe to go by, all of
    the first counts. Features and float pictures have `own_units`, of which nothing is assumed.
    """
    gram = probes @ probes.T / probes.shape[1]
    explained = gram[0] ** 2 / gram[0, 0] if gram[0, 0] > 0 and len(gram) > 1 else 0.0
    contrast = np.sqrt(max((np.diag(gram) - explained).max() - 2 * noise**2, 0.0))
    threshold = float(np.hypot(_CONTRAST_SHARE * contrast, _NOISE_MARGIN * noise))
    if own_units:
        return max(threshold, _ROUNDING * float(gram.max()) ** 0.5) or _ROUNDING
    # Ten or twelve bits often come in a picture of sixteen, and their grey levels are finer.
    white = min(2 ** np.ceil(np.log2(probes.max() or 1)), 1)
    return float(f"{max(threshold, _GREY_LEVEL * white):.2g}")


def check_threshold(threshold: float, own_units: bool) -> None:
    if not (np.isreal(threshold) and 0 < threshold < np.inf):
        raise InputError(f"The threshold is {threshold}; give a number above 0.")
    if threshold >= 1 and not own_units:
        raise InputError(
            f"The threshold is {threshold:g}, but it is a fraction of full scale, such as 0.05. "
            f"For {threshold:g} grey levels of 255, give {threshold / 255:.3g}. "
            "Only float pictures, in Python, have units of their own, such as millimetres."
        )
