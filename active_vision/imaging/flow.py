"""Dense optical flow: where each pixel of one working image has gone in another."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from active_vision.imaging.pictures import Image

type Flow = NDArray[np.float32]  # (height, width, 2): pixels to the right, and pixels down

_SMALLEST = 16  # pixels along a side; OpenCV's flow needs room for two of its patches
_BLOCKS, _COLUMNS = 32, 128  # along each side, and in a row, in the search for sideways motion
# Stripes match as well one stripe further on, so a far shift must match much better than a near
# one. A shift by one block costs this share of the pictures' range, and this share of its misfit.
_RELUCTANCE = 2e-3, 0.2


def dense_flow(first: Image, second: Image, guess: Flow | None = None) -> Flow:
    """For each pixel of `first`, how far away the same point lies in `second`.

    The method is dense inverse search (Kroeger, Timofte, Dai and Van Gool, ECCV 2016). It runs
    down to full resolution, because working images are small. It starts from `guess`, or rest.
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    height, width = first.shape[:2]
    pair = np.stack([first, second]).reshape(2, height, width, -1).mean(axis=-1)
    padding = [(0, max(_SMALLEST - side, 0)) for side in (height, width)]
    pair = np.pad(pair, [(0, 0), *padding], "edge")
    guess = None if guess is None else np.pad(guess, [*padding, (0, 0)], "edge")
    # The search takes 8 bits, so a dim pair, or one in other units, is stretched to fill them.
    grey = np.round((pair - pair.min()) * (255 / (np.ptp(pair) or 1))).astype(np.uint8)
    return np.asarray(search.calc(grey[0], grey[1], guess)[:height, :width])  # type: ignore[arg-type]


def sideways_flow(first: Image, second: Image) -> Flow:
    """A coarse flow between grey pictures, found by trying every shift to the left or right.

    It follows a small part that moves farther than its own width, which `dense_flow` loses.
    """
    here, there = (
        cv2.resize(p, (_COLUMNS, _BLOCKS), interpolation=cv2.INTER_AREA) for p in (first, second)
    )
    # A pixel may match any value within half a pixel (Birchfield and Tomasi, 1998).
    reach, beside = _COLUMNS // 4, np.ones((1, 3), np.uint8)
    there = np.pad(there, [(0, 0), (reach, reach)], "edge")
    low, high = (
        sliding_window_view((there + extreme(there, beside)) / 2, _COLUMNS, axis=1)
        for extreme in (cv2.erode, cv2.dilate)
    )
    misses = abs(here[:, None] - here[:, None].clip(low, high)).reshape(-1, _COLUMNS)
    misses = cv2.resize(misses, (_BLOCKS, len(misses)), interpolation=cv2.INTER_AREA)
    costs = cv2.GaussianBlur(misses.reshape(_BLOCKS, -1, _BLOCKS).swapaxes(1, 2), (0, 0), 1.5)
    shifts = np.arange(-reach, reach + 1, dtype=np.float32) / _COLUMNS  # in widths
    toll = _BLOCKS * np.abs(shifts) * (_RELUCTANCE[0] * np.ptp(here) + _RELUCTANCE[1] * costs)
    across = cv2.medianBlur(shifts[(costs + toll).argmin(axis=-1)], 3) * first.shape[1]
    across = cv2.resize(across, first.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.dstack([across, np.zeros_like(across)]).astype(np.float32)


def warp(image: Image, flow: Flow, interpolation: int = cv2.INTER_LINEAR) -> Image:
    """Fetch each pixel from where `flow` points: `warp(b, dense_flow(a, b))` resembles `a`."""
    places = np.add(flow, _grid(*image.shape[:2]), dtype=np.float32)
    return np.asarray(cv2.remap(image, places, None, interpolation, None, cv2.BORDER_REPLICATE))


@lru_cache(2)
def _grid(height: int, width: int) -> Flow:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
