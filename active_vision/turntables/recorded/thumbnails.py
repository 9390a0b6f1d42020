"""Small copies of a clip's frames, reduced to what the turning object changes in them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.pictures import Picture, shrink

_PIXELS = 3600  # in a thumbnail
_FEATURES = 1500  # the values that vary most are the ones compared


def thumbnail(picture: Picture) -> Picture:
    height, width = picture.shape[:2]
    return shrink(picture, max(height, width) * (_PIXELS / (width * height)) ** 0.5)


def lively_pixels(thumbnails: NDArray[np.uint8]) -> tuple[NDArray[np.float32], float]:
    """The values that vary most, and by how much, apart from exposure and a trembling camera."""
    chosen = np.unique(np.linspace(0, len(thumbnails) - 1, 127).astype(int))
    sample = _blurred(thumbnails[chosen])
    mean = sample.mean(axis=0)
    nuisance = _nuisance(mean)
    rest = (sample - mean).reshape(len(sample), -1)
    spread = (rest - rest @ nuisance @ nuisance.T).std(axis=0)
    lively = np.argsort(spread)[-_FEATURES:]
    lively = lively[spread[lively] >= 0.1 * spread.max()]
    features = np.empty((len(thumbnails), len(lively)), np.float32)
    for first in range(0, len(thumbnails), 256):
        rest = (_blurred(thumbnails[first : first + 256]) - mean).reshape(-1, mean.size)
        features[first : first + 256] = rest[:, lively] - rest @ nuisance @ nuisance[lively].T
    return features, float(spread[lively[-12:]].mean())


def _blurred(thumbnails: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Smooth enough that a small shift changes each pixel in proportion."""
    return np.array([cv2.GaussianBlur(t.astype(np.float32), (5, 5), 1) for t in thumbnails])


def _nuisance(mean: NDArray[np.float32]) -> NDArray[np.float32]:
    """Orthonormal columns for what exposure, white balance and a small shift or roll do."""
    down, across = (_slope(mean, axis) for axis in (0, 1))
    y, x = np.indices(mean.shape, np.float32)[:2]
    changes = [mean * colour for colour in np.eye(3, dtype=np.float32)] + [np.ones_like(mean)]
    changes += [down, across, x * down - y * across]
    changes += [_slope(down, 0), _slope(down, 1), _slope(across, 1)]
    return np.asarray(np.linalg.qr(np.reshape(changes, (len(changes), -1)).T)[0])


def _slope(image: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    """The derivative by five points: three would leave a tenth of each edge's flicker."""
    kernel = np.array([[1, -8, 0, 8, -1]], np.float32)
    return np.asarray(cv2.filter2D(image, -1, kernel if axis else kernel.T), np.float32)
