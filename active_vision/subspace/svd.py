"""The SVD update of Chandrasekaran et al. (1997, 2.1), with each step put off until needed.

The data's scatter is held as `(root @ basis).T @ (root @ basis) + queue.T @ queue`. New rows
wait in the queue; `absorb` turns them into coordinates (steps 1 and 2); `spectrum` decomposes
the small root (step 3); `trim` truncates, and now and then rotates the basis (step 4).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from active_vision.subspace.basis import Basis, spare_room, stack
from active_vision.subspace.coefficients import Coefficients
from active_vision.subspace.queue import Queue
from active_vision.subspace.samples import Array

BLOCK = 512  # the most rows in one update: beyond it, cost would grow faster than the data


class Spectrum(NamedTuple):
    values: Array  # (k,) singular values, falling
    axes: Array  # (k, r) their vectors, in the basis's coordinates
    dropped: float  # the largest singular value left out


class IncrementalSVD:
    """Singular values and right singular vectors of a matrix that arrives row by row.

    With a tolerance, every update truncates, as in the paper. With `max_rank` alone, spare
    directions pile up between truncations, and `spectrum` leaves them out without dropping
    them. Either way, when the model is read has no bearing on what it becomes.

    Attributes:
        lost: The sum of the squared norms of all truncations so far.
        discarded: The sum of the squares of all the singular values that they dropped.
        due: How many more rows may come before the spare directions are dropped.
    """

    def __init__(
        self, width: int, dtype: np.dtype[Any], tolerance: float | None, max_rank: int | None
    ) -> None:
        self.basis = Basis(width, dtype)
        self.coefficients: Coefficients | None = None
        self.lost = self.discarded = 0.0
        self._tolerance = tolerance
        self._max_rank = width if max_rank is None else min(max_rank, width)
        # At a low rank one wrong choice costs much, so a few runners-up get time to overtake.
        runners_up = 4 if tolerance is None and self._max_rank < 48 else 0
        self._kept = self._max_rank + runners_up
        self._capped = self._kept < width
        self._period = max(24, 3 * self._max_rank // 4)
        self.due = self._kept + self._period
        self._queue = Queue(width, dtype)
        self._faint = False  # whether the last truncation cut too low for a Gram matrix
        self._requeued = False  # whether `residual` has emptied the basis since then
        self._faded = 1.0  # since the last search for directions that have faded away
        self._root: list[Array] = []
        self._height = 0  # rows in the root
        self._spectrum: Spectrum | None = None

    def step(self, count: int) -> int:
        """How many of a block's `count` rows to take in each update."""
        if self._tolerance is not None or not self._capped or self.basis.rows.shape[1] <= BLOCK:
            return BLOCK
        # A Gram matrix costs least for each row when there are about twice the rank.
        return math.ceil(count / math.ceil(count / max(40, 2 * self._kept)))

    def add(self, rows: Array, length: float, factor: float = 1.0) -> None:
        """Queue `factor * rows`, made from samples of up to this length. Then call `trim`."""
        if length > self.basis.scale:
            self.basis.scale = length
        self._queue.add(rows, factor)
        self.due -= len(rows)
        self._spectrum = None

    def fade(self, factor: float) -> None:
        """Multiply all rows so far by `factor`."""
        self._queue.fade(factor)
        self._root = [factor * block for block in self._root]
        self.basis.scale *= factor
        self.lost *= factor**2
        self.discarded *= factor**2
        self._faded *= factor
        if self._faded < 0.1:
            self._faded, self.basis.weakest = 1.0, 0.0

    def energy(self) -> float:
        """The sum of the squares of all rows so far."""
        self._settle()
        return self._held() + self.discarded

    def residual(self, row: Array) -> float | None:
        """The row's squared distance from the model, if that is known with no decomposition."""
        queue, rank = self._queue, self._max_rank
        deferred = self._tolerance is None and self.coefficients is None and not self._faint
        if deferred and self._kept + self._period <= len(row):
            # Other readers fill the basis again, so it is emptied at most once a truncation.
            if self._height and not self._requeued and self.axes() is not None:
                values, axes, _ = self.spectrum(spare=True)
                self._requeue(values[:, None] * axes)
                self._requeued = True
            if not self._height and (count := len(queue)):
                least = self._least(self.basis.eps * self._period * self.basis.scale**2)
                if left := queue.residual(row, min(rank, count), least):
                    return left
        if self.axes() is not None:
            return None
        rest = self.basis.split(row)[1]
        return float(rest.dot(rest))

    def absorb(self) -> Array:
        """Move the queue into the basis and the root, and return the new rows' coordinates."""
        known, rows = self._queue.orthogonal, self._queue.take()
        if known:
            self._set_root(self.basis.adopt(rows[:known]))
        coordinates = self.basis.extend(rows[known:])
        self._root.append(coordinates)
        self._height += len(coordinates)
        if self._height > 2 * len(self.basis) + 64:
            self._set_root(np.asarray(np.linalg.qr(stack(self._root, len(self.basis)), mode="r")))
        return coordinates

    def trim(self) -> None:
        """Truncate, if it is time."""
        if self._tolerance is not None or (self._capped and self.due <= 0):
            if not self._compress():
                self._settle()
                spectrum = self._decompose(self._kept)
                self._truncate(spectrum)
                energies = spectrum.values**2
                self._faint = not self._resolves(energies, self._blur(energies, self._period))
            self.due, self._requeued = self._period, False
        elif len(self._queue.rows) - self._queue.orthogonal >= (BLOCK if self._capped else 64):
            self.absorb()

    def axes(self) -> Array | None:
        """Where the model lies in the basis. None, with no decomposition, if it fills it."""
        self._settle()
        if self._tolerance is None and len(self.basis) <= self._max_rank:
            return None
        return self.spectrum().axes

    def spectrum(self, *, spare: bool = False) -> Spectrum:
        """The model as stated; with `spare`, also the directions that await truncation."""
        self._settle()
        if spare and self._tolerance is None and len(self.basis) > self._max_rank:
            return self._decompose(len(self.basis))
        if self._spectrum is None:
            self._spectrum = self._decompose(self._max_rank)
        return self._spectrum

    def vectors(self) -> Array:
        """The right singular vectors. Where they fill the basis, it is turned into them."""
        values, axes, _ = spectrum = self.spectrum()
        if self.axes() is not None:
            return np.asarray(axes.astype(self.basis.rows.dtype) @ self.basis.rows)
        self._truncate(spectrum)
        self._spectrum = Spectrum(values, np.eye(len(values)), 0.0)
        return self.basis.lend()

    def restore(self, values: Array, vectors: Array) -> None:
        """Start from a known decomposition."""
        self.basis.append(vectors)
        self._set_root(np.diag(values))
        rank = min(len(values), self._max_rank)
        dropped = float(values[rank:].max(initial=0))
        self._spectrum = Spectrum(values[:rank], np.eye(rank, len(values)), dropped)

    def _settle(self) -> None:
        if len(self._queue):
            self.absorb()
        basis = self.basis
        if self._tolerance is None and basis.weakest**2 < basis.eps * basis.scale**2:
            # So faint a direction may be amplified rounding error. Only an SVD can tell.
            spectrum = self._decompose(len(basis), self.noise())
            if len(spectrum.values) < len(basis):
                self._truncate(spectrum)
            basis.weakest = math.inf

    def noise(self) -> float:
        """The size of a singular value that rounding alone could make."""
        return max(self.basis.floor, 4 * self.basis.eps * math.sqrt(self._held()))

    def _held(self) -> float:
        return float(sum(np.vdot(block, block) for block in self._root))

    def _decompose(self, max_rank: int, tolerance: float | None = None) -> Spectrum:
        """Step 3. With no tolerance, every direction of the basis counts."""
        root = stack(self._root, len(self.basis))
        if self._tolerance is not None:
            tolerance = max(self._tolerance, self.noise())
        if not root.size:
            return Spectrum(np.empty(0), np.empty((0, root.shape[1])), 0.0)
        values = None
        if tolerance or max_rank < min(root.shape):
            # Eigenvectors cost half an SVD, and are as good when the cut is far above rounding.
            energies, vectors = np.linalg.eigh(root.T @ root)
            cut = max((tolerance or 0) ** 2, energies[-min(max_rank, len(energies))])
            if cut > energies[-1] * (1e-10 if self.basis.single else 1e-6):
                values = np.sqrt(energies[::-1][: len(root)].clip(0))
                axes = vectors.T[::-1]
        if values is None:
            _, values, axes = np.linalg.svd(root, full_matrices=False)
        rank = min(max_rank, len(values) if tolerance is None else int((values > tolerance).sum()))
        dropped = float(values[rank]) if rank < len(values) else 0.0
        return Spectrum(values[:rank], np.ascontiguousarray(axes[:rank]), dropped)

    def _truncate(self, spectrum: Spectrum) -> None:
        values, axes, dropped = spectrum
        self.lost += dropped**2
        self.discarded += max(self._held() - float(values @ values), 0)
        unused = len(self.basis) - len(values)
        rotate = self._tolerance is None or unused >= spare_room(len(values))
        if self.coefficients is not None:
            self.coefficients.turn(axes.T if rotate else axes.T @ axes)
        if rotate:
            self.basis.rotate(axes)
            axes = np.eye(len(values))
        self._set_root(values[:, None] * axes)
        self._spectrum = None if self._tolerance is None else Spectrum(values, axes, 0.0)

    def _compress(self) -> bool:
        """Truncate a long queue through its Gram matrix, with no basis. Say whether that worked.

        The rows are only mixed orthogonally, so the squared condition number can spoil the
        choice of what to drop but not what is kept. Where it would, this declines.
        """
        queue = self._queue
        added, height = len(queue) - queue.orthogonal, len(queue) + self._height
        if self._faint or added < max(8, height / 5) or height > queue.rows.shape[1]:
            return False
        if self._height:
            self._requeue(stack(self._root, len(self.basis)))
        energies, mixes = queue.spectrum()
        # After a merge, rows far longer than any sample cancel, and their rounding stays.
        shares = mixes**2
        cancelled = (shares @ (energies @ shares) - energies).max()
        blur = max(self._blur(energies, added), self.basis.eps * cancelled)
        if not self._resolves(energies, blur):
            return False
        rank = int((energies[: self._kept] > (self._tolerance or 0) ** 2 - blur).sum())
        queue.compress(mixes[:rank], energies[:rank])
        self.lost += energies[rank:].max(initial=0) + blur
        self.discarded += energies[rank:].sum()
        return True

    def _requeue(self, root: Array) -> None:
        """Undo `absorb`: queue the rows that this root stands for, and empty the basis."""
        self._queue.add(root.astype(self.basis.rows.dtype) @ self.basis.rows)
        self.basis.rotate(np.empty((0, len(self.basis))))
        self._set_root(np.empty((0, 0)))
        self._spectrum = None

    def _blur(self, energies: Array, added: int) -> float:
        """How far rounding may move an eigenvalue of the queue's Gram matrix."""
        return float(self.basis.eps * added * self.basis.scale**2 + 2e-16 * energies.sum())

    def _resolves(self, energies: Array, blur: float) -> bool:
        """Whether a truncation of these falling eigenvalues cuts well above the blur."""
        last = energies[self._kept - 1] if len(energies) >= self._kept else 0
        return bool(max(last, (self._tolerance or 0) ** 2) > self._least(blur))

    def _least(self, blur: float) -> float:
        return max((30 if self.basis.single else 1e7) * blur, self.basis.floor**2)

    def _set_root(self, root: Array) -> None:
        self._root, self._height = [root], len(root)
