"""How many views a run may hold, so that it stops before the memory runs out."""

import math
import os
from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.exploration.policies import Morph, Policy
from active_vision.exploration.policies.base import SalientOnly
from active_vision.exploration.scan import Scan
from active_vision.exploration.spool import Held

LARGE = 2**17  # a working image of more values than this waits on disk

_VARIABLE = "ACTIVE_VISION_MEMORY_GB"
# These bound the peaks that docs/benchmarks.md reports.
_FIXED, _FOR_EACH_VALUE = 0.4e9, 200  # bytes for the libraries, the renderer and the report
_COPIES = 2  # of the basis, while it moves to a larger array
_COPIES_TO_FINISH = 12  # a policy's own `finish` fits again, in double precision
_COPIES_TO_MORPH = 24  # and `morph` keeps two or three components for each capture


def precision(scan: Scan, vector: Held) -> np.dtype[Any]:
    """Many captures, or large ones, stay in single precision: it halves their time and memory."""
    return vector.dtype if scan.space.surface or len(vector) > LARGE else np.dtype(np.float64)


class Allowance:
    """A run may take 4 GB, or as many as the environment variable says."""

    def __init__(self, scan: Scan, policy: Policy) -> None:
        try:
            self._gigabytes = float(text := os.environ.get(_VARIABLE) or "4")
        except ValueError:
            self._gigabytes = math.nan
        if not self._gigabytes > 0:
            raise InputError(f"{_VARIABLE} is {text!r}; give a number of gigabytes, such as 16.")
        self._scan, self._policy = scan, policy
        self._spare, self._captured, self._admitted = math.inf, 0, 0  # bytes, and those of a view

    def measure(self, image: Held, vector: Held) -> None:
        """Learn the cost of a view from the first, and refuse a task that is known not to fit."""
        scan, values = self._scan, math.prod(image.shape)
        copies = _COPIES if type(self._policy).finish is Policy.finish else _COPIES_TO_FINISH
        copies = _COPIES_TO_MORPH if isinstance(self._policy, Morph) else copies
        self._spare = 1e9 * self._gigabytes - _FIXED - _FOR_EACH_VALUE * values
        self._captured = 0 if values > LARGE else values * image.dtype.itemsize
        self._admitted = copies * len(vector) * precision(scan, vector).itemsize
        most = max(self._spare / (self._captured + self._admitted), 0)
        asked = scan.views or len(scan.rows_for_max_gap())
        if (needed := 1 if isinstance(self._policy, SalientOnly) else max(asked, 1)) > most:
            raise InputError(
                f"Only {int(most):,} views of this size fit in {self._gigabytes:g} GB, and this "
                f"run needs {needed:,}. Give a smaller size, or set {_VARIABLE} to allow more."
            )

    def spent(self) -> str | None:
        """A sentence, if there is no room for another view."""
        captures, admitted = len(self._scan.captures), self._scan.eigenspace.n_samples_seen_
        if (captures + 1) * self._captured + (admitted + 1) * self._admitted <= self._spare:
            return None
        return (
            f"The run stopped because no more views of this size fit in {self._gigabytes:g} GB. "
            f"Set {_VARIABLE} to allow more and resume it, or start again at a smaller size."
        )
