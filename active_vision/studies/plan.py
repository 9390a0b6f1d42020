"""What a sweep runs on each source."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import Any, NamedTuple

from active_vision.errors import InputError
from active_vision.exploration import Explorer, Policy
from active_vision.exploration.capture import FeatureMap
from active_vision.exploration.guarantees import check_policy
from active_vision.exploration.policies import make_policy
from active_vision.exploration.policies.base import SalientOnly
from active_vision.exploration.threshold import check_threshold
from active_vision.exploration.view_cache import ViewCache
from active_vision.geometry import Pose
from active_vision.turntables import SourceOptions

# Default thresholds are rungs of one ladder, so that objects can be compared where they overlap.
_LADDER = (0.004, 0.006, 0.008, 0.011, 0.015, 0.02, 0.03, 0.04, 0.055, 0.075, 0.1, 0.14, 0.2, 0.28)
_RUNGS = 5


class Trial(NamedTuple):
    """The settings of one run."""

    policy: Policy
    threshold: float
    views: int | None
    start: float


@dataclass(frozen=True)
class Plan:
    """Each policy runs from each start, at each threshold and with each number of views.

    Attributes:
        thresholds: By default, five round the one derived for each source.
        policies: Names, `Policy` objects, or references such as `mine.py:Class`.
        options: How to open the sources.
        sphere: The lowest and the highest elevation, to explore in place of a ring.
        views: Numbers of captures to spend. Without `thresholds`, only a policy that cannot spend
            a set number runs at thresholds as well.
        seeds: How often to repeat each run of a policy that has a `seed`.
        features: Maps a working image to the vector that stands in for its pixels.
        measure: Gives more columns for the row of a run, from the views and the finished explorer.
    """

    thresholds: Sequence[float] | None = None
    starts: Sequence[float] = (0.0, 90.0, 180.0, 270.0)
    policies: Sequence[str | Policy] = ("doubling", "every", "refine", "even")
    options: SourceOptions = field(default_factory=SourceOptions)
    sphere: Sequence[float] | None = None
    views: Sequence[int] | None = None
    seeds: int = 1
    features: FeatureMap | None = None
    measure: Callable[[ViewCache, Explorer], dict[str, Any]] | None = None

    def __post_init__(self) -> None:
        for name in ("thresholds", "starts", "sphere", "views"):  # which may be arrays or ranges
            if (values := getattr(self, name)) is not None:
                try:
                    self._set(name, tuple(map(float, values)))
                except TypeError, ValueError:
                    raise InputError(f"{name} is {values!r}; give a list of numbers.") from None
        for name, counts in (("views", self.views or ()), ("seeds", [self.seeds])):
            if not all(count >= 1 and count % 1 == 0 for count in counts):
                raise InputError(f"Give {name} in whole numbers, 1 or more.")
        self._set("views", self.views and tuple(map(int, self.views)))
        self._set("seeds", int(self.seeds))
        # A user's file is read here, once, so that no worker needs it.
        given = [self.policies] if isinstance(self.policies, str | Policy) else self.policies
        self._set("policies", tuple(p if _is_name(p) else make_policy(p) for p in given))
        self.check_thresholds(own_units=True)
        for start in self.starts:
            Pose.checked((start, 0))
        for name in ("thresholds", "starts", "views"):
            values = getattr(self, name)
            if values is not None and (not values or len(set(values)) < len(values)):
                raise InputError(f"Give one or more {name}, each once.")
        policies = [make_policy(policy) for policy in self.policies]
        if not (names := [policy.name for policy in policies]) or len(set(names)) < len(names):
            raise InputError(
                f"The policies are called {names}. Give one or more, each with its own `name`."
            )
        for policy in policies:  # before any source is rendered
            check_policy(policy, bool(self.sphere), self.features is not None)
        if self.views and all(isinstance(policy, SalientOnly) for policy in policies):
            raise InputError(f"{names[0]} cannot spend a set number of views. Add refine or even.")
        if self.seeds > 1 and all(policy.seed is None for policy in policies):
            raise InputError(
                "Seeds were asked for, but no policy has one. Add the policy random, or give your "
                "own the attribute `seed = 0`, and draw its random numbers from that."
            )

    def check_thresholds(self, own_units: bool) -> None:
        for threshold in self.thresholds or ():
            check_threshold(threshold, own_units)

    def trials(self, cache: ViewCache) -> Iterator[Trial]:
        """Each has a copy of its policy, so that no run can affect another."""
        derived = cache.derived_threshold()
        # In units of their own, or below the ladder, the rungs are as far apart as the ladder's.
        apart = cache.own_units or derived < 0.9 * _LADDER[0]
        ladder = [float(f"{derived * 2 ** (rung / 2):.2g}") for rung in range(-2, 3)]
        noise = 0 if cache.features else cache.noise
        ladder = [rung for rung in (ladder if apart else _LADDER) if rung > 1.5 * noise]
        thresholds = self.thresholds or sorted(by_nearness(ladder or [derived], derived)[:_RUNGS])
        for policy in map(make_policy, self.policies):
            budgets = () if isinstance(policy, SalientOnly) else self.views or ()
            tasks: list[tuple[float, int | None]] = [(derived, views) for views in budgets]
            if self.thresholds or not budgets:
                tasks[:0] = [(threshold, None) for threshold in thresholds]
            repeats = range(1 if policy.seed is None else self.seeds)
            for task, start, repeat in product(tasks, self.starts, repeats):
                own = copy.deepcopy(policy)
                if repeat and own.seed is not None:
                    own.seed += repeat
                yield Trial(own, *task, start)

    def to_record(self) -> dict[str, Any]:
        """What must not change when a sweep is resumed."""
        features = self.features and str(getattr(self.features, "__name__", "features"))
        plain = {name: value for name, value in vars(self).items() if name != "measure"}
        return plain | {
            "policies": [make_policy(policy).name for policy in self.policies],
            "options": asdict(self.options),
            "features": features,
        }

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


def by_nearness(thresholds: Sequence[float], target: float) -> list[float]:
    return sorted(thresholds, key=lambda threshold: abs(math.log(threshold / target)))


def _is_name(policy: object) -> bool:
    return isinstance(policy, str) and ":" not in policy
