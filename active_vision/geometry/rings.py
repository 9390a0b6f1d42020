"""Bringing rings that were fitted one by one into one frame.

They share the table's axis. So a turn about it, a scale and a shift along it are all that differ,
and one point that two rings both saw gives all three.
"""

import numpy as np

from active_vision.errors import InputError
from active_vision.geometry import bundle
from active_vision.geometry.bundle import ANGLE, DISTANCE, HEIGHT, Array, Tracks

_NEAR = 0.04  # of the cloud's radius: how far apart two rings may put one point
_FEWEST_SHARED = 12


def join_rings(
    tracks: Tracks, rows: Array, rings: Array, owners: Array, descriptors: Array
) -> tuple[Tracks, Array]:
    """Move each ring to the one before it, and merge the tracks of the points that they share.

    Args:
        rings: Each view's ring.
        owners: The point that each of the unit `descriptors` describes.
    """
    rows, merged = rows.copy(), np.arange(len(tracks.lengths))
    ring_of = (tracks.total(rings[tracks.view]) // tracks.lengths)[owners]
    for ring in range(1, rings.max() + 1):
        old, new = ring_of == ring - 1, ring_of == ring
        one, other = _mutual_nearest(descriptors[old], descriptors[new])
        pairs = np.unique([owners[old][one], owners[new][other]], axis=1)
        points = bundle.cloud(rows, tracks)
        factor, shift, agree = _similarity(points[pairs[0]], points[pairs[1]])
        these = rings == ring
        rows[these, ANGLE] -= np.angle(factor)
        rows[these, DISTANCE] *= abs(factor)
        rows[these, HEIGHT] = abs(factor) * rows[these, HEIGHT] + shift
        pairs = pairs[:, agree]
        pairs = pairs[:, np.unique(pairs[0], return_index=True)[1]]  # so that no view comes twice
        merged[pairs[1]] = merged[pairs[0]]
    return Tracks.of(merged[tracks.point], *tracks[1:]), rows


def _mutual_nearest(one: Array, other: Array) -> tuple[Array, Array]:
    likeness = one @ other.T
    best = likeness.argmax(axis=1)
    mutual = np.flatnonzero(likeness.argmax(axis=0)[best] == np.arange(len(one)))
    return mutual, best[mutual]


def _similarity(fixed: Array, moving: Array) -> tuple[complex, float, Array]:
    """The turn and scale (a complex factor) and the shift that most pairs fit, and which do."""
    to, start = fixed[:, :2] @ [1, 1j], moving[:, :2] @ [1, 1j]
    factors = to / start
    shifts = fixed[:, 2] - np.abs(factors) * moving[:, 2]
    across = np.abs(factors[:, None] * start - to)
    along = np.abs(factors)[:, None] * moving[:, 2] + shifts[:, None] - fixed[:, 2]
    radius = np.median(np.linalg.norm(fixed - np.median(fixed, axis=0), axis=1))
    agree = np.hypot(across, along) < _NEAR * radius
    best = (votes := agree.sum(axis=1)).argmax()
    rival = votes[np.abs(np.angle(factors / factors[best])) > 0.2].max(initial=0)
    if votes[best] < max(_FEWEST_SHARED, 1.5 * rival):
        raise InputError(
            "The rings cannot be fitted into one frame, because too few points are recognised in "
            "two of them. Keep rings within 30 degrees of each other, and do not move the object "
            "on the table. Or export one ring, with --elevations."
        )
    kept = agree[best]
    factor = np.vdot(start[kept], to[kept]) / np.vdot(start[kept], start[kept])
    return factor, np.median((fixed[:, 2] - abs(factor) * moving[:, 2])[kept]), kept
