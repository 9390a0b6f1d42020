"""Look all round, then capture wherever the predicted residual is too high."""

from collections.abc import Iterator

import numpy as np

from active_vision.exploration.policies import laps, rounds
from active_vision.exploration.policies.base import Move, Policy, tour
from active_vision.exploration.policies.even import spread
from active_vision.exploration.predictors import NOISE_SHARE
from active_vision.exploration.scan import Scan
from active_vision.exploration.spacing import distinct_stops
from active_vision.exploration.threshold import probe_rows

_FEWEST_TO_JUDGE = 7  # on a budget, at least so many views look all round
_UNEVENNESS = 0.15  # so that they are not all twins, on an object that repeats


class Refine(Policy):
    """Works in `laps` on rings, where a table should turn one way, and in `rounds` on a surface."""

    linear = True
    # The share of the threshold that the captures must meet.
    tightness = 1.0
    # The share of a set number of views that first looks all round.
    first_share = 0.4

    def survey(self, scan: Scan) -> Iterator[Move]:
        space, needed = scan.space, len(scan.rows_for_max_gap())
        if space.surface:
            rows = spread(scan, needed) if needed else probe_rows(space)[: scan.views]
        elif scan.views is None:
            rows = laps.first_lap(space)
        else:
            count = max(round(self.first_share * scan.views), _FEWEST_TO_JUDGE * len(space.rings))
            count, probes = min(max(count, needed), scan.views), probe_rows(space)
            rows = spread(scan, count, 0.0 if needed else _UNEVENNESS)
            if np.isnan(scan.threshold) and not needed and count >= len(probes) * len(space.rings):
                first_ring = rows < len(space.stops)  # the probes take the nearest places on it
                places = rows[first_ring]
                places[distinct_stops(places.astype(float), probes.astype(float))] = probes
                rows = np.unique([*places, *rows[~first_ring]])
        yield from tour(scan, rows, "The first views look all round.")
        for ring in () if space.surface else space.rings:  # a lap needs a capture to start from
            while not scan.taken[ring].any() and len(left := ring[scan.untried[ring]]):
                yield Move(*space[left[0]], "The first poses of this ring were out of reach.")

    def moves(self, scan: Scan) -> Iterator[Move]:
        # No capture removes the noise, so what is asked of the rest has a floor.
        threshold, noise = self.tightness * scan.threshold, scan.noise**2
        allowed = float(np.sqrt(max(threshold**2 - NOISE_SHARE * noise, noise / 2)))
        if scan.space.surface:
            return rounds.capture_worst(scan, self.predictor, 0.0 if scan.views else allowed)
        if scan.views:
            return laps.spend_views(scan, self.predictor, scan.views)
        return laps.meet_threshold(scan, self.predictor, allowed)

    def limit(self, scan: Scan) -> str | None:
        if scan.views:
            return super().limit(scan)
        return "No pose was left to try." if scan.space.surface else "Three laps were not enough."
