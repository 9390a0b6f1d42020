"""Making up the views between two pictures, by moving each part of them part of the way."""

from collections.abc import Iterable
from functools import cached_property

import cv2
import numpy as np

from active_vision.imaging.flow import Flow, dense_flow, sideways_flow, warp
from active_vision.imaging.pictures import DEFAULT_SIZE, Image, Picture, shrink

_LARGEST_FLOW = 512  # pixels along a side; a large picture's motion is found at a third of its size
_NEIGHBOURHOOD = 2.0  # pixels, over which two pictures are judged to agree
_AGREEING = 1e-4  # a smaller squared difference than this, of the pictures' range, is a match


class Morph:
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

    def between(self, first: Image, second: Image, share: float, bend: Flow | None = None) -> Image:
        """The view this share of the way from the first picture to the second.

        Args:
            first, second: The pictures again, as floats of any size. Only their motion is kept.
            bend: From `bend`. Without it, every point moves in a straight line.
        """
        view, paths = np.zeros_like(first), self._paths(share, bend)
        trust = [1 / (self._misfit(*path) + _AGREEING) for path in paths]
        for (back, on), weight in zip(paths, trust, strict=True):
            faded = cv2.addWeighted(_fetch(first, back), 1 - share, _fetch(second, on), share, 0)
            weight = cv2.resize(weight / sum(trust), first.shape[1::-1])
            view += faded * (weight[..., None] if view.ndim == 3 else weight)
        # Cubic interpolation rings at edges, beyond any value that was seen.
        return view.clip(min(first.min(), second.min()), max(first.max(), second.max()))

    def bend(self, neighbours: Iterable[tuple[int, "Morph", float]]) -> Flow:
        """The acceleration of each point, which the gaps on either side reveal.

        A point on a turntable moves along an ellipse. A parabola through three of its places
        follows that closely (Xu, Siyao, Sun, Yin and Yang, NeurIPS 2019, equation 3).

        Args:
            neighbours: For each, the end at which it joins (0 or 1), its morph, and its width
                over this gap's.
        """
        sums = np.zeros((*self._grey.shape[1:], 3), np.float32)
        for end, other, width in neighbours:
            inward, outward = self._flows[end], other._flows[1 - end]
            # Flow is sure at an edge that it matches on both sides, and over a long enough step.
            edges = np.hypot(*(cv2.Sobel(self._grey[end], -1, x, 1 - x) / 8 for x in (0, 1))) ** 2
            misfit = self._left[end] + other._left[1 - end] + 10 * _AGREEING
            weight = (_blur(edges, 1) + _AGREEING / 10) / misfit * min(width, 1) ** 2
            acceleration = (inward + outward / width) * (2 / (1 + width))
            weighted = np.dstack([acceleration * weight[..., None], weight])
            sums += warp(weighted, -0.5 * _midway(inward, 0.5))
        sums = _blur(sums, _NEIGHBOURHOOD)
        return np.asarray(sums[..., :2] / (sums[..., 2:] + 1e-9))

    @cached_property
    def unexplained(self) -> float:
        """The root mean square difference of the two pictures that motion does not explain."""
        return self._range * float(np.mean(self._left)) ** 0.5

    @cached_property
    def _left(self) -> list[Image]:
        """What each flow leaves unexplained, round each pixel of the picture that it starts in."""
        return [
            _blur((self._grey[end] - warp(self._grey[1 - end], flow)) ** 2, _NEIGHBOURHOOD)
            for end, flow in enumerate(self._flows)
        ]

    def _paths(self, share: float, bend: Flow | None) -> list[tuple[Flow, Flow]]:
        """By each flow: where a pixel of the view lies in the first picture, and in the second."""
        sag = 0 if bend is None else bend * (share * (1 - share) / 2)
        motions = _midway(self._flows[0], share), -_midway(self._flows[1], 1 - share)
        return [(sag - share * motion, sag + (1 - share) * motion) for motion in motions]

    def _misfit(self, back: Flow, on: Flow) -> Image:
        return _blur((warp(self._grey[0], back) - warp(self._grey[1], on)) ** 2, _NEIGHBOURHOOD)


def _midway(flow: Flow, share: float) -> Flow:
    """The flow of the points that pass each pixel after this share of their way."""
    return warp(flow, -share * warp(flow, -share * flow))


def _fetch(picture: Image, flow: Flow) -> Image:
    if (size := picture.shape[1::-1]) != flow.shape[1::-1]:
        scale = np.divide(size, flow.shape[1::-1], dtype=np.float32)
        flow = np.asarray(cv2.resize(flow * scale, size))
    return warp(picture, flow, cv2.INTER_CUBIC)


def _blur(image: Image, sigma: float) -> Image:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))
