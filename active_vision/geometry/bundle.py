"""Bundle adjustment for cameras that look at a turntable.

The table's axis is z. Each view is one row of numbers, and views share those that they have in
common. The points are solved for at every step, which leaves the optimiser the cameras alone
(variable projection: Golub and Pereyra, 1973).
"""

from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse
from scipy.spatial.transform import Rotation

Array = NDArray[Any]

# The columns of a view's row. Angles are in radians, and FOCAL is the focal length's logarithm.
FOCAL, DISTORTION, PITCH, PAN, ROLL, DISTANCE, HEIGHT, ANGLE = COLUMNS = range(8)
_NUDGE = 1e-7  # for slopes by finite differences


class Tracks(NamedTuple):
    """Sightings of points, sorted by point and view. No point's number is left out."""

    point: Array
    view: Array
    place: Array  # (n, 2), from the picture's centre, in lengths of its longer side
    firmness: Array  # (n, 2, 2): turns a miss into a weighted one

    @classmethod
    def of(cls, point: Array, view: Array, place: Array, firmness: Array) -> Self:
        order = np.lexsort([view, point])
        numbers = np.unique(point[order], return_inverse=True)[1]
        return cls(numbers, view[order], place[order], firmness[order])

    @property
    def lengths(self) -> Array:
        return np.bincount(self.point)

    def only(self, points: Array) -> Self:
        """Those of the points that this mask marks."""
        return self.of(*(column[points[self.point]] for column in self))

    def total(self, values: Array) -> Array:
        """Sum a value of each sighting over each point."""
        return np.add.reduceat(values, np.cumsum(lengths := self.lengths) - lengths)

    def rms(self, misses: Array) -> Array:
        """Each point's error, allowing for the three numbers that were fitted to it."""
        return np.asarray(np.sqrt(self.total((misses**2).sum(axis=1)) / (self.lengths - 1.5)))

    def weighted(self, misses: Array) -> Array:
        return np.asarray(np.einsum("nij,nj->ni", self.firmness, misses))


class Fit(NamedTuple):
    rows: Array
    cost: float
    spread: Array  # the standard error of each number in `rows`


def poses(rows: Array) -> Array:
    """From the object to each camera, (n, 3, 4). At angle 0 the camera stands on the -y side."""
    aim = Rotation.from_euler("xyz", rows[:, [PITCH, PAN, ROLL]] + [np.pi / 2, 0, 0]).as_matrix()
    centre = np.column_stack([np.zeros(len(rows)), -rows[:, DISTANCE], rows[:, HEIGHT]])
    turn = Rotation.from_rotvec(rows[:, ANGLE, None] * [0, 0, 1]).as_matrix()
    return np.concatenate([aim @ turn, -aim @ centre[..., None]], axis=2)


def rays(rows: Array, tracks: Tracks) -> Array:
    """Each sighting on the plane at depth 1, without the lens's radial distortion."""
    seen = ideal = tracks.place / np.exp(rows[:, FOCAL])[tracks.view, None]
    for _ in range(4 * rows[:, DISTORTION].any()):
        ideal = seen / (1 + rows[tracks.view, DISTORTION] * (ideal**2).sum(axis=1))[:, None]
    return np.asarray(ideal)


def triangulate(matrices: Array, tracks: Tracks, seen: Array) -> tuple[Array, Array, Array]:
    """The points; and for each sighting, its miss at depth 1 and the slope of the weighted miss.

    A linear solution is followed by one Gauss-Newton step.
    """
    matrices = matrices[tracks.view]
    planes = tracks.firmness @ (matrices[:, :2] - seen[..., None] * matrices[:, 2:])
    points = -_solve(tracks, planes[..., :3], planes[..., 3])
    for again in (True, False):
        place, depth = project(matrices, points[tracks.point])
        slope = matrices[:, :2, :3] - place[..., None] * matrices[:, 2:, :3]
        slope = tracks.firmness @ slope / depth[:, None, None]
        if again:
            points -= _solve(tracks, slope, tracks.weighted(place - seen))
    return points, place - seen, slope


def project(matrices: Array, points: Array) -> tuple[Array, Array]:
    """Each point through its own 3 x 4 matrix, and its depth."""
    seen = np.einsum("...ij,...j->...i", matrices[..., :3], points) + matrices[..., 3]
    depth = np.maximum(seen[:, 2], 1e-6)  # a point behind the camera then misses by far
    return seen[:, :2] / depth[:, None], depth


