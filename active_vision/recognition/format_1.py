"""A gallery of format 1 holds a blurred thumbnail of each view, which serves as its picture."""

from typing import Any

import cv2
import numpy as np

from active_vision.imaging.features import OPPONENTS, halved
from active_vision.imaging.pictures import BT601, Picture

_COLOURS = np.array([BT601, *OPPONENTS[1:]])


def stored_frame(thumbnail: Any) -> Picture:
    """The frame in a stored row: 30 x 30 of luminance, then two 15 x 15 planes of chroma."""
    values = thumbnail.astype(np.float32)
    return _enlarged(values[:900].reshape(30, 30), *(values[900:].reshape(2, 15, 15) - 128) / 0.6)


def blurred_frame(frame: Picture) -> Picture:
    """What format 1 would have kept of a frame, so that like is compared with like."""
    luminance, u, v = cv2.split(halved(cv2.transform(frame[2:-2, 2:-2].astype("f4"), _COLOURS)))
    return _enlarged(*(cv2.GaussianBlur(p, (5, 5), 0.8) for p in (luminance, halved(u), halved(v))))


def _enlarged(*planes: Any) -> Picture:
    # Taking away a blurred copy restores some of the detail.
    sharp = [3 * plane - 2 * cv2.GaussianBlur(plane, (5, 5), 0.8) for plane in planes]
    large = cv2.merge([cv2.resize(p, (60, 60), interpolation=cv2.INTER_CUBIC) for p in sharp])
    frame = cv2.convertScaleAbs(cv2.transform(large, np.linalg.inv(_COLOURS)).clip(0))
    return cv2.copyMakeBorder(frame, 2, 2, 2, 2, cv2.BORDER_REPLICATE)
