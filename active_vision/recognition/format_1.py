"""A gallery of format 1 holds a blurred thumbnail of each view, which serves as its picture."""

from typing import Any

import cv2
import numpy as np

from active_vision.imaging.features import LUMINANCE_CHROMA, halved
from active_vision.imaging.pictures import Picture


def stored_frames(sketches: Any) -> Picture:
    """The frames in stored rows: 30 x 30 of luminance, then two 15 x 15 planes of chroma."""
    luminance, chroma = np.hsplit(sketches.astype(np.float32), [900])
    planes = (
        luminance.reshape(-1, 30, 30),
        *(chroma.reshape(-1, 2, 15, 15).swapaxes(0, 1) - 128) / 0.6,
    )
    return np.array(list(map(_enlarged, *planes, strict=True)))


def blurred_frame(frame: Picture) -> Picture:
    """What format 1 would have kept of a frame, so that like is compared with like."""
    luminance, u, v = cv2.split(
        halved(cv2.transform(frame[2:-2, 2:-2].astype("f4"), LUMINANCE_CHROMA))
    )
    return _enlarged(*(cv2.GaussianBlur(p, (5, 5), 0.8) for p in (luminance, halved(u), halved(v))))


def _enlarged(*planes: Any) -> Picture:
    # Taking away a blurred copy restores some of the detail.
    sharp = [3 * plane - 2 * cv2.GaussianBlur(plane, (5, 5), 0.8) for plane in planes]
    large = cv2.merge([cv2.resize(p, (60, 60), interpolation=cv2.INTER_CUBIC) for p in sharp])
    frame = cv2.convertScaleAbs(cv2.transform(large, np.linalg.inv(LUMINANCE_CHROMA)).clip(0))
    return cv2.copyMakeBorder(frame, 2, 2, 2, 2, cv2.BORDER_REPLICATE)
