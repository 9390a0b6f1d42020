"""Evenly spaced views: the plain way to scan, and the yardstick for the other policies."""

from collections.abc import Iterator

import numpy as np

from active_vision.exploration.policies.base import Move, Policy, tour
from active_vision.exploration.scan import Scan
from active_vision.exploration.spacing import close_gaps, even_stops, farthest_first
from active_vision.geometry.pose import Indices

RING_VIEWS = 36  # every ten degrees, as most product spins are shot
SURFACE_VIEWS = 108  # as many as three such rings


class Even(Policy):
    linear = True

    def survey(self, scan: Scan) -> Iterator[Move]:
        default = SURFACE_VIEWS if scan.space.surface else RING_VIEWS * len(scan.space.rings)
        rows = spread(scan, scan.views or max(default, len(scan.rows_for_max_gap())))
        return tour(scan, rows, f"One of {len(rows)} evenly spaced views.")

    def moves(self, scan: Scan) -> Iterator[Move]:
        return iter(())

    def limit(self, scan: Scan) -> str:
        return "The evenly spaced views were too few."


def spread(scan: Scan, count: int, unevenness: float = 0.0) -> Indices:
    """The rows of `count` poses, as even as the space and `max_gap` allow."""
    space, rings = scan.space, len(scan.space.rings)
    if not space.surface:
        shares = (count // rings + (ring < count % rings) for ring in range(rings))
        rows = np.hstack(
            [r[even_stops(space, n, unevenness)] for r, n in zip(space.rings, shares, strict=True)]
        )
        if not len(close_gaps(space, space.poses, space.poses[rows], scan.max_gap)):
            return rows
    needed = scan.rows_for_max_gap()
    return np.append(needed, farthest_first(space.poses, space.poses[needed], count - len(needed)))
