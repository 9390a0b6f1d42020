"""Bundle adjustment for cameras that look at a turntable.

The table's axis is z. Each view is one row of numbers, and views share those that they have in
common. The points are solved for at every step, which leaves the optimiser the cameras alone
(variable projection: Golub and Pereyra, 1973). Inside, sightings lie along an array's last axis,
where NumPy is several times as fast as on stacks of small matrices.
"""

from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import scipy  # which loads its parts on first use
from numpy.typing import NDArray

type Array = NDArray[Any]

# The columns of a view's row. Angles are in radians, and FOCAL is the focal length's logarithm.
# SHIFT moves the principal point across the picture of the axis. A shift along it has no column,
# since a tilt, a taper of the object and another SHIFT undo it. That is the ambiguity of
# turntable sequences in Fitzgibbon, Cross and Zisserman (1998).
FOCAL, DISTORTION, SHIFT, PITCH, PAN, ROLL, DISTANCE, HEIGHT, ANGLE = COLUMNS = range(9)
_NUDGE = 1e-7  # for slopes by finite differences
_CROSS = np.cross(np.eye(3), np.eye(3)[:, None])  # the cross product with each axis, as a matrix
_BLOCK = 2048  # rows of a sparse matrix that are made dense at a time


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
        """Sum a value of each sighting, along the last axis, over each point."""
        return np.add.reduceat(values, np.cumsum(lengths := self.lengths) - lengths, axis=-1)

    def rms(self, misses: Array) -> Array:
        """Each point's error, allowing for the three numbers that were fitted to it."""
        return np.asarray(np.sqrt(self.total((misses**2).sum(axis=0)) / (self.lengths - 1.5)))


class Adjustment(NamedTuple):
    rows: Array
    cost: float
    spread: Array  # the standard error of each number in `rows`


def poses(rows: Array) -> Array:
    """From the object to each camera, (..., 3, 4). At angle 0 the camera stands on the -y side."""
    *_, pitch, pan, roll, distance, height, angle = np.moveaxis(rows, -1, 0)
    aim = _about(2, roll) @ _about(1, pan) @ _about(0, pitch + np.pi / 2)
    centre = np.stack([0 * height, -distance, height], axis=-1)
    return np.concatenate([aim @ _about(2, angle), -aim @ centre[..., None]], axis=-1)


def principal_points(rows: Array) -> Array:
    """Each view's, in the units of `Tracks.place`. It shifts in x, or in y for a level axis."""
    return np.outer(rows[:, SHIFT], np.eye(2)[int(abs(np.sin(rows[0, ROLL])) > 0.8)])


def rays(rows: Array, tracks: Tracks) -> Array:
    """Each sighting on the plane at depth 1, (2, n), without the lens's radial distortion."""
    seen = np.ascontiguousarray(tracks.place.T) - _at(principal_points(rows), tracks.view)
    seen /= np.exp(rows[:, FOCAL])[tracks.view]
    bend, scale = rows[:, DISTORTION][tracks.view] * (seen**2).sum(axis=0), 1
    for _ in range(4 * bend.any()):
        scale = 1 / (1 + bend * scale**2)
    return np.asarray(seen * scale)


def triangulate(matrices: Array, tracks: Tracks, seen: Array) -> tuple[Array, Array, Array]:
    """The points; each sighting's weighted miss at depth 1, (2, n); and its slope, (2, 3, n).

    A linear solution is followed by one Gauss-Newton step.
    """
    matrices, weights = _at(matrices, tracks.view), tracks.firmness.transpose(1, 2, 0).copy()
    planes = _times(weights, matrices[:2] - seen[:, None] * matrices[2])
    points = -_solve(tracks, planes[:, :3], planes[:, 3])
    for again in (True, False):
        place = _times(matrices[:, :3], _at(points, tracks.point)) + matrices[:, 3]
        depth = np.maximum(place[2], 1e-6)  # a point behind the camera then misses by far
        miss = _times(weights, (place := place[:2] / depth) - seen)
        slope = _times(weights / depth, matrices[:2, :3] - place[:, None] * matrices[2, :3])
        if again:
            points -= _solve(tracks, slope, miss)
    return points, miss, slope


