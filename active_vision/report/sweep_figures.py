"""The plots that compare a sweep's objects and policies."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from active_vision.errors import InputError
from active_vision.report import style
from active_vision.report.page import Plot
from active_vision.studies.object_study import Row
from active_vision.studies.results import Sweep, group

_MOST_NAMED = len(style.COLOURS)
_BUILT_IN = ("doubling", "refine", "even", "every", "random", "morph")  # which keep their colours


def plot_dimensions(sweep: Sweep, ax: Axes, policy: str | None = None) -> None:
    """Basis dimension against threshold (Chandrasekaran et al. 1997, figure 8), for one policy.

    Each object has a line for its mean over starts and seeds, and a band for their range. Beyond
    eight objects, they have neither names nor bands. The policy is `refine` or the sweep's first.
    """
    if not (policies := list(group(group(sweep.rows, "views").get(None, []), "policy"))):
        raise InputError("Every run of this sweep spent a set number of views. Sweep thresholds.")
    policy = policy or ("refine" if "refine" in policies else policies[0])
    curves, names = {}, sweep.names
    for source, rows in group(sweep.records(policy=policy, views=None), "source").items():
        levels = sorted(group(rows, "threshold").items())
        # Black pictures have a dimension of 0, for which a logarithmic axis has no place.
        values = [[max(1, row["dimension"]) for row in runs] for _, runs in levels]
        spread = np.array([(np.mean(each), min(each), max(each)) for each in values])
        curves[names[source]] = [threshold for threshold, _ in levels], *spread.T
    if len(curves) > _MOST_NAMED:
        lines = [np.column_stack([x, mean]) for x, mean, _, _ in curves.values()]
        alpha = min(0.6, 4 / len(curves) ** 0.6)
        ax.add_collection(LineCollection(lines, color=style.BLUE, lw=0.7, alpha=alpha))
        ax.plot(*np.vstack(lines).T, "o", ms=1.7, mew=0, color=style.BLUE, alpha=alpha)
    else:
        keys = {}
        for place, (name, (x, mean, low, high)) in enumerate(curves.items()):
            (keys[name],) = ax.plot(x, mean, **(look := _look(place)))
            ax.fill_between(x, low, high, color=look["color"], alpha=0.2, lw=0)
        style.name_lines(ax, keys)
    ax.set(xlabel="Threshold", ylabel="Basis dimension", xscale="log", yscale="log")
    _plain_numbers(ax.xaxis, ax.bbox.width / ax.figure.dpi)
    _plain_numbers(ax.yaxis, 2 * ax.bbox.height / ax.figure.dpi)
    style.set_title(ax, policy)


def plot_policies(sweep: Sweep, ax: Axes, **where: Any) -> None:
    """Worst residual against captures, for the runs that `where` chooses from `Sweep.records`.

    A point is the median of a policy's runs at one threshold, or with one number of views. The band
    and the bars cover the middle half of them. Objects whose thresholds differ are pooled from the
    tightest of each to the loosest.
    """
    rows, keys = sweep.records(**where), {}
    swept = group(sweep.rows, "policy")
    own = [name for name in swept if name not in _BUILT_IN]  # which take the colours left over
    order = [name if name in swept or not own else own.pop(0) for name in _BUILT_IN] + own
    for policy, runs in group(rows, "policy").items():
        look, kinds = _look(order.index(policy)), group(runs, "views")
        by_threshold = kinds.pop(None, [])
        if by_threshold:
            keys[policy] = _curve(ax, _by_threshold(by_threshold), look)
        if kinds:
            name = f"{policy}, set views" if by_threshold else policy
            look |= {"ls": "--", "mfc": "white"} if by_threshold else {}
            keys[name] = _curve(ax, [kinds[views] for views in sorted(kinds)], look)
    ax.set(xlabel="Captures", ylabel="Worst residual", xscale="log", ylim=(0, None))
    _plain_numbers(ax.xaxis, ax.bbox.width / ax.figure.dpi)
    first, *others = group(rows, "source")
    style.set_title(ax, f"{1 + len(others)} objects" if others else sweep.names[first])
    style.name_lines(ax, keys)


def save_dimensions(sweep: Sweep, folder: Path) -> Plot:
    policies = list(group(sweep.records(views=None), "policy"))
    # The baselines' dimension is only the number of views that they were given.
    shown = [name for name in policies if name not in ("even", "random")] or policies
    caption = "Basis dimension against threshold. " + (
        f"Each line is one of {len(sweep.names)} objects, as its mean over the starts."
        if len(sweep.names) > _MOST_NAMED
        else "A line is the mean over the start angles, and its band their range."
    )
    if len(shown) < len(policies):
        caption += " Even and random spacing are left out: their dimension is their count of views."
    draws = [partial(plot_dimensions, sweep, policy=policy) for policy in shown]
    columns = 2 if len(draws) == 4 else 3
    return style.save_chart(draws, folder, "dimension", caption, height=2.4, columns=columns)


def save_policies(sweep: Sweep, folder: Path) -> Plot:
    caption = (
        "Worst residual against captures: lower and further left is better. A point is the median "
        "of a policy's runs at one threshold, or with one number of views. The band and the bars "
        "cover the middle half of those runs, over objects, starts and seeds."
    )
    return style.save_chart([partial(plot_policies, sweep)], folder, "policies", caption, height=3)


def _by_threshold(rows: list[Row]) -> list[list[Row]]:
    """Each group holds every object, so that a curve's points can be compared."""
    objects = [sorted(group(runs, "threshold").items()) for runs in group(rows, "source").values()]
    return [[row for _, runs in rung for row in runs] for rung in zip(*objects, strict=False)]


def _curve(ax: Axes, points: Sequence[list[Row]], look: dict[str, Any]) -> Any:
    values = [[(row["captures"], row["worst_residual"]) for row in runs] for runs in points]
    x, y = np.transpose([np.median(each, axis=0) for each in values])
    low, high = np.stack([np.quantile(each, [0.25, 0.75], axis=0) for each in values], axis=-1)
    ax.fill_between(x, low[1], high[1], color=look["color"], alpha=0.09, lw=0)
    ax.hlines(y, low[0], high[0], color=look["color"], alpha=0.5, lw=0.7)
    ax.vlines(x, low[1], high[1], color=look["color"], alpha=0.5, lw=0.7)
    return ax.plot(x, y, zorder=3, **look)[0]


def _look(place: int) -> dict[str, Any]:
    """Beyond the eighth line, colours come again with other markers."""
    turn, index = divmod(place, _MOST_NAMED)
    return {"color": style.COLOURS[index], "marker": style.MARKERS[(index + turn) % _MOST_NAMED]}


def _plain_numbers(axis: Any, inches: float) -> None:
    """On a logarithmic axis, as many as its range has room for."""
    low, high = axis.get_view_interval()
    room = inches / math.log10(high / low)  # for each power of ten
    multiples = (1, 1.5, 2, 3, 5, 7) if room > 3.6 else (1, 2, 5) if room > 1.2 else (1,)
    ticks = LogLocator(subs=multiples) if high > 3 * low else MaxNLocator(3, steps=[1, 2, 5, 10])
    axis.set(major_locator=ticks, minor_locator=NullLocator())
    axis.set_major_formatter("{x:g}")
