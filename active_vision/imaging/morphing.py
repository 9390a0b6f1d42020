"""Making up the views between two pictures, by moving each part of them part of the way.

Two small networks say how the parts move. They were fitted to made-up objects on a turntable, so
they know that points go round, and that surfaces come into view at an outline. They never paint:
each pixel of a view is a blend of the two pictures. scripts/morphing defines and fits them.
"""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from active_vision.imaging.flow import Flow, dense_flow, warp
from active_vision.imaging.pictures import Image, shrink

SIDE = 128  # the networks see every picture as a grey square of this many pixels a side
_LARGEST_FLOW = 512  # pixels a side; a large picture's detail is aligned at a third of its size
_NARROW = 12  # degrees; in a narrower gap, most of the error is a slight slip of the detail
_WIDEST = 150  # degrees; the networks have seen no wider gap
_SOFTNESS = 2 / SIDE  # the blur of a doubtful part, as a share of the picture's side
_running = Lock()  # a network holds its inputs


class Recipe(NamedTuple):
    """How to make each pixel of a view. Flows are in halves of the picture's sides."""

    back: Flow  # to the first picture
    on: Flow  # to the second
    weight: Image  # of the second
    doubt: Image  # how far to blur, since detail in the wrong place is worse than none


class Correspondence:
    """How the points of one picture move to another, which is `degrees` further round.

    It keeps only their motion, so each method takes the two pictures again.
    """

    def __init__(self, first: Image, second: Image, degrees: float) -> None:
        pair = np.array([_grey_square(picture, SIDE) for picture in (first, second)])
        pair = (pair - pair.min()) / (np.ptp(pair) or 1)
        self._seen = {"first": pair[0], "second": pair[1]}
        width = np.radians(np.clip(degrees, 1, _WIDEST))
        self.degrees = degrees
        self._motion = run_network("pair", width=width, **self._seen)
        self.midway, self._slip = self._recipe(0.5), None
        if (longer := max(first.shape[:2])) > SIDE or degrees <= _NARROW:
            # Flow aligns detail more finely than the networks do, once they have brought it near.
            side = int(np.clip(longer / 3, SIDE, _LARGEST_FLOW))
            moved = self.moved(_grey_square(first, side), _grey_square(second, side), 0.5)[:2]
            self._slip = dense_flow(*moved) * np.float32(2 / side)

    def between(self, first: Image, second: Image, share: float) -> Image:
        """The view this share of the way from the first picture to the second."""
        one, other, weight, doubt = self.moved(first, second, share)
        view = blend(other, one, weight)
        view = blend(soften(view), view, doubt)
        # Cubic interpolation rings at edges, beyond any value that was seen.
        return view.clip(min(first.min(), second.min()), max(first.max(), second.max()))

    def moved(self, first: Image, second: Image, share: float) -> tuple[Image, ...]:
        """Both pictures moved to this share of the way, and the recipe's weight and doubt."""
        back, on, *rest = self.midway if share == 0.5 else self._recipe(share)
        if self._slip is not None:
            size = self._slip.shape[:2]
            back, on = np.array([cv2.resize(back, size), cv2.resize(on, size)], np.float32)
            slip = fetch(self._slip, (back + on) / 2)  # from where each point is midway
            back, on = back - share * slip, on + (1 - share) * slip
        return fetch(first, back), fetch(second, on), *rest

    def _recipe(self, share: float) -> Recipe:
        planes = run_network("between", motion=self._motion, share=share, **self._seen)
        return Recipe(np.dstack(planes[:2]), np.dstack(planes[2:4]), *planes[4:])


def run_network(name: str, **inputs: ArrayLike) -> Any:
    with _running:
        for key, value in inputs.items():
            _network(name).setInput(np.array(value, np.float32, ndmin=4), key)
        return _network(name).forward("output")[0].copy()


@cache
def _network(name: str) -> cv2.dnn.Net:
    model = Path(__file__).with_name(f"{name}.onnx").read_bytes()  # OpenCV fails on some paths
    return cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))


def _grey_square(picture: Image, side: int) -> Image:
    how = cv2.INTER_AREA if max(picture.shape[:2]) > side else cv2.INTER_LINEAR
    return np.asarray(np.atleast_3d(cv2.resize(picture, (side, side), interpolation=how)).mean(2))


def fetch(picture: Image, flow: Flow, interpolation: int = cv2.INTER_CUBIC) -> Image:
    """`warp`, by a flow of any size that is in halves of the picture's sides."""
    size = picture.shape[1::-1]
    pixels = cv2.resize(cv2.transform(flow, np.diag(size) / 2), size)
    return warp(picture, np.asarray(pixels), interpolation)


def blend(one: Any, other: Any, weight: Any) -> Image:
    """`one` where the weight is 1, and `other` where it is 0. The weight may be a smaller array."""
    weight, change = cv2.resize(weight, one.shape[1::-1]), one - other
    change *= cv2.merge([weight] * 3) if one.ndim == 3 else weight  # twice as fast as a broadcast
    return np.asarray(np.add(change, other, out=change))


def soften(view: Image) -> Image:
    small = shrink(view, SIDE)  # which is far quicker, for a large picture
    down, across = np.multiply(_SOFTNESS, small.shape[:2]).tolist()
    blurred = cv2.GaussianBlur(small, (0, 0), across, sigmaY=down)
    return np.asarray(cv2.resize(blurred, view.shape[1::-1]))
