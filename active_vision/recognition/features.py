"""What a gallery keeps of a picture: a signature that names it, and a sketch that poses it.

A signature is made of histograms, so it changes slowly as the object turns or shifts. It has
two parts, each the square root of its histogram, so that Euclidean distance is Hellinger's:

- colour: chromaticity, in three horizontal bands. Turning keeps things at their height.
- texture: local ternary patterns (Tan and Triggs, 2010) at three scales, and shade against
  slope, in the same bands.

Both count only pixels near some contrast, which leaves out a plain backdrop, and both are taken
after dividing by the picture's own brightness. A sketch is a blurred thumbnail of luminance and
chroma, which changes quickly as the object turns.

Gallery files hold these numbers: any change here needs a new gallery format.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.imaging import pictures
from active_vision.imaging.pictures import BT601, Image, Picture

Array = NDArray[np.float32]

FRAME = 128  # every picture is resized to this square
MARGIN = 4  # and loses this rim, where a shifted picture has fill
SIDE = 60  # histograms are counted at this size
SKETCH_SIDE = 30
BANDS = 3
FINE_BINS, CHROMA_BINS = 48, 14  # on each chromaticity axis, as counted and as kept
SHADES, SLOPES = 8, 6
PATTERNS = 3**4  # four neighbours, each darker, alike or brighter
SCALES = ((0.0, 1, 0.02), (0.7, 2, 0.03), (2.0, 6, 0.06))  # blur, reach, least contrast

COLOUR = slice(0, BANDS * CHROMA_BINS**2)
TEXTURE = slice(COLOUR.stop, COLOUR.stop + BANDS * (len(SCALES) * PATTERNS + SHADES * SLOPES))
SIGNATURE_SIZE = TEXTURE.stop
SKETCH_SIZE = SKETCH_SIDE**2 * 3 // 2


class Features(NamedTuple):
    signature: Array  # (SIGNATURE_SIZE,), in [0, 1]
    sketch: Array  # (SKETCH_SIZE,): luminance in [0, 1], then chroma about zero


def _pooling(fine: int, coarse: int) -> Array:
    """A (coarse, fine) matrix that shares each fine bin among the coarse ones near it."""
    centres = (np.arange(fine) + 0.5) * coarse / fine - 0.5
    shares = np.exp(-0.5 * ((centres - np.arange(coarse)[:, None]) / 0.53) ** 2)
    shares[shares < 1e-4] = 0
    return np.asarray(shares / shares.sum(axis=0), np.float32)


_TO_BANDS = _pooling(SIDE, BANDS)
_PIXEL_BANDS = _TO_BANDS.repeat(SIDE, axis=1).astype(np.float64)
_TO_CHROMA = _pooling(FINE_BINS, CHROMA_BINS)
_TO_SHADES, _TO_SLOPES = _pooling(24, SHADES), _pooling(24, SLOPES)
_ROW_STARTS = PATTERNS * np.arange(SIDE)[:, None]
_DOWN, _ACROSS = np.hstack(
    [np.indices((n, n)).reshape(2, -1) * 2 / (n - 1) - 1 for n in (30, 15, 15)], dtype=np.float32
)
# Rows: BT.601 luminance, then two opponent colours.
_OPPONENTS = np.array([BT601, [0.707, -0.707, 0], [0.408, 0.408, -0.816]])


def as_picture(array: Any) -> Picture:
    """The array, if it is a grey or RGB picture with a full scale."""
    if (picture := pictures.as_picture(array)).dtype.kind == "f":
        raise InputError(f"A picture holds {picture.dtype}. Give uint8, from 0 to 255.")
    return picture


def framed(picture: Picture, grey: bool = False) -> Image:
    """A picture as a square of RGB in [0, 1]; with `grey`, of three equal channels."""
    full_scale = np.iinfo(picture.dtype).max
    if picture.shape[:2] != (FRAME, FRAME):
        # Enlarging by area would make blocks, whose edges pass for texture.
        how = cv2.INTER_AREA if max(picture.shape[:2]) > FRAME else cv2.INTER_CUBIC
        picture = cv2.resize(picture, (FRAME, FRAME), interpolation=how)
    if grey and picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    return np.multiply(picture, 1 / full_scale, dtype=np.float32)


def describe(frame: Image) -> Features:
    """The features of a picture that `framed` has prepared."""
    luminance, u, v = planes = _planes(frame)
    brightness, smooth, busy = _exposed(planes)
    relative = luminance / brightness
    colour = _colour(busy, *smooth)  # noise and compression spoil chroma first
    texture = np.hstack([*_patterns(relative, busy), _shading(relative, busy)])
    thumbnails = _halved(luminance), *(_halved(_halved(chroma)) for chroma in (u, v))
    return Features(
        signature=np.concatenate([_root(colour), _root(texture)]),
        sketch=np.concatenate([cv2.GaussianBlur(t, (5, 5), 0.8).ravel() for t in thumbnails]),
    )


def summary(signatures: Array) -> Array:
    """Signatures with their bands added up: a third the size, and enough for a shortlist."""
    parts = (signatures[:, part].reshape(len(signatures), BANDS, -1) for part in (COLOUR, TEXTURE))
    return np.hstack([part.sum(axis=1) for part in parts])


def busy_pixels(frame: Image) -> Array:
    """How much each pixel counts in the signature, (SIDE, SIDE), from 0 to 1."""
    return _exposed(_planes(frame))[2]


def sketch_tangents(sketch: Array) -> Array:
    """How a sketch changes with brightness, with a shift right or down, and with zoom."""
    luminance, chroma = sketch[: SKETCH_SIDE**2], sketch[SKETCH_SIDE**2 :]
    planes = luminance.reshape(SKETCH_SIDE, -1), *chroma.reshape(2, SKETCH_SIDE // 2, -1)
    right, down = (
        np.concatenate(
            [cv2.Sobel(p, -1, d, 1 - d, ksize=1, scale=len(p) / 60).ravel() for p in planes]
        )
        for d in (1, 0)
    )
    return np.array([sketch, right, down, right * _ACROSS + down * _DOWN])


def _planes(frame: Image) -> Sequence[Any]:
    return cv2.split(cv2.transform(_halved(frame[MARGIN:-MARGIN, MARGIN:-MARGIN]), _OPPONENTS))


def _exposed(planes: Sequence[Any]) -> tuple[float, list[Any], Array]:
    """The brightness, the planes smoothed and divided by it, and each pixel's weight."""
    luminance, u, v = planes
    # A mean that leans to the bright pixels does not depend on how much black surrounds them.
    squares = luminance * luminance
    brightness = max(float(np.vdot(squares, luminance) / (squares.sum() + 1e-9)), 0.02)
    smooth = [cv2.GaussianBlur(plane, (3, 3), 0) / brightness for plane in planes]
    # The mean of red, green and blue, in which a blue object is not dark.
    intensity = luminance + 0.204 * u - 0.269 * v
    lit = np.clip(4 * intensity / brightness - 0.8, 0, 1)
    return brightness, smooth, lit * np.clip(25 * cv2.blur(_slope(smooth[0]), (7, 7)) - 0.15, 0, 1)


