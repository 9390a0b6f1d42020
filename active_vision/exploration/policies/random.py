"""Views drawn by chance: the baseline that any policy should beat."""

from collections.abc import Iterator

import numpy as np

from active_vision.exploration.policies.base import Move, Policy, tour
from active_vision.exploration.policies.even import Even
from active_vision.exploration.scan import Scan


class Random(Policy):
    """The first pose, then others drawn from those on offer. It takes as many as `even` would."""

    linear = True
    seed: int

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def survey(self, scan: Scan) -> Iterator[Move]:
        count = len(list(Even().survey(scan)))
        others = np.random.default_rng(self.seed).permutation(np.arange(1, len(scan.space)))
        rows = np.append(0, others[: count - 1])
        return tour(scan, rows, f"One of {count} views drawn at random.")

    def moves(self, scan: Scan) -> Iterator[Move]:
        return iter(())

    def limit(self, scan: Scan) -> str:
        return "The views drawn at random were too few."
