"""Small copies of a clip's frames, reduced to what the turning object changes in them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.exposure import exposure_gains
from active_vision.imaging.pictures import Image, Picture, shrink

# The numbers in this file were set by hand, and tried on the clips in the tests.
_PIXELS = 64 * 64
_FEATURES = 1500  # the values that vary most are the ones compared


def thumbnail(picture: Picture) -> Picture:
    height, width = picture.shape[:2]
    return shrink(picture, max(height, width) * (_PIXELS / (width * height)) ** 0.5)


class Thumbnails(Sequence[Image]):
    """8-bit RGB thumbnails, read as images that all have the same exposure."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        coarse = np.array([shrink(picture, 16) for picture in pictures]) / np.float32(255)
        self._pictures, self._scales = pictures, 1 / (255 * exposure_gains(coarse))

    def __len__(self) -> int:
        return len(self._pictures)

    def __getitem__(self, index: Any) -> Any:
        return self._pictures[index] * self._scales[index]


def high_variance_pixels(
    views: Sequence[Image], chosen: NDArray[np.intp]
) -> tuple[NDArray[np.float32], float]:
    """The values that vary most in each chosen view, and the strength of the motion in them.

    What a trembling camera does is taken out. A strength of 1 is what compression may leave.
    """

    def smooth(indices: NDArray[np.intp]) -> NDArray[np.float32]:
        """Smooth enough that a small shift changes each pixel in proportion."""
        return np.array([cv2.GaussianBlur(views[i], (5, 5), 1) for i in indices])

    sample = smooth(chosen[np.unique(np.linspace(0, len(chosen) - 1, 127).astype(int))])
    mean = sample.mean(axis=0)
    tremble = _tremble(mean)
    rest = (sample - mean).reshape(len(sample), -1)
    spread = (rest - rest @ tremble @ tremble.T).std(axis=0)
    most = np.argsort(spread)[-_FEATURES:]
    most = most[spread[most] >= 0.1 * spread.max()]
    features = np.empty((len(chosen), len(most)), np.float32)
    for first in range(0, len(chosen), 256):
        rest = (smooth(chosen[first : first + 256]) - mean).reshape(-1, mean.size)
        features[first : first + 256] = rest[:, most] - rest @ tremble @ tremble[most].T
    # That is about a hundredth of full scale, and less where the picture is faint.
    contrast = cv2.morphologyEx(mean, cv2.MORPH_GRADIENT, np.ones((9, 9))).ravel()[most[-12:]]
    return features, float(spread[most[-12:]].mean() / np.clip(contrast.mean() / 10, 1e-4, 0.01))


def _tremble(mean: NDArray[np.float32]) -> NDArray[np.float32]:
    """Orthonormal columns for what a small shift or roll of the camera does to a picture."""
    down, across = (_slope(mean, axis) for axis in (0, 1))
    y, x = np.indices(mean.shape, np.float32)[:2]
    changes = [down, across, x * down - y * across]
    changes += [_slope(down, 0), _slope(down, 1), _slope(across, 1)]
    return np.asarray(np.linalg.qr(np.reshape(changes, (len(changes), -1)).T)[0])


def _slope(image: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    """The derivative by five points: three would leave a tenth of each edge's flicker."""
    kernel = np.array([[1, -8, 0, 8, -1]], np.float32)
    return np.asarray(cv2.filter2D(image, -1, kernel if axis else kernel.T), np.float32)
