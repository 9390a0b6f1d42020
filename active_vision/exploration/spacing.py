"""Laying views out on the poses that are offered, with no regard to what they show."""

import numpy as np

from active_vision.geometry import ViewSpace
from active_vision.geometry.pose import HAIR, Indices, Poses, Vector, distance

_GOLDEN = (5**0.5 - 1) / 2


def distinct_stops(stops: Vector, angles: Vector) -> Indices:
    """For each of these rising angles the nearest stop, moved along where two would share one."""
    order = np.arange(len(angles))
    nearest = np.floor(np.interp(angles, stops, np.arange(len(stops))) + 0.5).astype(np.intp)
    return np.minimum(np.maximum.accumulate(nearest - order), len(stops) - len(angles)) + order


def even_stops(space: ViewSpace, count: int, unevenness: float = 0.0) -> Indices:
    """`count` stops from the first, spread round the turn, or to both ends of an arc.

    Each is late by a share of the spacing below `unevenness`, in an order that never repeats.
    """
    stops, order = space.stops, np.arange(min(count, len(space.stops)))
    places = order + unevenness * (order * _GOLDEN % 1)
    if space.whole_turn:
        return distinct_stops(stops, stops[0] + 360 * places / len(places))
    return distinct_stops(stops, stops[0] + np.ptp(stops) * places / max(places[-1], 1))


def farthest_first(offered: Poses, taken: Poses, count: int) -> Indices:
    """Up to `count` more poses, each the farthest from all before it (Gonzalez, 1985)."""
    apart, chosen = _nearest_distance(offered, taken), list[int]()
    while len(chosen) < count and apart.max(initial=0) > HAIR:
        chosen.append(int(apart.argmax()))
        apart = np.minimum(apart, distance(offered, offered[chosen[-1]]))
    return np.array(chosen, np.intp)


def close_gaps(space: ViewSpace, offered: Poses, taken: Poses, max_gap: float | None) -> Indices:
    """Which offered poses to add to those taken, to leave no gap that is wider than it must be.

    On a ring, a gap lies between neighbours. On a surface it is an empty circle, so every pose
    must lie within half of `max_gap` of one that is taken.
    """
    if max_gap is None or not len(offered):
        return np.empty(0, np.intp)
    if space.surface:
        return _cover(space.poses, offered, taken, max_gap / 2)
    chosen = []
    for ring in range(len(space.rings)):
        rows, ahead = along_ring(space, ring, offered)
        behind = along_ring(space, ring, taken)[1]
        chosen += [rows[stop] for stop in _step_round(ahead, behind, max_gap)]
    return np.array(chosen, np.intp)


def along_ring(space: ViewSpace, ring: int, poses: Poses) -> tuple[Indices, Vector]:
    """The poses nearest to this ring, in turning order, and their angles from its start."""
    rows = np.arange(len(poses))
    if len(space.rings) > 1:
        rows = rows[np.abs(poses[:, 1:] - space.elevations).argmin(axis=1) == ring]
    turned = (poses[rows, 0] - space.poses[0, 0] + HAIR) % 360 - HAIR
    order = turned.argsort(kind="stable")
    return rows[order], turned[order]


def _step_round(offered: Vector, taken: Vector, max_gap: float) -> list[int]:
    """From each angle taken, step as far as is allowed, until the next is within reach."""
    chosen = [] if len(taken) or not len(offered) else [0]
    taken = np.append(taken, offered[chosen])
    twice = np.append(offered, offered + 360)
    for here, end in zip(taken, np.append(taken[1:], taken[:1] + 360), strict=True):
        while end - here > max_gap + HAIR:
            following, beyond = np.searchsorted(twice, [here + HAIR, here + max_gap + HAIR])
            stop = max(following, beyond - 1)
            if stop == len(twice) or (here := twice[stop]) > end - HAIR:
                break
            chosen.append(int(stop % len(offered)))
    return chosen


def _cover(poses: Poses, offered: Poses, taken: Poses, radius: float) -> Indices:
    """Give the pose that is farthest from all taken its nearest on offer, and repeat."""
    apart, chosen = _nearest_distance(poses, taken), []
    while apart[worst := apart.argmax()] > radius + HAIR:
        reach = distance(offered, poses[worst])
        if reach.min() < apart[worst] - HAIR:
            chosen.append(reach.argmin())
            apart = np.minimum(apart, distance(poses, offered[chosen[-1]]))
        apart[worst] = 0
    return np.array(chosen, np.intp)


def _nearest_distance(poses: Poses, taken: Poses) -> Vector:
    apart = np.full(len(poses), np.inf)
    for pose in taken:
        apart = np.minimum(apart, distance(poses, pose))
    return apart