def cloud(rows: Array, tracks: Tracks) -> Array:
    return triangulate(poses(rows), tracks, rays(rows, tracks))[0]


def project(matrix: Array, points: Array) -> Array:
    """Points through a 3 x 4 matrix."""
    seen = points @ matrix[:, :3].T + matrix[:, 3]
    return np.asarray(seen[:, :2] / np.maximum(seen[:, 2:], 1e-6))


def errors(rows: Array, tracks: Tracks) -> Array:
    """Each point's weighted error of reprojection, in the units of `Tracks.place`."""
    miss = triangulate(poses(rows), tracks, rays(rows, tracks))[1]
    return tracks.rms(miss * np.exp(rows[:, FOCAL])[tracks.view])


def adjust(rows: Array, slots: Array, tracks: Tracks, noise: float, steps: int = 20) -> Adjustment:
    """Refine `rows`. Numbers with the same slot change together, and slot -1 stays as it is.

    A track whose error is well above `noise` counts for little (Cauchy's loss).
    """
    slots, size = _numbered(slots)
    freedom = (tracks.lengths - 1.5).sum()

    @lru_cache(1)
    def linearised(change: bytes) -> tuple[Array, Array]:
        """A few residuals and their slopes, with the cost, gradient and Hessian of them all."""
        now = rows + np.append(np.frombuffer(change), 0)[slots]
        cost, gradient, hessian = _quadratic(now, slots, size, tracks, noise)
        root = scipy.linalg.cholesky(hessian)
        few = scipy.linalg.solve_triangular(root, gradient, trans="T")
        return np.append(few, np.sqrt(max(cost - few @ few, 0))), np.vstack([root, np.zeros(size)])

    found = scipy.optimize.least_squares(
        lambda change: linearised(change.tobytes())[0],
        np.zeros(size),
        lambda change: linearised(change.tobytes())[1],
        x_scale=0.3,
        ftol=1e-4,
        max_nfev=steps,
    )
    spread = np.append(np.linalg.norm(np.linalg.inv(found.jac[:-1]), axis=1), 0)
    return Adjustment(rows + np.append(found.x, 0)[slots], 2 * found.cost / freedom, spread[slots])


def without_each(rows: Array, slots: Array, parts: list[Tracks], noise: float) -> Array:
    """How the fitted `rows` would change if each of the parts were left out, by one Newton step."""
    slots, size = _numbered(slots)
    each = [_quadratic(rows, slots, size, part, noise) for part in parts]
    _, gradients, hessians = map(np.array, zip(*each, strict=True))
    steps = np.linalg.solve(sum(hessians) - hessians, (gradients - sum(gradients))[..., None])
    return np.asarray(np.pad(steps[..., 0], [(0, 0), (0, 1)])[:, slots])


def _numbered(slots: Array) -> tuple[Array, int]:
    """The slots numbered from 0, and their count, which is also the number that -1 takes."""
    used = np.unique(slots[slots >= 0])
    return np.where(slots < 0, len(used), np.searchsorted(used, slots)), len(used)


