"""The coefficients of past samples, kept current without touching them all at each update."""

from typing import NamedTuple

import numpy as np

from active_vision.subspace.basis import stack
from active_vision.subspace.samples import Array, read_only


class _Segment(NamedTuple):
    """Consecutive samples, whose coordinates today are `stored @ turn + shift`."""

    stored: Array
    turn: Array | None  # None until they are first turned or shifted
    shift: Array  # one row

    def current(self) -> Array:
        return self.stored if self.turn is None else self.stored @ self.turn + self.shift

    def matrix(self) -> Array:
        return np.eye(self.stored.shape[1]) if self.turn is None else self.turn


class Coefficients:
    """Step 5 of the 1997 update, deferred.

    Segments merge like the digits of a binary counter, so n samples need about log n of them.
    """

    def __init__(self) -> None:
        self._segments: list[_Segment] = []
        # These only gain rows as samples come. The second whitens the samples.
        self._products = self._whitener = self._precision = np.empty((0, 0))

    def append(self, coordinates: Array) -> None:
        width = coordinates.shape[1]
        while self._segments and len(self._segments[-1].stored) <= max(len(coordinates), width):
            coordinates = stack([self._segments.pop().current(), coordinates], width)
        self._segments.append(_Segment(coordinates, None, np.zeros((1, width))))

    def turn(self, matrix: Array) -> None:
        """Multiply every sample's coordinates by `matrix`."""
        self._products = self._whitener = self._precision = np.empty((0, 0))
        self._segments = [
            _Segment(s.stored, s.matrix() @ (rows := matrix[: s.shift.shape[1]]), s.shift @ rows)
            for s in self._segments
        ]

    def shift(self, offset: Array) -> None:
        """Add `offset` to every sample's coordinates."""
        self._products = self._whitener = self._precision = np.empty((0, 0))
        width = len(offset)
        self._segments = [
            _Segment(s.stored, stack([s.matrix()], width), stack([s.shift], width) + offset)
            for s in self._segments
        ]

    def current(self, width: int) -> Array:
        """Every sample's coordinates in a basis of this many directions."""
        return stack([segment.current() for segment in self._segments], width)

    def products(self, width: int) -> Array:
        known = len(self._products)
        if known < sum(len(segment.stored) for segment in self._segments):
            rows = self.current(width)
            self._products = stack([self._products, new := rows[known:] @ rows.T], len(rows))
            self._products[:known, known:] = new[:, :known].T
        return read_only(self._products)

    def precision(self, width: int) -> Array:
        """The inverse of the products, from the inverse of their triangular factor."""
        old, products = self._whitener, self.products(width)
        if (known := len(old)) < len(products):
            explained = products[known:, :known] @ old.T
            unexplained = ridged(products[known:, known:]) - explained @ explained.T
            new = np.linalg.inv(np.linalg.cholesky(unexplained))
            rows = np.hstack([-new @ explained @ old, new])
            self._whitener = stack([old, rows], len(products))
            before, self._precision = self._precision, rows.T.copy() @ rows
            self._precision[:known, :known] += before
        return read_only(self._precision)

    def along(self, axes: Array) -> Array:
        return np.asarray(self.current(axes.shape[1]) @ axes.T)


def ridged(gram: Array) -> Array:
    """A Gram matrix that can be inverted although samples repeat exactly, or are zero."""
    return np.asarray(gram + np.diag(1e-9 * gram.diagonal() + 1e-30))
