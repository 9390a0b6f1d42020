"""Examine every view (Chandrasekaran et al. 1997, section 3.2)."""

from collections.abc import Iterator

from active_vision.exploration.policies.base import Move, SalientOnly
from active_vision.exploration.scan import Scan


class Every(SalientOnly):
    linear = True

    def moves(self, scan: Scan) -> Iterator[Move]:
        for pose in scan.space:
            yield Move(*pose, "Every view is examined, one finest step apart.")
