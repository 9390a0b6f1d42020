"""What spoils a view: sensor noise and blur."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from active_vision.imaging.pictures import Image, Mask, shrink

# The numbers in this file were set by hand, and tried on the recordings in the tests.
_BLOCK = 8  # pixels along the side of a patch whose noise is measured
_NOISIEST = 10 / 255  # more than any camera leaves in a working image, so it must be texture
_BLURRED = 0.5  # of the usual sharpness; the softest view of COIL's odd-numbered objects has 0.63


def runs(mask: Mask) -> list[tuple[int, int]]:
    """The first and last index of each stretch of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [(int(first), int(stop) - 1) for first, stop in edges.reshape(-1, 2)]


def sensor_noise(images: Sequence[Image]) -> float:
    """The root mean square noise in one image, from views of one scene. It errs on the low side.

    Noise is read from the patches where two views differ by white noise and nothing else. There,
    the difference has as much power at the finest scale as it has over the whole patch.
    """
    estimates = []
    for first, second in pairwise(images):
        rows, columns = (side // _BLOCK for side in first.shape[:2])
        change = np.atleast_3d(first - second)[: rows * _BLOCK, : columns * _BLOCK]
        patches = change.reshape(rows, _BLOCK, columns, _BLOCK, change.shape[2])
        whole = patches.var(axis=(1, 3), ddof=1) / 2
        finest = np.mean(np.diff(np.diff(patches, axis=1), axis=3) ** 2, axis=(1, 3)) / 8
        white = whole[(whole <= 1.5 * finest) & (whole < _NOISIEST**2)]
        if white.size > whole.size / 4:
            # A few patches of fine texture pass for noise. Patches that are burnt out have none.
            estimates.append(np.minimum(white, 2 * np.quantile(white, 0.9)).mean() ** 0.5)
        else:
            estimates.append(0.0)
    return float(min(estimates, default=0.0))


def sharpness(view: Image) -> float:
    """The strength of the finest edges over that of coarse ones, so that contrast cancels out."""

    def edges(image: Image) -> float:
        curvature = cv2.Laplacian(image, -1)[2:-2, 2:-2]
        return float((np.sum(np.square(curvature**2)) / image.size) ** 0.25 + 1 / 255)

    return edges(view) / edges(shrink(view, max(view.shape) / 3))


def blurred(views: Sequence[Image]) -> Mask:
    """The views that are far softer than is usual among them."""
    found = np.array([sharpness(view) for view in views])
    return np.asarray(found < _BLURRED * np.quantile(found, 0.75))
