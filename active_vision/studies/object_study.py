"""One object's share of a sweep: every run that the plan asks for."""

import copy
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from active_vision.errors import ActiveVisionError, InputError
from active_vision.exploration import Explorer, Run
from active_vision.exploration.conclusion import choose_salient
from active_vision.exploration.journal import Entry, Journal
from active_vision.exploration.policies import Even, Random, explain_fault
from active_vision.exploration.view_cache import ViewCache
from active_vision.geometry import Pose
from active_vision.geometry.pose import Vector, travel
from active_vision.storage import load_archive, reading, save_archive
from active_vision.studies.plan import Plan, Trial, by_nearness
from active_vision.subspace import Eigenspace
from active_vision.turntables import View, open_source
from active_vision.turntables.sources import source_kind

FORMAT = 2  # which adds the captures

type Row = dict[str, Any]


@dataclass
class ObjectStudy:
    """The rows of `sweep.csv` for one source, and what the report needs to show it closely."""

    name: str
    rows: list[Row]
    # The first policy's runs from each start, as in `run.json`, nearest the derived threshold.
    examples: list[dict[str, Any]]
    images: NDArray[Any]  # those of the first example: of 8 bits, or floats in their own units
    # Each capture of each run in turn: angle, elevation, residual, admitted and salient.
    captures: Vector | None = None

    def example_run(self) -> Run:
        """The first example. Its eigenspace is empty, because it never held pixels."""
        floats = self.images.dtype.kind == "f"
        record, journal = self.examples[0], Journal({}, {"float": floats})
        images = self.images if floats else self.images / np.float32(255)
        for capture, image in zip(record["captures"], images, strict=True):
            pose = Pose(capture["angle"], capture["elevation"])
            journal.append(Entry(pose, View(image, *pose), image))
        return Run.from_record(record, journal, Eigenspace())

    def save(self, path: Path) -> None:
        header = dict(vars(self))
        arrays = {name: header.pop(name) for name in ("images", "captures")}
        save_archive(path, "sweep part", FORMAT, header, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = load_archive(path, "sweep part", FORMAT)
        with reading(path, "sweep part"):
            return cls(**header, images=arrays["images"], captures=arrays.get("captures"))


def take_views(source: str, plan: Plan, part: tuple[int, int] = (0, 1)) -> ViewCache:
    kind = source_kind(source)
    if kind == "rig":
        raise InputError(f"{source} is a rig. Record a turn with render, then sweep that folder.")
    with open_source(source, **vars(plan.options.narrowed_to(kind))) as table:
        return ViewCache.take(table, plan.starts, plan.sphere, part)


def study_source(source: str, plan: Plan, detailed: bool) -> ObjectStudy:
    return study_views(take_views(source, plan), plan, detailed)


def study_views(cache: ViewCache, plan: Plan, detailed: bool) -> ObjectStudy:
    try:
        return _study_views(replace(cache, features=plan.features), plan, detailed)
    except ActiveVisionError:
        raise
    except Exception as error:  # here, where the line of the user's policy is still known
        raise explain_fault(error) from error


def _study_views(cache: ViewCache, plan: Plan, detailed: bool) -> ObjectStudy:
    plan.check_thresholds(cache.own_units)
    trials = list(plan.trials(cache))
    shown = _examples(trials, cache.derived_threshold()) if detailed else []
    rows: dict[int, Row] = {}
    captures: dict[int, Vector] = {}
    examples: list[Run] = []
    spent: dict[tuple[float, float], int] = {}  # by refine, at each threshold and start
    # Refine goes first, so that the baselines can spend what it spent: like is compared with like.
    for number in sorted(range(len(trials)), key=lambda n: trials[n].policy.name != "refine"):
        policy, threshold, views, start = trial = trials[number]
        if views is None and type(policy) in (Even, Random):
            views = spent.get((threshold, start))
        if shown[:1] == [number]:  # the one that is shown in full
            examples.append(cache.replay(threshold, copy.deepcopy(policy), start, views=views))
        began = time.perf_counter()
        explorer = cache.follow(threshold, policy, start, views=views)
        seconds = time.perf_counter() - began
        captures[number] = _captures(explorer)
        rows[number] = _row(cache, trial, explorer, seconds) | {
            "salient_views": int(captures[number][:, -1].sum()),
            "run": number + 1,
            **(plan.measure(cache, explorer) if plan.measure else {}),
        }
        if policy.name == "refine" and views is None:
            spent[threshold, start] = rows[number]["captures"]
        if number in shown[1:]:
            examples.append(explorer.result())
    images = np.array([capture.image for run in examples[:1] for capture in run.captures])
    return ObjectStudy(
        cache.source["name"],
        [rows[number] for number in sorted(rows)],
        [run.to_record() for run in examples],
        images if cache.float_pictures else np.rint(images * 255).astype(np.uint8),
        np.vstack([captures[number] for number in sorted(rows)]),
    )


def _examples(trials: list[Trial], derived: float) -> list[int]:
    """The runs that differ from the very first only in their start, and in a telling threshold."""
    kinds = [(trial.policy.name, trial.policy.seed, trial.views) for trial in trials]
    alike = [number for number, kind in enumerate(kinds) if kind == kinds[0]]
    telling = by_nearness([trials[number].threshold for number in alike], derived)[0]
    return [number for number in alike if trials[number].threshold == telling]


def _captures(explorer: Explorer) -> Vector:
    captures = explorer.scan.captures
    table = np.array([(c.angle, c.elevation, c.residual, c.admitted, False) for c in captures])
    table[choose_salient(explorer.scan, explorer.policy), -1] = True
    return table


def _row(cache: ViewCache, trial: Trial, explorer: Explorer, seconds: float) -> Row:
    residuals = cache.residuals(explorer.eigenspace)
    return {
        "policy": trial.policy.name,
        "threshold": trial.threshold,
        "start": explorer.scan.space[0].angle,
        "captures": len(explorer.scan.captures),
        "dimension": explorer.eigenspace.rank,
        "worst_residual": float(residuals.max()),
        "mean_residual": float(residuals.mean()),
        "seconds": round(seconds, 5),
        "renderer": cache.source.get("renderer"),
        "travel": round(travel(explorer.scan.poses), 3),
        "views": trial.views,
        "seed": None if trial.policy.seed is None else int(trial.policy.seed),
        "name": cache.source["name"],
    }
