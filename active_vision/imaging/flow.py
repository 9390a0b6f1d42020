"""Dense optical flow: where each pixel of one working image has gone in another."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from active_vision.imaging.pictures import Image

type Flow = NDArray[np.float32]  # (height, width, 2): pixels to the right, and pixels down

_SMALLEST = 16  # pixels along a side; OpenCV's flow needs room for two of its patches


def dense_flow(first: Image, second: Image) -> Flow:
    """For each pixel of `first`, how far away the same point lies in `second`.

    The method is dense inverse search (Kroeger, Timofte, Dai and Van Gool, ECCV 2016). It runs
    down to full resolution, because working images are small.
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    height, width = first.shape[:2]
    pair = np.stack([first, second]).reshape(2, height, width, -1).mean(axis=-1)
    padding = [(0, max(_SMALLEST - side, 0)) for side in (height, width)]
    pair = np.pad(pair, [(0, 0), *padding], "edge")
    # The search takes 8 bits, so a dim pair, or one in other units, is stretched to fill them.
    grey = np.round((pair - pair.min()) * (255 / (np.ptp(pair) or 1))).astype(np.uint8)
    return np.asarray(search.calc(grey[0], grey[1], None)[:height, :width])  # type: ignore[call-overload]


def warp(image: Image, flow: Flow, interpolation: int = cv2.INTER_LINEAR) -> Image:
    """Fetch each pixel from where `flow` points: `warp(b, dense_flow(a, b))` resembles `a`."""
    places = np.add(flow, _grid(*image.shape[:2]), dtype=np.float32)
    return np.asarray(cv2.remap(image, places, None, interpolation, None, cv2.BORDER_REPLICATE))


@lru_cache(2)
def _grid(height: int, width: int) -> Flow:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
