"""The experiments of Chandrasekaran et al. (1997, 3.2 and 3.3) on salient views and steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.exploration import Explorer
from active_vision.exploration.view_cache import ViewCache
from active_vision.storage import PathLike
from active_vision.studies import claims
from active_vision.studies.labelled import Progress, flatten, load_labelled
from active_vision.studies.object_study import Row
from active_vision.studies.plan import Plan
from active_vision.studies.reproduce import Claim, column, save_claims
from active_vision.studies.results import Sweep, group
from active_vision.studies.sweep import sweep
from active_vision.subspace import Eigenspace
from active_vision.turntables import SourceOptions

THRESHOLDS = (0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.1, 0.13)
OF_SECTION_3_2 = 10  # the claims that come first
_FACES = 360  # at most: as many as the views of a turn


@dataclass(frozen=True)
class ExplorationReproduction:
    sweep: Sweep
    claims: list[Claim]


def reproduce_exploration(
    sources: Sequence[PathLike],
    out: PathLike,
    options: SourceOptions,
    progress: Progress = lambda *_: None,
    thresholds: Sequence[float] | None = None,
    faces: PathLike | None = None,
) -> ExplorationReproduction:
    """Sweep the paper's two policies, and write `claims.csv` beside the sweep's tables."""
    policies, done = ("every", "doubling"), count(1)
    plan = Plan(thresholds or THRESHOLDS, policies=policies, options=options, measure=_measure)
    portraits = None
    if faces:
        people = load_labelled(faces, _some, least=1, most_classes=_FACES, progress=progress)
        portraits = flatten(people.train)[0]
    result = sweep(
        sources,
        plan,
        out,
        details=0,
        on_source=lambda *_: progress(next(done), len(sources), "Exploring"),
    )
    if not result.rows:
        raise InputError("No source could be explored.")
    judged = [
        Claim(paper, measured, None if holds is None else bool(holds))
        for paper, (measured, holds) in _judge(result, portraits).items()
    ]
    save_claims(result.folder, judged)
    return ExplorationReproduction(result, judged)


def _some(people: int, each: int) -> tuple[Sequence[int], Sequence[int]]:
    return range(min(each, _FACES // people)), ()


def _measure(cache: ViewCache, explorer: Explorer) -> Row:
    """What the claims need to know of a run, beside its captures."""
    row: Row = {"poses": len(explorer.scan.space)}
    if explorer.policy.name != "every":
        return row
    views, kept = explorer.scan.vectors, max(1, explorer.eigenspace.rank)
    even = Eigenspace().partial_fit(views[np.arange(kept) * len(views) // kept])
    # The update of section 2.1, which may drop a direction, with the tolerance advised in 2.2.
    threshold = explorer.scan.threshold
    if kept <= len(Plan.starts) * claims.MOST_VIEWS:  # beyond, it is slow, and nothing is judged
        ranks = _ranks(views, threshold, threshold * np.sqrt(views.shape[1] / len(views)))
        row |= {"full_updates": len(ranks) - 1, "growing_updates": int(sum(np.diff(ranks) > 0))}
    return row | {
        "even_worst_residual": float(cache.residuals(even).max()),
        "variation": float(np.sqrt(views.var(axis=0).mean())),
    }


def _ranks(views: Iterable[Any], threshold: float, tolerance: float | None = None) -> list[int]:
    """The dimension at first, and after each view that is above the threshold."""
    space = Eigenspace(tolerance)
    return [0, *(space.partial_fit(v).rank for v in views if space.residual(v) > threshold)]


def _judge(result: Sweep, faces: Any) -> dict[str, claims.Finding]:
    rows = [
        row | {name: column(captures, name) for name in ("angle", "salient")}
        for row, captures in zip(
            result.rows, claims.sets(result.captures(), "source", "run"), strict=True
        )
    ]
    all_every, all_doubling = group(rows, "policy").values()
    every = claims.like_the_papers(all_every)
    settings = {(row["source"], row["threshold"]) for row in every}
    doubling = [row for row in all_doubling if (row["source"], row["threshold"]) in settings]
    free = claims.free_to_adapt(all_doubling)
    # Objects are compared at the threshold that suits the most of them.
    common = max(claims.sets(every or all_every, "threshold"), key=len)[0]["threshold"]
    objects = group(all_every, "threshold")[common]
    rank = None if faces is None else _ranks(faces, common)[-1]
    same_steps, same_views = claims.same_steps, claims.same_views
    judges: dict[str, Any] = {  # each with the runs that it is given
        "An update usually raises the dimension": (claims.growing_updates, every),
        "The salient views are the most useful": (claims.usefulness, every),
        "A complex object has more salient views": (claims.complexity, objects),
        "Faces need a much larger basis than an object": (claims.faces, objects, rank),
        "A threshold of 0.06 to 0.1 is a good choice": (claims.good_thresholds, all_every),
        "The dimension grows as the threshold falls": (claims.growth, all_every),
        "The start mostly has little effect on the dimension": (claims.steady_dimension, every),
        "The mean residual is fairly constant over starts": (claims.steady_residual, every),
        "The worst residual is always near the threshold": (claims.near_threshold, every),
        "The choice of salient views is robust to the start": (same_views, every, "start"),
        "The view after a dull one is unlikely to be salient": (claims.dull_neighbours, every),
        "Steps are small where much is new": (claims.small_where_new, free, all_every),
        "Steps are large in the same regions from any start": (same_steps, free, "start"),
        "Steps are large in the same regions at any threshold": (same_steps, free, "threshold"),
        "Doubling chooses the same views from any start": (same_views, free, "start"),
        "Doubling chooses the same views at any threshold": (same_views, free, "threshold"),
        "Doubling is as robust in its dimension": (claims.steady_dimension, doubling),
        "Doubling is as robust in its worst residual": (claims.near_threshold, doubling),
        "Doubling builds the representation faster": (claims.speed, doubling),
    }
    return {
        claim: judge(runs, *more) if runs else claims.NO_SETTING
        for claim, (judge, runs, *more) in judges.items()
    }