def _quadratic(
    rows: Array, slots: Array, size: int, tracks: Tracks, noise: float
) -> tuple[float, Array, Array]:
    """The cost, and half of its gradient and of its Gauss-Newton Hessian."""
    matrices, seen = poses(rows), rays(rows, tracks)
    points, miss, by_point = triangulate(matrices, tracks, seen)
    scale = (zoom := _zoom(rows, tracks, seen)) / noise
    squares = tracks.rms(miss * scale) ** 2
    scale /= np.sqrt(1 + squares)[tracks.point]
    miss, by_point = miss * scale, by_point * scale
    columns, slopes = np.flatnonzero((slots < size).any(axis=0)), []
    places = _at(np.c_[points, np.ones(len(points))], tracks.point)
    nudges = rows + _NUDGE * np.eye(len(COLUMNS))[columns, None]
    for column, nudged, moved in zip(columns, nudges, poses(nudges), strict=True):
        if column < PITCH:
            other = rays(nudged, tracks)
            change = _times(tracks.firmness.transpose(1, 2, 0), (seen - other) * scale)
            slopes.append((change + miss * (_zoom(nudged, tracks, other) / zoom - 1)) / _NUDGE)
        else:  # to move a camera is to move the points the other way
            motion = matrices[..., :3].mT @ (moved - matrices) / _NUDGE
            slopes.append(_times(by_point, _times(_at(motion, tracks.view), places)))
    # The misses are one more column, so that the Hessian's last column is the gradient.
    by_view = np.stack([*slopes, miss], axis=2)
    slots = np.pad(slots[:, columns], [(0, 0), (0, 1)], constant_values=size + 1)
    own = np.arange(slots.size).reshape(slots.shape)[tracks.view]  # each view has its own block
    blocks = _sparse(by_view, own, slots.size, np.ones_like(tracks.view)).T @ np.vstack([*by_view])
    hessian = np.zeros((size + 2, size + 2))
    np.add.at(hessian, (slots[:, :, None], slots[:, None]), blocks.reshape(*slots.shape, -1))
    hessian += np.diag(1e-10 * hessian.diagonal() + 1e-3)
    # Take out what moving the points can make up for: the Schur complement.
    whitening = np.linalg.inv(np.linalg.cholesky(_normal(tracks, by_point))).mT
    by_point = _times(by_point, _at(whitening, tracks.point))
    coupling = np.einsum("ijn,ink->jnk", by_point, by_view)
    shared = _sparse(coupling, slots[tracks.view], size + 2, tracks.lengths)
    for first in range(0, points.size, _BLOCK):
        block = shared[first : first + _BLOCK].toarray()
        hessian -= block.T @ block
    return (tracks.lengths - 1.5) @ np.log1p(squares), hessian[:size, -1], hessian[:size, :size]


def _zoom(rows: Array, tracks: Tracks, seen: Array) -> Array:
    """From a miss at depth 1 to one in the picture, so that no lens gains by shrinking it."""
    bend = rows[:, DISTORTION][tracks.view] * (seen**2).sum(axis=0)
    return np.asarray(np.exp(rows[:, FOCAL][tracks.view] + 2 * bend.clip(-0.3, 0.3)))


def _about(axis: int, angles: Array) -> Array:
    """Rotations about x, y or z, by Rodrigues's formula, which is quicker than SciPy."""
    cross, angles = _CROSS[axis], angles[..., None, None]
    return np.asarray(np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross))


def _at(values: Array, indices: Array) -> Array:
    """`values[indices]`, with that axis last."""
    return values.transpose(*range(1, values.ndim), 0).take(indices, axis=-1)


def _times(matrices: Array, others: Array) -> Array:
    """Each sighting's matrix times its vector or matrix."""
    return np.asarray(np.einsum("ijn,j...n->i...n", matrices, others))


def _normal(tracks: Tracks, slope: Array) -> Array:
    normal = tracks.total(_times(slope.swapaxes(0, 1), slope)).T
    return np.asarray(normal + (1e-10 * normal.trace(0, 1, 2)[:, None, None] + 1e-20) * np.eye(3))


def _solve(tracks: Tracks, slope: Array, miss: Array) -> Array:
    """For each point, the step that best explains the misses of its sightings."""
    pull = tracks.total(_times(slope.swapaxes(0, 1), miss)).T
    return np.linalg.solve(_normal(tracks, slope), pull[..., None])[..., 0]


def _sparse(values: Array, columns: Array, width: int, runs: Array) -> Any:
    """`values` (m, n, k) in `columns` (n, k). For each of the m, each run of the n makes a row."""
    starts = np.append(0, np.tile(runs, len(values)).cumsum() * values.shape[2])
    layout = values.ravel(), np.tile(columns.ravel(), len(values)), starts
    return scipy.sparse.csr_array(layout, (len(starts) - 1, width))
