"""Local features of a small picture of 8-bit RGB. Most are ratios, which exposure hardly changes.

Recognition is fitted to these: after a change, run scripts/fit_embedding.py and fit_recognition.py.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from active_vision.imaging.pictures import BT601, Image, Mask, Picture

# Rows: the mean of red, green and blue, in which a blue object is not dark; two opponent colours.
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.707, -0.707, 0], [0.408, 0.408, -0.816]])
LUMINANCE_CHROMA = np.array([BT601, *OPPONENTS[1:]])
# The 15 slowest cosines on a patch of 6 x 6. The first gives its mean.
_WAVES = np.cos(np.pi * np.outer(range(6), np.arange(6) + 0.5) / 6) / np.c_[[6] + [18**0.5] * 5]
_COSINES = np.array([np.kron(_WAVES[i], _WAVES[j]) for i in range(5) for j in range(5 - i)], "f4")


def planes(frame: Picture) -> Any:
    """Brightness, raised so that noise in the dark makes no pattern, and two opponent colours."""
    level, u, v = cv2.split(cv2.transform(frame.astype("f4"), OPPONENTS))
    return level + 20, u, v


def once_a_frame(describe: Callable[[Picture], Image]) -> Callable[[Picture], Image]:
    """Keep the last answers, since a picture is described to name it and again for each check."""
    kept = lru_cache(4)(lambda raw, size: describe(np.frombuffer(raw, np.uint8).reshape(size)))
    return lambda frame: kept(frame.tobytes(), frame.shape)


@once_a_frame
def patches(frame: Picture) -> Image:
    """A row for every second pixel: its patch's brightness, then 14 of pattern and 6 of colour."""
    level, u, v = planes(frame)
    logs = cv2.copyMakeBorder(np.log(level), 2, 2, 2, 2, cv2.BORDER_REPLICATE)
    windows = sliding_window_view(logs, (6, 6))[::2, ::2].transpose(2, 3, 0, 1)
    shape = _COSINES @ windows.reshape(36, -1)
    shape[0] *= 0.3  # the mean counts for little, since it changes with the exposure
    shape[1:] /= np.linalg.norm(shape[1:], axis=0) + 0.1  # so that a faint pattern counts too
    level, u, v = map(halved, (level, u, v))
    scale = 4 / (level + 0.5 * cv2.magnitude(u, v))
    colour = [
        layer.ravel()
        for chroma in (u * scale, v * scale)
        for layer in (cv2.GaussianBlur(chroma, (3, 3), 0), *slopes(chroma))
    ]
    return np.vstack([shape, colour]).T


def tones(frame: Picture, side: int) -> Image:
    """A row for each of side x side cells: the log of its brightness, and two of chromaticity."""
    level, u, v = planes(cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA))
    scale = 4 / (level + 0.5 * cv2.magnitude(u, v))
    return np.dstack([np.log(level), u * scale, v * scale]).reshape(-1, 3)


def thumbnail(frame: Picture) -> Image:
    """Three planes at half the size, blurred: brightness and two opponent colours."""
    planes = cv2.transform(halved(frame.astype(np.float32)), OPPONENTS * [[1], [0.7], [0.7]] / 255)
    return np.array(cv2.split(cv2.GaussianBlur(planes, (5, 5), 0.7)))


def grown(mask: Any, pixels: int) -> Mask:
    """Dilated, or eroded if `pixels` is negative."""
    change = cv2.dilate if pixels > 0 else cv2.erode
    return np.asarray(change(mask.view(np.uint8), np.ones((3, 3)), iterations=abs(pixels))).view(
        bool
    )


def halved(image: Any) -> Any:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def shifted(image: Any, down: int, right: int) -> Any:
    move = np.array([[1.0, 0, right], [0, 1, down]])
    return cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def slopes(image: Any) -> list[Any]:
    """To the right, and downwards."""
    return [cv2.Sobel(image, -1, d, 1 - d, scale=1 / 4) for d in (1, 0)]


def is_grey(frames: Any) -> bool:
    return bool((frames[..., :2] == frames[..., 1:]).all())


def greyed(frame: Picture) -> Picture:
    return cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
