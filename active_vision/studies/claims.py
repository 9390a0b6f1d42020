"""The claims of Chandrasekaran et al. (1997, 3.2 and 3.3), judged by the rows of a sweep.

The paper states most of them in words. The limits that stand for those words are constants here.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from active_vision.geometry.pose import Vector
from active_vision.studies.object_study import Row
from active_vision.studies.reproduce import column
from active_vision.studies.results import group
from active_vision.studies.steps import agreement, step_correlation

# From tables 3 and 4: their dimensions as means over the starts, their highest ratio of worst
# residual to threshold, and a range of dimension that eight of their nine settings stay within.
_FEWEST, MOST_VIEWS, _NEAR, _LITTLE = 1.5, 24, 1.32, 0.25
_UNLIKELY, _FAIRLY_CONSTANT, _ALIKE, _MUCH_LARGER = 0.1, 0.1, 0.5, 2  # our reading of its words
_LEAST_CAPTURES = 18  # twice as many as doubling takes of an object that never changes

Finding = tuple[str, bool | np.bool_ | None]  # what was measured, and whether the claim holds
NO_SETTING: Finding = "No threshold gives runs that can show it", None


def like_the_papers(every: list[Row]) -> list[Row]:
    """The runs of the settings that have as many salient views as those in the paper's tables."""
    settings = sets(every, "source", "threshold")
    return [
        r for runs in settings if _FEWEST <= _mean(runs, "dimension") <= MOST_VIEWS for r in runs
    ]


def free_to_adapt(doubling: list[Row]) -> list[Row]:
    """The runs of the settings whose steps neither only double nor stay at the finest."""
    settings = sets(doubling, "source", "threshold")
    free = (s for s in settings if _LEAST_CAPTURES <= _mean(s, "captures") <= s[0]["poses"] / 2)
    return [row for runs in free for row in runs]


def growing_updates(every: list[Row]) -> Finding:
    share = column(every, "growing_updates").sum() / column(every, "full_updates").sum()
    return f"In {share:.0%} of the updates that are made without the simplification", share > 0.5


def usefulness(every: list[Row]) -> Finding:
    share = np.mean(column(every, "worst_residual") < column(every, "even_worst_residual"))
    return f"They beat as many evenly spaced views in {share:.0%} of the runs", share > 0.5


def complexity(objects: list[Row]) -> Finding:
    """An object's complexity is taken as how far its views lie from their mean."""
    both = np.array([[_mean(s, "dimension"), s[0]["variation"]] for s in sets(objects, "source")])
    ranks = np.sign(both[:, None] - both).sum(axis=1)
    if len(both) < 3 or not ranks.any(axis=0).all():
        return "It takes three objects or more that differ", None
    alike = np.asarray(np.corrcoef(ranks.T))[0, 1]
    return f"The rank correlation with how much its views vary is {alike:.2f}", alike >= _ALIKE


def faces(objects: list[Row], rank: int | None) -> Finding:
    if rank is None:
        return "It takes pictures of faces: give --faces", None
    most, threshold = column(objects, "dimension").max(), objects[0]["threshold"]
    return f"{rank} against at most {most}, at {threshold:g}", rank >= _MUCH_LARGER * most


def good_thresholds(every: list[Row]) -> Finding:
    if not (runs := [row for row in every if 0.06 <= row["threshold"] <= 0.1]):
        return NO_SETTING
    share = len(like_the_papers(runs)) / len(runs)
    return f"{share:.0%} of such settings keep as many views as the paper's did", share > 0.5


def growth(every: list[Row]) -> Finding:
    objects = sets(sorted(every, key=lambda row: row["threshold"]), "source")
    changes = np.diff([[_mean(s, "dimension") for s in sets(o, "threshold")] for o in objects])
    grows, shrinks = np.sum(changes < 0), np.sum(changes > 0)
    text = f"It grows at {grows} of {changes.size} steps, and shrinks at {shrinks}"
    return (text, grows > 0 and not shrinks) if changes.size else NO_SETTING


