"""One object's share of a sweep: every policy at every threshold from every start."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import InputError
from active_vision.exploration import Run
from active_vision.exploration.journal import Entry, Journal
from active_vision.exploration.policies import make_policy
from active_vision.exploration.threshold import check_threshold
from active_vision.exploration.view_cache import ViewCache
from active_vision.geometry import Pose
from active_vision.geometry.pose import travel
from active_vision.storage import load_archive, reading, save_archive
from active_vision.subspace import Eigenspace
from active_vision.turntables import SourceOptions, View, open_source
from active_vision.turntables.sources import source_kind

FORMAT = 1

# Default thresholds are rungs of one ladder, so that objects can be compared where they overlap.
_LADDER = (0.004, 0.006, 0.008, 0.011, 0.015, 0.02, 0.03, 0.04, 0.055, 0.075, 0.1, 0.14, 0.2, 0.28)
_RUNGS = 5

Row = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """What to run on each source. No thresholds means five round the one derived for it."""

    thresholds: tuple[float, ...] | None = None
    starts: tuple[float, ...] = (0.0, 90.0, 180.0, 270.0)
    policies: tuple[str, ...] = ("doubling", "every", "refine", "even")
    options: SourceOptions = field(default_factory=SourceOptions)
    sphere: tuple[float, ...] | None = None  # the lowest and highest elevation, in place of a ring

    def __post_init__(self) -> None:
        for name in ("thresholds", "starts", "sphere"):  # which may come as arrays or ranges
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(map(float, values)))
        for threshold in self.thresholds or ():
            check_threshold(threshold, own_units=False)
        for start in self.starts:
            Pose.checked((start, 0))
        for policy in self.policies:
            make_policy(policy)
        for name in ("thresholds", "starts", "policies"):
            values = getattr(self, name)
            if values is not None and (not values or len(set(values)) < len(values)):
                raise InputError(f"Give one or more {name}, each once.")


@dataclass
class ObjectStudy:
    """The rows of `sweep.csv` for one source, and what the report needs to show it closely."""

    name: str
    rows: list[Row]
    # The first policy's runs from each start, as in `run.json`, nearest the derived threshold.
    examples: list[dict[str, Any]]
    images: NDArray[np.uint8]  # those of the first example

    def example_run(self) -> Run:
        """The first example. Its eigenspace is empty, because it never held pixels."""
        record, journal = self.examples[0], Journal({}, {})
        for capture, image in zip(record["captures"], self.images / np.float32(255), strict=True):
            pose = Pose(capture["angle"], capture["elevation"])
            journal.append(Entry(pose, View(image, *pose), image))
        return Run.from_record(record, journal, Eigenspace())

    def save(self, path: Path) -> None:
        header = asdict(self)
        save_archive(path, "sweep part", FORMAT, header, {"images": header.pop("images")})

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = load_archive(path, "sweep part", FORMAT)
        with reading(path, "sweep part"):
            return cls(**header, images=arrays["images"])


def take_views(source: str, plan: Plan, part: tuple[int, int] = (0, 1)) -> ViewCache:
    kind = source_kind(source)
    if kind == "rig":
        raise InputError(f"{source} is a rig. Record a turn with render, then sweep that folder.")
    with open_source(source, **vars(plan.options.narrowed_to(kind))) as table:
        return ViewCache.take(table, plan.starts, plan.sphere, part)


def study_source(source: str, plan: Plan, detailed: bool) -> ObjectStudy:
    return study_views(take_views(source, plan), plan, detailed)


def study_views(cache: ViewCache, plan: Plan, detailed: bool) -> ObjectStudy:
    derived = cache.derived_threshold()
    ladder = [rung for rung in _LADDER if rung > 1.5 * cache.noise] or [derived]
    thresholds = plan.thresholds or sorted(_by_nearness(ladder, derived)[:_RUNGS])
    telling = _by_nearness(thresholds, derived)[0]
    rows: dict[str, list[Row]] = {policy: [] for policy in plan.policies}
    examples: list[Run] = []
    for threshold, start in itertools.product(thresholds, plan.starts):
        # Even spacing goes last, to spend what refine spent: like is then compared with like.
        for policy in sorted(plan.policies, key=lambda name: name == "even"):
            views = (
                rows["refine"][-1]["captures"] if policy == "even" and "refine" in rows else None
            )
            rows[policy].append(_row(cache, threshold, policy, start, views))
            if detailed and threshold == telling and policy == plan.policies[0]:
                verify = not examples and cache.spaces[0]  # only the first is shown in full
                examples.append(
                    cache.follow(threshold, policy, start, views=views, verify=verify).result()
                )
    images = np.array([capture.image for run in examples[:1] for capture in run.captures])
    return ObjectStudy(
        cache.source["name"],
        list(itertools.chain(*rows.values())),
        [run.to_record() for run in examples],
        np.rint(images * 255).astype(np.uint8),
    )


def _by_nearness(thresholds: Sequence[float], target: float) -> list[float]:
    return sorted(thresholds, key=lambda threshold: abs(math.log(threshold / target)))


def _row(cache: ViewCache, threshold: float, policy: str, start: float, views: int | None) -> Row:
    began = time.perf_counter()
    explorer = cache.follow(threshold, policy, start, views=views)
    seconds, residuals = time.perf_counter() - began, cache.residuals(explorer.eigenspace)
    return {
        "policy": policy,
        "threshold": threshold,
        "start": explorer.scan.space[0].angle,
        "captures": len(explorer.scan.captures),
        "dimension": explorer.eigenspace.rank,
        "worst_residual": float(residuals.max()),
        "mean_residual": float(residuals.mean()),
        "seconds": round(seconds, 5),
        "renderer": cache.source.get("renderer"),
        "travel": round(travel(explorer.scan.poses), 3),
    }
