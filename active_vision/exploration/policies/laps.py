"""Refining rings. The table turns one way, which avoids backlash, for three laps at most.

The first lap is sparse. The second fills it in, sizing each step from the one before, as an ODE
solver does. The third splits what is left.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from active_vision.exploration.policies.base import Move, tour
from active_vision.exploration.predictors import Predictor
from active_vision.exploration.scan import Scan
from active_vision.exploration.spacing import along_ring, distinct_stops
from active_vision.exploration.threshold import PROBES
from active_vision.geometry import ViewSpace, shorter_turn
from active_vision.geometry.pose import HAIR, Indices, Vector

# With the probes, these shares of a turn make seven views at uneven steps, which therefore fall at
# different phases of an object that repeats.
_BETWEEN_PROBES = (0.58, 0.86)
_GROWTH = 0.55  # a gap's residual grows about as this power of its width; 1/2 for a random walk
# A step that proves too long costs a whole capture to mend, so steps stop short of the limit.
_CAUTION = 0.8
# A prediction costs more as the captures grow, and each adds less, so it then serves more steps.
_CAPTURES_FOR_A_STEP = 48
_SPENT_IN_TWO_LAPS = 0.92  # of a set number of views; the rest mend the worst that is left


class Gaps(NamedTuple):
    """The gaps between the captures of one ring, in turning order."""

    starts: Vector  # in degrees from the ring's first stop
    widths: Vector
    midway: Vector  # the residual predicted there, whether or not it is a stop
    worst: Vector  # the same at its worst untried stop; 0 if it has none
    first: Indices  # its untried stops are stops[first:last]
    last: Indices
    stops: Vector  # all the untried ones, twice round, so that the closing gap is like any other
    rows: Indices  # theirs in the view space
    worst_stops: Indices | None  # for an object that repeats, where they need not be midway


def first_lap(space: ViewSpace) -> Indices:
    shares = np.array(
        [*PROBES, *_BETWEEN_PROBES[:-1], _BETWEEN_PROBES[-1] if space.whole_turn else 1]
    )
    count = len(space.stops)
    stops = np.unique(np.minimum(shares * count, count - 1).astype(np.intp))
    return np.hstack([rows[stops] for rows in space.rings])


def meet_threshold(scan: Scan, predictor: Predictor, allowed: float) -> Iterator[Move]:
    """Turn twice more, stepping into each gap that is too wide or may hide too much."""
    widest = (scan.max_gap or 360) + HAIR
    for ring in 2 * list(range(len(scan.space.rings))):
        here = -1.0
        while gaps := _gaps(scan, ring, predictor):
            failing, wide = gaps.worst > allowed, (gaps.widths > widest) & (gaps.last > gaps.first)
            ahead = np.flatnonzero((failing | wide) & (gaps.starts + gaps.widths > here + HAIR))
            if not len(ahead):
                break
            most = 1 + len(scan.captures) // _CAPTURES_FOR_A_STEP
            for stop, gap in islice(_steps(gaps, ahead, allowed, widest), most):
                fault = f"may hide a residual of {gaps.worst[gap]:.2g}"
                fault = fault if failing[gap] else "is wider than allowed"
                pose = scan.space[row := gaps.rows[stop]]
                yield Move(*pose, f"This gap of {gaps.widths[gap]:.3g} degrees {fault}.")
                if scan.taken[row]:  # never back into the gap just closed, even after an overshoot
                    here = gaps.stops[stop] + abs(shorter_turn(scan.poses[-1, 0] - pose.angle))


def _steps(gaps: Gaps, ahead: Indices, allowed: float, widest: float) -> Iterator[tuple[int, int]]:
    """The next stops, each with its gap, for as long as no new prediction is needed."""
    for gap in ahead:
        start, width, first = gaps.starts[gap], gaps.widths[gap], gaps.first[gap]
        inside = gaps.stops[first : gaps.last[gap]] - start
        # The step that should just do, judged by this gap or the last, whichever is narrower.
        guide = gap - 1 if gaps.widths[gap - 1] < width else gap
        step = _CAUTION * gaps.widths[guide] * (allowed / gaps.midway[guide]) ** (1 / _GROWTH)
        step = min(step, width / 2) if gaps.worst[gap] > allowed else width
        if width > widest:
            step = min(step, width / np.ceil(width / widest))
            inside = inside[: max(1, inside.searchsorted(widest))]
        elif gaps.worst_stops is not None:
            yield gaps.worst_stops[gap], gap
            return
        # A step that a narrower gap vouches for may be repeated, up to the middle of this one.
        count = 1 if guide == gap or width > widest else min(int(width / 2 / step), len(inside))
        for stop in distinct_stops(inside, step * np.arange(1, count + 1) - HAIR):
            yield first + stop, gap
        if step < width / 2 or width > widest:
            return


def spend_views(scan: Scan, predictor: Predictor, views: int) -> Iterator[Move]:
    """Give each view to the gap whose pieces are then the worst (D'Hondt's rule), in two laps."""
    for total in (round(_SPENT_IN_TWO_LAPS * views), views):
        rings = [_gaps(scan, ring, predictor) for ring in range(len(scan.space.rings))]
        owners = [(gaps, gap) for gaps in rings if gaps for gap in range(len(gaps.starts))]
        midway = np.array([gaps.midway[gap] for gaps, gap in owners])
        room = np.array([gaps.last[gap] - gaps.first[gap] for gaps, gap in owners], np.intp)
        shares, rows = np.zeros(len(owners), np.intp), []
        for _ in range(min(total - len(scan.captures), room.sum())):
            shares[np.where(shares < room, midway / (shares + 1) ** _GROWTH, -1).argmax()] += 1
        for (gaps, gap), share in zip(owners, shares, strict=True):
            if share:
                inside = slice(gaps.first[gap], gaps.last[gap])
                angles = gaps.starts[gap] + gaps.widths[gap] * np.arange(1, share + 1) / (share + 1)
                rows += [*gaps.rows[inside][distinct_stops(gaps.stops[inside], angles)]]
        yield from tour(scan, np.array(rows, np.intp), "This gap is among the worst that are left.")


def _gaps(scan: Scan, ring: int, predictor: Predictor) -> Gaps | None:
    """None if the ring has no capture, or no stop left to try."""
    space, rows = scan.space, scan.space.rings[ring]
    starts, rows = along_ring(space, ring, scan.poses)[1], rows[scan.untried[rows]]
    if not len(starts) or not len(rows):
        return None
    starts = starts[np.append(True, starts[1:] - starts[:-1] > HAIR)]  # two may land on one angle
    origin, elevation = space.poses[0, 0], space.elevations[ring]
    stops = space.poses[rows, 0] - origin
    stops, ends = np.append(stops, stops + 360), np.append(starts[1:], starts[0] + 360)
    widths, middles = ends - starts, (starts + ends) / 2
    first, last = stops.searchsorted(starts + HAIR), stops.searchsorted(ends - HAIR)
    prediction = predictor(
        scan, np.column_stack([origin + middles, np.full(len(starts), elevation)])
    )
    if prediction.period < 360:
        everywhere = np.tile(predictor(scan, space.poses[rows]).residuals, 2)
        places = np.arange(len(stops))
        inside = everywhere * ((places >= first[:, None]) & (places < last[:, None]))
        worst, worst_stops = inside.max(axis=1), inside.argmax(axis=1)
    else:  # between its ends, a random walk strays as a Brownian bridge does
        nearest = np.interp(middles, stops, np.arange(len(stops))).round().astype(np.intp)
        off_centre = np.minimum(2 * np.abs(stops[nearest] - middles) / widths, 1)
        worst, worst_stops = (
            prediction.residuals * np.sqrt(1 - off_centre**2) * (last > first),
            None,
        )
    return Gaps(
        starts,
        widths,
        prediction.residuals + 1e-30,
        worst,
        first,
        last,
        stops,
        np.tile(rows, 2),
        worst_stops,
    )
