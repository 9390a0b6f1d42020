"""The eigendecomposition of a Gram matrix, kept current as its rows arrive one at a time.

A new row is a change of rank one, so the new eigenvalues are the roots of a secular equation.
LAPACK's DLAED9 finds them in O(n^2), as step 3 of Chandrasekaran et al. (1997, 2.1) proposes.
"""

import ctypes
import functools
import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from active_vision.subspace.samples import Array


class Eigen(NamedTuple):
    """G + shift I = factor' factor. The shift keeps it invertible when G's rows repeat."""

    factor: Array  # (n, n) each row is an eigenvector, times the root of its pole
    poles: Array  # (n,) the eigenvalues plus the shift, rising
    shift: float

    @classmethod
    def of(cls, energies: Array, vectors: Array) -> Self:
        """From what `eigh` returns."""
        shift = energies.item(-1) or 1.0
        return cls((vectors * np.sqrt(energies + shift)).T, energies + shift, shift)

    def gram(self) -> Array:
        return np.asarray(self.factor.T @ self.factor - self.shift * np.eye(len(self.poles)))

    def eigh(self) -> tuple[Array, Array]:
        return self.poles - self.shift, self.factor.T / np.sqrt(self.poles)

    def grown(self, along: Array, energy: float) -> Eigen | None:
        """With one more row, which has this squared length and the products `along @ factor`.

        The result is None if DLAED9 is inexact, as it is when eigenvalues tie.
        """
        n, total = len(along) + 1, energy + self.shift
        change = np.empty(n)
        change[0], change[1:] = math.sqrt(max(total - along.dot(along), 0)), along
        # One buffer holds the roots, the poles, the change, the vectors and room for work.
        work = np.zeros((2 * n + 3, n))
        roots, solved, vectors = work[0], work[2], work[3 : n + 3]
        work[1, 1:], solved[:] = self.poles, change / math.sqrt(total)
        at, line = work.ctypes.data, work.strides[0]
        size, one, failed = ctypes.c_int(n), ctypes.c_int(1), ctypes.c_int()
        _dlaed9()(
            *(size, one, size, size, at, at + (n + 3) * line, size, ctypes.c_double(total)),
            *(at + line, at + 2 * line, at + 3 * line, size, failed),
        )
        # DLAED9 leaves behind the change for which its answer is exact.
        solved -= change
        if failed or not solved.dot(solved) < 1e-26 * total or math.isnan(vectors.sum()):
            return None
        factor = np.empty((n, n))
        factor[:, :-1], factor[:, -1] = vectors[:, 1:] @ self.factor, vectors.dot(change)
        return Eigen(factor, roots, self.shift)


@functools.cache
def _dlaed9() -> Callable[..., None]:
    """SciPy offers this routine only to compiled code, as a pointer in a capsule."""
    from scipy import LowLevelCallable
    from scipy.linalg import cython_lapack

    routine = LowLevelCallable.from_cython(cython_lapack, "dlaed9")
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))
    count, array = ctypes.POINTER(ctypes.c_int), ctypes.c_void_p
    signature = ctypes.CFUNCTYPE(
        *(None, count, count, count, count, array, array, count, ctypes.POINTER(ctypes.c_double)),
        *(array, array, array, count, count),
    )
    return signature(address(routine.function, routine.signature.encode()))
