"""The tall orthonormal basis that both models stand on.

It only grows: steps 1 and 2 of the update in Chandrasekaran et al. (1997, 2.1), which are steps
1 to 4 of Skočaj et al.'s Algorithm 1. A model keeps its statistics as small matrices of
coordinates, and rotates the basis only when the unused directions pile up (Brand, 2006).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from active_vision.subspace.samples import Array

_PANEL = 64  # rows orthogonalised together
_STRIP = 4096  # columns mixed together
_POLISH_EVERY = 16  # rotations, each of which leaves a rounding error behind


class Rows:
    """A matrix that takes new rows without copying the old ones each time."""

    def __init__(self, width: int, dtype: np.dtype[Any]) -> None:
        self._store = np.empty((0, width), dtype)
        self.rows = self._store

    def __len__(self) -> int:
        return len(self.rows)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_store": self.rows}

    def append(self, rows: Array) -> None:
        self.rows = self.with_rows(rows)

    def with_rows(self, rows: Array) -> Array:
        """The matrix as `append` would make it. It lasts until the next call or change."""
        start = len(self.rows)
        stop = start + len(rows)
        if stop > len(self._store):
            self._store = np.empty((max(2 * stop, 16), rows.shape[1]), self._store.dtype)
            self._store[:start] = self.rows
            self.rows = self._store[:start]
        self._store[start:stop] = rows
        return self._store[:stop]

    def lend(self) -> Array:
        """The rows, not copied. They are never written again: the next change copies them."""
        self._store = self._store[:0].copy()
        return self.rows

    def combine(self, weights: Array) -> None:
        """Replace the rows with `weights @ rows`."""
        weights, rows = weights.astype(self.rows.dtype), self.with_rows(self.rows[:0])
        # In place, by strips that stay in the cache. There are never more rows than before.
        for start in range(0, rows.shape[1], _STRIP):
            strip = rows[:, start : start + _STRIP]
            strip[: len(weights)] = weights @ strip
        self.rows = rows[: len(weights)]


class Basis(Rows):
    """Orthonormal rows that span every sample given, but for rounding noise.

    Attributes:
        scale: The length of the longest sample seen. The owner keeps it up to date.
        weakest: The shortest residual that has become a direction since the last rotation.
    """

    def __init__(self, width: int, dtype: np.dtype[Any]) -> None:
        super().__init__(width, dtype)
        self.single = bool(dtype == np.float32)
        self.eps = float(np.finfo(dtype).eps)
        self.scale = 0.0
        self.weakest = math.inf
        self._noise = 4e-6 if self.single else 2e-13
        self._underflow = 1e3 * math.sqrt(np.finfo(dtype).tiny)
        self._rotations = 0
        self._last: tuple[Array, ...] = ()  # the last split's rows, sample and result

    @property
    def floor(self) -> float:
        """The length below which a residual is rounding noise, and no new direction."""
        return max(self._noise * self.scale, self._underflow)

    def split(self, sample: Array) -> tuple[Array, Array]:
        """One sample's coordinates and the rest of it, which its update need not find again."""
        along = self.rows.dot(sample)
        self._last = self.rows, sample.copy(), along, sample - along.dot(self.rows)
        return along, self._last[-1]

    def extend(self, samples: Array) -> Array:
        """Grow to span `samples` (n, m), and return their coordinates in float64."""
        if len(samples) == 1:
            return self._extend_one(samples[0])
        panels = [samples[start : start + _PANEL] for start in range(0, len(samples), _PANEL)]
        return stack([self._extend_panel(panel) for panel in panels], len(self))

    def adopt(self, rows: Array) -> Array:
        """`extend` an empty basis by nearly orthogonal rows, for which one Cholesky QR will do."""
        coordinates = np.linalg.cholesky((rows @ rows.T).astype(np.float64))
        self.append(np.linalg.inv(coordinates).astype(rows.dtype) @ rows)
        return np.asarray(coordinates)

    def rotate(self, axes: Array) -> None:
        """Keep only the orthonormal directions `axes`, given in coordinates (step 4)."""
        self.combine(axes)
        self.weakest = math.inf
        self._rotations += 1
        if self._rotations % _POLISH_EVERY == 0:
            # One Newton step towards the nearest orthonormal rows.
            self.combine(1.5 * np.eye(len(self)) - 0.5 * (self.rows @ self.rows.T))

    def _extend_one(self, sample: Array) -> Array:
        basis = self.rows
        coordinates = np.empty((1, len(basis) + 1))
        last = self._last
        same = last and last[0] is basis and (last[1] == sample).all()
        (coordinates[0, :-1], rest), self._last = last[2:] if same else self.split(sample), ()
        # A near-duplicate leaves mostly rounding error, so the second pass is never skipped.
        rest -= basis.dot(rest).dot(basis)
        length = math.sqrt(rest.dot(rest))
        if length <= self.floor or len(basis) == len(sample):
            return coordinates[:, :-1]
        coordinates[0, -1] = length
        rest *= 1 / length
        self.append(rest[None])
        self.weakest = min(self.weakest, length)
        return coordinates

    def _extend_panel(self, samples: Array) -> Array:
        """Block Gram-Schmidt, twice over, with Gram matrices in place of a slow tall QR.

        A Gram matrix hides whatever is far weaker than its strongest direction. Each round
        therefore takes only what it resolves, and leaves the rest to the next.
        """
        floor = self.floor * math.sqrt(len(samples))
        rest, fresh = samples, self.rows
        coordinates = [samples @ fresh.T]
        while len(self) < samples.shape[1]:
            rest = _subtract(rest, coordinates[-1], fresh)
            fresh, weakest = self._whiten(rest, floor)
            fresh, _ = self._whiten(_subtract(fresh, fresh @ self.rows.T, self.rows), 0.5)
            if not len(fresh):
                break
            self.append(fresh)
            self.weakest = min(self.weakest, weakest)
            coordinates.append(rest @ fresh.T)
            if len(fresh) == len(samples):
                break
        return np.hstack(coordinates, dtype=np.float64)

    def _whiten(self, rows: Array, floor: float) -> tuple[Array, float]:
        """Orthonormalise the directions that are resolved and above `floor`; give the weakest."""
        energies, mixes = np.linalg.eigh((rows @ rows.T).astype(np.float64))
        kept = energies > max(floor**2, 100 * self.eps * energies.max(initial=0))
        lengths = np.sqrt(energies[kept])
        weights = (mixes[:, kept] / lengths).T.astype(rows.dtype)
        return weights @ rows, float(lengths.min(initial=math.inf))


def spare_room(rank: int) -> int:
    """How many unused directions may pile up. Each slows every update, and delays a rotation."""
    return max(16, rank // 2)


def stack(blocks: Sequence[Array], width: int) -> Array:
    """Stack coordinates taken as a basis grew: older ones are zero along newer directions."""
    stacked = np.zeros((sum(map(len, blocks)), width))
    start = 0
    for block in blocks:
        stacked[start : start + len(block), : block.shape[1]] = block
        start += len(block)
    return stacked


def _subtract(rows: Array, coordinates: Array, basis: Array) -> Array:
    if not len(basis):
        return rows
    projection: Array = coordinates @ basis
    return np.subtract(rows, projection, out=projection)
