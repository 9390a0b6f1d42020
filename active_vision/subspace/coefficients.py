"""The coefficients of past samples, kept current without touching them all at each update."""

from typing import NamedTuple

import numpy as np

from active_vision.subspace.basis import stack
from active_vision.subspace.samples import Array


class _Segment(NamedTuple):
    """Consecutive samples, whose coordinates today are `stored @ turn + shift`."""

    stored: Array
    turn: Array
    shift: Array  # one row

    def current(self) -> Array:
        return np.asarray(self.stored @ self.turn + self.shift)


class Coefficients:
    """Step 5 of the 1997 update, deferred.

    Segments merge like the digits of a binary counter, so n samples need about log n of them.
    """

    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    def append(self, coordinates: Array) -> None:
        width = coordinates.shape[1]
        while self._segments and len(self._segments[-1].stored) <= max(len(coordinates), width):
            coordinates = stack([self._segments.pop().current(), coordinates], width)
        self._segments.append(_Segment(coordinates, np.eye(width), np.zeros((1, width))))

    def turn(self, matrix: Array) -> None:
        """Multiply every sample's coordinates by `matrix`."""
        self._segments = [
            _Segment(stored, turn @ matrix[: turn.shape[1]], shift @ matrix[: turn.shape[1]])
            for stored, turn, shift in self._segments
        ]

    def shift(self, offset: Array) -> None:
        """Add `offset` to every sample's coordinates."""
        width = len(offset)
        self._segments = [
            _Segment(stored, stack([turn], width), stack([shift], width) + offset)
            for stored, turn, shift in self._segments
        ]

    def current(self, width: int) -> Array:
        """Every sample's coordinates in a basis of this many directions."""
        return stack([segment.current() for segment in self._segments], width)

    def along(self, axes: Array) -> Array:
        return np.asarray(self.current(axes.shape[1]) @ axes.T)


def ridged(gram: Array) -> Array:
    """A Gram matrix that can be inverted although samples repeat exactly, or are zero."""
    return gram + np.diag(1e-9 * gram.diagonal() + 1e-30)