def steady_dimension(rows: list[Row]) -> Finding:
    counts = np.array([column(runs, "dimension") for runs in sets(rows, "source", "threshold")])
    share = np.mean(np.ptp(counts, axis=1) <= np.maximum(2, _LITTLE * counts.mean(axis=1)))
    return f"Its range is within 2, or a quarter, in {share:.0%} of the settings", share > 0.5


def steady_residual(rows: list[Row]) -> Finding:
    means = np.array([column(runs, "mean_residual") for runs in sets(rows, "source", "threshold")])
    spread = np.median(np.ptp(means, axis=1) / (means.mean(axis=1) + 1e-12))
    return f"Its range is {spread:.0%} of its mean, as a median", spread <= _FAIRLY_CONSTANT


def near_threshold(rows: list[Row]) -> Finding:
    ratios = column(rows, "worst_residual") / column(rows, "threshold")
    near = (ratios >= 1 / _NEAR) & (ratios <= _NEAR)
    text = f"{ratios.min():.2f} to {ratios.max():.2f} times it"
    return f"{text}, and near it in {near.sum()} of {len(near)} runs", near.all()


def dull_neighbours(every: list[Row]) -> Finding:
    following = np.hstack([row["salient"][1:][~row["salient"][:-1]] for row in every])
    share = following.sum() / max(1, len(following))
    return f"{share:.1%} of such views are salient", share <= _UNLIKELY


def small_where_new(doubling: list[Row], every: list[Row]) -> Finding:
    """New information lies where the salient views of `every` are close together."""
    salient = {_setting(row): _salient(row) for row in every}
    found = [step_correlation(row["angle"], salient[_setting(row)]) for row in doubling]
    return _alike(found, "correlation with the spacing of every's salient views")


def same_steps(rows: list[Row], varied: str) -> Finding:
    return _compare(
        rows, varied, lambda a, b: step_correlation(a["angle"], b["angle"]), "correlation"
    )


def same_views(rows: list[Row], varied: str) -> Finding:
    return _compare(
        rows, varied, lambda a, b: agreement(_salient(a), _salient(b), a["poses"]), "agreement"
    )


def speed(doubling: list[Row]) -> Finding:
    share = _mean(doubling, "captures") / _mean(doubling, "poses")
    return f"It takes {share:.0%} as many captures", share < 1


def sets(rows: list[Row], *fixed: str) -> list[list[Row]]:
    """The rows that agree in these columns."""
    found = [rows]
    for name in fixed:
        found = [part for whole in found for part in group(whole, name).values()]
    return found


def _alike(found: list[float], what: str) -> Finding:
    if not len(known := np.array(found)[np.isfinite(found)]):
        return NO_SETTING
    low, median, high = np.quantile(known, [0.25, 0.5, 0.75])
    return f"The median {what} is {median:.2f} (quartiles {low:.2f}, {high:.2f})", median >= _ALIKE


def _compare(
    rows: list[Row], varied: str, similarity: Callable[[Row, Row], float], what: str
) -> Finding:
    """Any two runs from one start are somewhat alike, so their similarity is given as a control."""
    text, holds = _alike([similarity(*pair) for pair in _pairs(rows, varied)], what)
    if varied == "threshold" and holds is not None:
        control = [similarity(*pair) for pair in _pairs(rows, "source")]
        if np.isfinite(control).any():
            text += f", and {np.nanmedian(control):.2f} for different objects"
    return text, holds


def _pairs(rows: list[Row], varied: str) -> list[tuple[Row, Row]]:
    """Those that differ in this alone. On an arc, all starts are the same."""
    fixed = [name for name in ("source", "threshold", "start") if name != varied]
    pairs = (pair for runs in sets(rows, *fixed) for pair in combinations(runs, 2))
    return [(one, other) for one, other in pairs if one[varied] != other[varied]]


def _setting(row: Row) -> tuple[str, float, float]:
    return row["source"], row["threshold"], row["start"]


def _salient(row: Row) -> Vector:
    return np.asarray(row["angle"][row["salient"]])


def _mean(rows: list[Row], name: str) -> float:
    return float(column(rows, name).mean())
