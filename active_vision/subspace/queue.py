"""Rows that await an update, and what their Gram matrix tells without a basis."""

from typing import Any

import numpy as np

from active_vision.subspace.basis import Rows
from active_vision.subspace.samples import Array
from active_vision.subspace.secular import Eigen


class Queue(Rows):
    """Rows, with as much of their Gram matrix as has been needed.

    Attributes:
        orthogonal: How many of the first rows are mutually orthogonal.
    """

    def __init__(self, width: int, dtype: np.dtype[Any]) -> None:
        super().__init__(width, dtype)
        self._eps = float(np.finfo(dtype).eps)
        self._margin = 1e3 if dtype == np.float32 else 1e6  # of a result over its rounding error
        self.orthogonal = 0
        self._unit = 1.0  # the true rows are the stored ones times this
        self._gram = np.empty((0, 0))  # of the first stored rows
        self._eigen: Eigen | None = None  # of them all
        # The rows with the one that `residual` last saw, and what `Eigen.grown` needs of it.
        self._asked: tuple[Array, Array, float] | None = None

    def add(self, rows: Array, factor: float = 1.0) -> None:
        """Append `factor * rows`. If `residual` has just seen the row, its work is kept."""
        gain, old, asked = factor / self._unit, self._eigen, self._asked
        self._eigen = self._asked = None
        if old and asked and len(rows) == 1 and (asked[0][-1] == rows[0]).all():
            self.rows, along, energy = asked
            self._eigen = old.grown(gain * along, gain**2 * energy)
        else:
            self.append(rows)
        if gain != 1:
            self.rows[len(self) - len(rows) :] *= gain
        if old and not self._eigen:
            self._gram = old.gram()

    def fade(self, factor: float) -> None:
        """Multiply the rows by `factor`. They are rewritten only before new ones grow too long."""
        self._unit *= factor
        if self._unit < 0.1:
            self.add(self.take())

    def take(self) -> Array:
        """Empty the queue. The rows returned last until more are added."""
        rows = self.rows if self._unit == 1 else self._unit * self.rows
        self.rows = self._store[:0]
        self._know(np.empty(0))
        return rows

    def spectrum(self) -> tuple[Array, Array]:
        """The Gram matrix's eigenvalues, falling, and its eigenvectors as rows."""
        energies, vectors = self._eigen.eigh() if self._eigen else self._eigh()
        return energies[::-1] * self._unit**2, vectors.T[::-1]

    def compress(self, mixes: Array, energies: Array) -> None:
        """Keep only this part of the spectrum."""
        self.combine(self._unit * mixes)
        self._know(energies)

    def residual(self, row: Array, rank: int, least: float) -> float | None:
        """The squared distance of `row` from the first `rank` right singular vectors.

        It takes one product with the rows, which the update then need not take. The result is
        None if the last of those vectors has an eigenvalue under `least`, or if so little of
        the row is left that rounding could spoil it.
        """
        factor, poles, shift = self._eigen = self._eigen or Eigen.of(*self._eigh())
        energies, rounding = poles - shift, 2e-16 * poles.item(-1)
        if energies.item(-rank) <= least / self._unit**2 + self._margin * rounding:
            return None
        # Pictures have most of their length in common. A multiple of the first row, whose
        # products are known, is set aside, so that only the rest brings rounding error.
        first, known = self.rows[0], factor[:, 0]
        length = float(known.dot(known)) - shift
        share = float(first.dot(row)) / length if length > self._margin * rounding else 0.0
        rest = first * -share
        rest += row
        uncommon, products = float(rest.dot(rest)), self.rows.dot(rest)
        energy = uncommon + share * (2 * products.item(0) + share * length)
        # In units of the shift, since a cube of the samples' length could overflow or vanish.
        along = factor.dot(np.divide(products, shift, dtype=np.float64)) * (shift / poles)
        unshifted = energies / poles
        along += share * known * unshifted
        self._asked = self.with_rows(row[None]), along, energy
        left = energy - float(along[-rank:].dot(along[-rank:] / unshifted[-rank:]))
        return left if left > self._margin * (self._eps * uncommon + rounding) else None

    def _eigh(self) -> tuple[Array, Array]:
        """Only the lower half of the Gram matrix is filled in, since `eigh` reads no more."""
        known, gram = len(self._gram), np.zeros((len(self), len(self)))
        old, new = self.rows[:known], self.rows[known:]
        gram[:known, :known] = self._gram
        gram[known:, :known], gram[known:, known:] = new @ old.T, new @ new.T
        return np.linalg.eigh(gram)

    def _know(self, energies: Array) -> None:
        """Start again from orthogonal rows with these squared lengths."""
        self.orthogonal, self._gram, self._unit = len(energies), np.diag(energies), 1.0
        self._eigen = self._asked = None
