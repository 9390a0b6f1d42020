"""A picture's signature: histograms, which change slowly as the object in it turns or shifts.

Colour is chromaticity. Texture is local ternary patterns (Tan and Triggs, 2010) at three scales,
and shade against slope. Each is counted in three bands, since a turn keeps things at their height,
and only near some contrast, which leaves out a plain backdrop. Roots are taken, so that Euclidean
distance is Hellinger's.

Galleries of format 1 hold signatures and no pictures, so no number here may ever change.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np

from active_vision.imaging.features import LUMINANCE_CHROMA, once_a_frame, slopes
from active_vision.imaging.pictures import Image, Picture

PARTS = slice(0, 588), slice(588, 1461)  # colour and texture


@once_a_frame
def signature(frame: Picture) -> Image:
    """For 64 x 64 pixels of 8-bit RGB. It ignores exposure, and a rim of two pixels."""
    planes: Any = cv2.transform(frame[2:-2, 2:-2].astype(np.float32), LUMINANCE_CHROMA / 255)
    # A mean that leans to the bright pixels does not depend on how much black surrounds them.
    squares = np.square(planes[..., 0])
    planes /= max(float(np.vdot(squares, planes[..., 0]) / (squares.sum() + 1e-9)), 0.02)
    shade, u, v = cv2.split(planes)
    lit = np.clip(4 * (shade + 0.204 * u - 0.269 * v) - 0.8, 0, 1)
    smooth, u, v = cv2.split(cv2.GaussianBlur(planes, (3, 3), 0))
    busy = lit * np.clip(25 * cv2.blur(_slope(smooth), (7, 7)) - 0.15, 0, 1)
    weights = (busy * _pooling(60, 3)[..., None]).reshape(3, -1).astype(np.float64)

    # Chroma over luminance, squeezed into a disc so that bins are finest near grey.
    scale, middle = 0.55 / (cv2.magnitude(u, v) + 0.5 * smooth + 0.05), 0.5 + 0.5 / 48
    colour = _joint(u * scale + middle, v * scale + middle, weights, 48, (14, 14))
    steepness = np.log1p(100 * _slope(shade)) / 3.8
    scales = (0.0, 1, 0.02), (0.7, 2, 0.03), (2.0, 6, 0.06)
    texture = [_patterns(shade, weights, *each) for each in scales]
    texture.append(1.3 * _joint(shade / 1.7, steepness, weights, 24, (8, 6)))
    parts = colour.ravel(), np.hstack(texture).ravel()
    return np.concatenate([np.sqrt(part / (part.sum() + 1)) for part in parts])


def _patterns(shade: Any, weights: Any, blur: float, reach: int, contrast: float) -> Image:
    """Whether each of four neighbours is darker, alike or brighter."""
    centre = cv2.GaussianBlur(shade, (0, 0), blur) if blur else shade
    padded = cv2.copyMakeBorder(centre, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    far, inner = 2 * reach, slice(reach, -reach)
    around = padded[:-far, inner], padded[far:, inner], padded[inner, :-far], padded[inner, far:]
    steps = np.array(around) - centre
    a, b, c, d = (steps > contrast).view(np.uint8) + (steps > -contrast).view(np.uint8)
    counts = _counted(27 * a + 9 * b + 3 * c + d, weights, 81)
    counts[:, 40] = 0  # all four alike: no contrast here
    return counts


def _joint(first: Any, second: Any, weights: Any, fine: int, kept: tuple[int, int]) -> Image:
    """A smooth histogram of two quantities in [0, 1]."""
    row, column = (
        cv2.min(cv2.convertScaleAbs(x, None, fine, -0.5), fine - 1) for x in (first, second)
    )
    counts = _counted(row * np.intp(fine) + column, weights, fine**2).reshape(3, fine, fine)
    return np.reshape(_pooling(fine, kept[0]) @ counts @ _pooling(fine, kept[1]).T, (3, -1))


def _counted(bins: Any, weights: Any, size: int) -> Image:
    bins = bins.ravel().astype(np.intp, copy=False)
    return np.array([np.bincount(bins, band, size) for band in weights], np.float32)


@cache
def _pooling(fine: int, coarse: int) -> Image:
    """A (coarse, fine) matrix that shares each fine bin among the coarse ones near it."""
    centres = (np.arange(fine) + 0.5) * coarse / fine - 0.5
    shares = np.exp(-0.5 * ((centres - np.arange(coarse)[:, None]) / 0.53) ** 2)
    shares[shares < 1e-4] = 0
    return np.asarray(shares / shares.sum(axis=0), np.float32)


def _slope(plane: Any) -> Any:
    return cv2.magnitude(*slopes(plane)) / 2
