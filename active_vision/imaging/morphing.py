"""Making up the views between two pictures, by moving each part of them part of the way."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from active_vision.imaging.flow import Flow, dense_flow, sideways_flow, warp
from active_vision.imaging.pictures import DEFAULT_SIZE, Image, Picture, shrink

_LARGEST_FLOW = 512  # pixels along a side; a large picture's motion is found at a third of its size
_NEIGHBOURHOOD = 2.5  # pixels, over which two pictures are judged to agree
_AGREEING = 1e-4  # a smaller squared difference than this, of the pictures' range, is a match
_DOUBT = 0.15  # how much of the pictures' squared difference is taken for error in the detail


class Neighbour(NamedTuple):
    """The gap beside a gap."""

    end: int  # the picture that they share: 0 for the first, and 1 for the second
    flows: Correspondence
    width: float  # over that of the gap itself


class Correspondence:
    """Dense flow both ways between two pictures, and the views that it gives between them.

    Each flow gives a view of its own, in which both pictures are warped and cross-faded. The two
    views are blended, each counting most where its warped pictures agree.
    """

    def __init__(self, first: Picture, second: Picture) -> None:
        side = np.clip(max(first.shape[:2]) / 3, DEFAULT_SIZE, _LARGEST_FLOW)
        pair = np.array([shrink(first, side), shrink(second, side)], np.float32)
        pair = pair.reshape(*pair.shape[:3], -1).mean(axis=-1)
        self._range = float(np.ptp(pair)) or 1.0
        self._grey = (pair - pair.min()) / self._range
        self._flows = [
            dense_flow(here, there, sideways_flow(here, there))
            for here, there in (self._grey, self._grey[::-1])
        ]

    def between(self, first: Image, second: Image, share: float, bend: Flow) -> Image:
        """The view this share of the way from the first picture to the second.

        Args:
            first, second: The pictures again, as floats of any size. Only their motion is kept.
            bend: From `bend`. Where it is 0, a point moves in a straight line.
        """
        paths = self._paths(share, bend)
        trust = [1 / (self._misfit(*path) + _AGREEING) for path in paths]
        one, other = (
            cv2.addWeighted(_fetch(first, back), 1 - share, _fetch(second, on), share, 0)
            for back, on in paths
        )
        view = _blend(one, other, trust[0] / sum(trust))
        # Detail that the two pictures dispute is likelier wrong than right: a Wiener filter.
        small: Any = cv2.resize(view, self._grey.shape[:0:-1], interpolation=cv2.INTER_AREA)
        detail = np.atleast_3d((small - (smooth := _blur(small, 1.5))) / self._range)
        signal = _blur(np.square(detail).mean(axis=-1), _NEIGHBOURHOOD) + 1e-12
        disputed = 4 * share * (1 - share) * np.maximum(2 / sum(trust) - _AGREEING, 0)
        view = _blend(
            view, cv2.resize(smooth, first.shape[1::-1]), signal / (signal + _DOUBT * disputed)
        )
        # Cubic interpolation rings at edges, beyond any value that was seen.
        return view.clip(min(first.min(), second.min()), max(first.max(), second.max()))

    def bend(self, neighbours: Iterable[Neighbour]) -> Flow:
        """The acceleration of each point midway, which the gaps on either side reveal.

        A point on a turntable moves along an ellipse. A parabola through three of its places
        follows that closely (quadratic interpolation: Xu, Siyao, Sun, Yin and Yang, NeurIPS 2019).
        """
        sums = np.zeros((*self._grey.shape[1:], 3), np.float32)
        for end, other, width in neighbours:
            # Flow is sure at an edge that it matches on both sides, and over a long enough step.
            edges = np.hypot(*(cv2.Sobel(self._grey[end], -1, x, 1 - x) / 8 for x in (0, 1))) ** 2
            misfit = self._left[end] + other._left[1 - end] + 10 * _AGREEING
            weight = (_blur(edges, 1) + _AGREEING / 10) / misfit * min(width, 1) ** 2
            weighted = np.dstack(
                [self._acceleration(end, other, width) * weight[..., None], weight]
            )
            sums += warp(weighted, -0.5 * _midway(self._flows[end], 0.5))
        sums = _blur(sums, _NEIGHBOURHOOD)
        return np.asarray(sums[..., :2] / (sums[..., 2:] + 1e-9))

    def swerve(self, neighbour: Neighbour) -> float:
        """How much acceleration alone would change across this gap, over all that changes.

        It is 0 for steady motion, and about 1 where the motion cannot be followed.
        """
        picture = self._grey[neighbour.end]
        swerved = warp(picture, np.float32(0.5) * self._acceleration(*neighbour))
        return cv2.norm(picture, swerved) / (cv2.norm(*self._grey) or 1)

    def _acceleration(self, end: int, other: Correspondence, width: float) -> Flow:
        return np.asarray((self._flows[end] + other._flows[1 - end] / width) * (2 / (1 + width)))

    @cached_property
    def unexplained(self) -> float:
        """The root mean square difference of the two pictures that motion does not explain."""
        return self._range * float(np.sqrt(np.mean(self._left)))

    @cached_property
    def _left(self) -> list[Image]:
        """What each flow leaves unexplained, round each pixel of the picture that it starts in."""
        return [
            _blur((self._grey[end] - warp(self._grey[1 - end], flow)) ** 2, _NEIGHBOURHOOD)
            for end, flow in enumerate(self._flows)
        ]

    def _paths(self, share: float, bend: Flow) -> list[tuple[Flow, Flow]]:
        """By each flow: where a pixel of the view lies in the first picture, and in the second."""
        sag = bend * (share * (1 - share) / 2)
        motions = _midway(self._flows[0], share), -_midway(self._flows[1], 1 - share)
        return [(sag - share * motion, sag + (1 - share) * motion) for motion in motions]

    def _misfit(self, back: Flow, on: Flow) -> Image:
        return _blur((warp(self._grey[0], back) - warp(self._grey[1], on)) ** 2, _NEIGHBOURHOOD)


def _midway(flow: Flow, share: float) -> Flow:
    """The flow of the points that pass each pixel after this share of their way."""
    return warp(flow, -share * warp(flow, -share * flow))


def _blend(one: Any, other: Any, weight: Any) -> Image:
    """`one` where the weight is 1, and `other` where it is 0. The weight may be a smaller array."""
    weight, change = cv2.resize(weight, one.shape[1::-1]), one - other
    change *= cv2.merge([weight] * 3) if one.ndim == 3 else weight  # twice as fast as a broadcast
    return np.asarray(np.add(change, other, out=change))


def _fetch(picture: Image, flow: Flow) -> Image:
    if (size := picture.shape[1::-1]) != flow.shape[1::-1]:
        scale = np.divide(size, flow.shape[1::-1], dtype=np.float32)
        flow = np.asarray(cv2.resize(flow * scale, size))
    return warp(picture, flow, cv2.INTER_CUBIC)


def _blur(image: Image, sigma: float) -> Image:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))
