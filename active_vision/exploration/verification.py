"""Measuring the true residual at every pose, captured or not."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from active_vision.exploration.scan import Scan
from active_vision.exploration.spool import Held, products
from active_vision.geometry import Pose
from active_vision.geometry.pose import Vector
from active_vision.subspace import Eigenspace
from active_vision.subspace.coefficients import ridged

_BLOCK, _VALUES = 64, 6_000_000  # the most views, and values, measured in one matrix product


@dataclass(frozen=True)
class ResidualMap:
    """The residual that the saved eigenspace leaves at each of many poses."""

    angles: Vector
    elevations: Vector
    residuals: Vector

    @property
    def worst_residual(self) -> float:
        return float(self.residuals.max())

    @property
    def mean_residual(self) -> float:
        return float(self.residuals.mean())


@dataclass(frozen=True)
class Verification(ResidualMap):
    """The residuals as measured, and also those that the salient views alone leave."""

    salient_residuals: Vector | None = field(default=None)

    @property
    def worst_salient_residual(self) -> float | None:
        return None if self.salient_residuals is None else float(self.salient_residuals.max())


class Measured(NamedTuple):
    """Mean products: of each view with itself and with the captures, and of the captures."""

    squares: Vector
    products: Vector
    gram: Vector

    def fit(self, subset: list[int]) -> tuple[Vector, Vector]:
        """Each view as a mix of some of the captures, and the mean square that is left."""
        known = self.products[:, subset]
        mixes: Any = np.linalg.solve(self.gram[np.ix_(subset, subset)], known.T).T
        return mixes, (self.squares - np.vecdot(mixes, known)).clip(0)


class Verifier:
    """Takes views one by one, and keeps of each only a few numbers.

    Attributes:
        poses: Those of the views so far.
        total: How many there are to be.
    """

    def __init__(self, scan: Scan, eigenspace: Eigenspace, total: int) -> None:
        self.total = total
        self.poses: list[Pose] = []
        self._eigenspace, self._captures = eigenspace, list(scan.held)
        self._waiting: list[Held] = []
        self._measured: list[Vector] = []

    def add(self, pose: Pose, vector: Held) -> None:
        self.poses.append(pose)
        self._waiting.append(vector)
        if len(self._waiting) >= min(_BLOCK, _VALUES // len(vector)):
            self._measure()

    def result(self) -> tuple[Vector, Measured]:
        """Each view's residual, and what tells its residual against any of the captures."""
        self._measure()
        table = np.vstack(self._measured)
        gram = ridged(products(self._captures) / len(self._captures[0]))
        return table[:, 0], Measured(table[:, 1], table[:, 2:], gram)

    def _measure(self) -> None:
        if self._waiting:
            views, self._waiting = np.array(self._waiting), []
            squares = np.einsum("ij,ij->i", views, views, dtype=np.float64)
            sums = np.column_stack([squares, products(self._captures, views).T])
            residuals = self._eigenspace.residual(views)
            self._measured.append(np.column_stack([residuals, sums / views.shape[1]]))