def _halved(image: Any) -> Any:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _slope(plane: Any) -> Any:
    return cv2.magnitude(*(cv2.Sobel(plane, -1, d, 1 - d, scale=1 / 8) for d in (0, 1)))


def _colour(weight: Any, luminance: Any, u: Any, v: Any) -> Array:
    # Chroma over luminance, squeezed into a disc so that bins are finest near grey.
    scale = 0.55 / (cv2.magnitude(u, v) + 0.5 * luminance + 0.05)
    middle = 0.5 + 0.5 / FINE_BINS
    return _joint(u * scale + middle, v * scale + middle, weight, _TO_CHROMA, _TO_CHROMA)


def _shading(luminance: Any, weight: Any) -> Array:
    slope = _slope(luminance)
    return 1.3 * _joint(
        luminance / 1.7, np.log1p(100 * slope) / 3.8, weight, _TO_SHADES, _TO_SLOPES
    )


def _joint(first: Any, second: Any, weight: Any, pool_first: Array, pool_second: Array) -> Array:
    """For each band, a smooth histogram of two quantities in [0, 1]."""
    fine = pool_first.shape[1]
    row, column = (
        np.minimum(cv2.convertScaleAbs(x, None, fine, -0.5), fine - 1) for x in (first, second)
    )
    bins = (row * np.intp(fine) + column).ravel()
    counts = [np.bincount(bins, band, fine**2) for band in weight.ravel() * _PIXEL_BANDS]
    pooled = pool_first @ np.array(counts, np.float32).reshape(BANDS, fine, fine) @ pool_second.T
    return pooled.reshape(BANDS, -1)


def _patterns(luminance: Any, weight: Any) -> list[Array]:
    histograms = []
    for blur, reach, contrast in SCALES:
        centre = cv2.GaussianBlur(luminance, (0, 0), blur) if blur else luminance
        padded = cv2.copyMakeBorder(centre, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
        far, inner = 2 * reach, slice(reach, -reach)
        around = (
            padded[:-far, inner],
            padded[far:, inner],
            padded[inner, :-far],
            padded[inner, far:],
        )
        steps = np.array(around) - centre
        a, b, c, d = (steps > contrast).view(np.uint8) + (steps > -contrast).view(np.uint8)
        codes = 27 * a + 9 * b + 3 * c + d + _ROW_STARTS
        counts = np.bincount(codes.ravel(), weight.ravel(), SIDE * PATTERNS).reshape(SIDE, PATTERNS)
        counts[:, PATTERNS // 2] = 0  # all four alike: no contrast here
        histograms.append(_TO_BANDS @ counts.astype(np.float32))
    return histograms


def _root(counts: Array) -> Array:
    # The added pixel keeps a blank picture's histogram at zero.
    return np.asarray(np.sqrt(counts.ravel() / (counts.sum() + 1)))