def errors(rows: Array, tracks: Tracks) -> Array:
    """Each point's weighted error of reprojection, in the units of `Tracks.place`."""
    miss = triangulate(poses(rows), tracks, rays(rows, tracks))[1]
    return tracks.rms(tracks.weighted(miss) * np.exp(rows[tracks.view, FOCAL, None]))


def adjust(rows: Array, slots: Array, tracks: Tracks, noise: float, steps: int = 20) -> Fit:
    """Refine `rows`. Numbers with the same slot change together, and slot -1 stays as it is.

    A track whose error is well above `noise` counts for little (Cauchy's loss).
    """
    columns, size = np.flatnonzero((slots >= 0).any(axis=0)), len(np.unique(slots[slots >= 0]))
    slots = np.where(slots < 0, size, np.searchsorted(np.unique(slots[slots >= 0]), slots))
    freedom = tracks.lengths - 1.5

    @lru_cache(1)
    def linearised(change: bytes) -> tuple[Array, Array]:
        """A few residuals and their slopes, with the cost, gradient and Hessian of them all."""
        now = rows + np.append(np.frombuffer(change), 0)[slots]
        points, _, by_point = triangulate(poses(now), tracks, rays(now, tracks))

        def misses(rows: Array) -> Array:
            miss = project(poses(rows)[tracks.view], points[tracks.point])[0] - rays(rows, tracks)
            return np.asarray(
                tracks.weighted(miss) * np.exp(rows[tracks.view, FOCAL, None]) / noise
            )

        squares = tracks.rms(miss := misses(now)) ** 2
        weight = (1 + squares[tracks.point, None]) ** -0.5
        nudged = [misses(now + nudge) - miss for nudge in _NUDGE * np.eye(len(COLUMNS))[columns]]
        by_camera = np.stack(nudged, axis=2) * (weight / _NUDGE)[..., None]
        cameras = _sparse(by_camera, slots[:, columns][tracks.view], size + 1)[:, :size]
        # Take out what moving the points can make up for: the Schur complement.
        by_point *= (weight * np.exp(now[tracks.view, FOCAL, None]) / noise)[..., None]
        whitening = np.linalg.inv(np.linalg.cholesky(_normal(tracks, by_point))).mT
        by_point = by_point @ whitening[tracks.point]
        shared = (
            _sparse(by_point, 3 * tracks.point[:, None] + np.arange(3), points.size).T @ cameras
        )
        direct = (cameras.T @ cameras).toarray()
        damping = np.diag(1e-10 * direct.diagonal() + 1e-3)
        root = linalg.cholesky(direct - (shared.T @ shared).toarray() + damping)
        few = linalg.solve_triangular(root, cameras.T @ (miss * weight).ravel(), trans="T")
        rest = np.sqrt(max(freedom @ np.log1p(squares) - few @ few, 0))
        return np.append(few, rest), np.vstack([root, np.zeros(size)])

    found = optimize.least_squares(
        lambda change: linearised(change.tobytes())[0],
        np.zeros(size),
        lambda change: linearised(change.tobytes())[1],
        x_scale=0.3,
        ftol=1e-4,
        max_nfev=steps,
    )
    spread = np.append(np.linalg.norm(np.linalg.inv(found.jac[:-1]), axis=1), 0)
    return Fit(rows + np.append(found.x, 0)[slots], 2 * found.cost / freedom.sum(), spread[slots])


def _normal(tracks: Tracks, slope: Array) -> Array:
    normal = tracks.total(np.ascontiguousarray(slope.mT) @ slope)
    return np.asarray(normal + (1e-10 * normal.trace(0, 1, 2)[:, None, None] + 1e-20) * np.eye(3))


def _solve(tracks: Tracks, slope: Array, miss: Array) -> Array:
    """For each point, the step that best explains the misses of its sightings."""
    pull = tracks.total(np.einsum("nij,ni->nj", slope, miss))
    return np.linalg.solve(_normal(tracks, slope), pull[..., None])[..., 0]


def _sparse(values: Array, columns: Array, width: int) -> Any:
    """Two rows for each sighting, with `values` (n, 2, k) in `columns` (n, k)."""
    starts = np.arange(0, values.size + 1, values.shape[2])
    entries = values.ravel(), np.repeat(columns, 2, axis=0).ravel(), starts
    return sparse.csr_array(entries, (len(starts) - 1, width))
