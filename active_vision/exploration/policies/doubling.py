"""Double the step after a dull view, halve it after a salient one.

Chandrasekaran et al. 1997, section 3.3. Steps are counted in stops, the finest being one.
"""

from collections.abc import Iterator

import numpy as np

from active_vision.exploration.policies.base import Move, SalientOnly
from active_vision.exploration.scan import Scan
from active_vision.geometry.pose import HAIR, Vector


class Doubling(SalientOnly):
    linear = True

    def moves(self, scan: Scan) -> Iterator[Move]:
        for rows in scan.space.rings:
            yield Move(*scan.space[rows[0]], "The turn starts here.")
            stop, step, reason = 0, 1, "The step starts at the finest."
            while stop + step < len(rows):
                stop += step
                yield Move(*scan.space[rows[stop]], reason)
                step, reason = _next_step(step, scan.captures[-1].admitted)
                if scan.max_gap:
                    widest = _widest_step(scan.space.poses[rows, 0], stop, scan.max_gap)
                    if step > widest:
                        step, reason = widest, "The step is held at the widest gap allowed."


def _next_step(step: int, salient: bool) -> tuple[int, str]:
    if not salient:
        return 2 * step, "The last view was within the threshold, so the step doubled."
    if step > 1:
        return step // 2, "The last view was above the threshold, so the step halved."
    return 1, "The last view was above the threshold, so the step stays at the finest."


def _widest_step(stops: Vector, stop: int, max_gap: float) -> int:
    ahead = np.append(stops[stop + 1 :], stops[0] + 360) - stops[stop]
    return max(1, int(np.count_nonzero(ahead <= max_gap + HAIR)))
