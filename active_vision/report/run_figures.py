"""The plots of one run, which is a `Run` or the records of its captures."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from active_vision.errors import InputError
from active_vision.exploration import Run
from active_vision.report import style
from active_vision.report.page import Plot
from active_vision.studies.steps import DEGREES, step_trend

type Records = Sequence[Mapping[str, Any]]

_COLUMNS = ("policy", "threshold", "angle", "elevation", "residual", "salient")
_MOST_RINGS = 8
_STAIRS = "#8fbfdc"
_SALIENT: dict[str, Any] = {"marker": "o", "color": style.VERMILION, "ls": "none", "zorder": 3}
_OTHER: dict[str, Any] = {**_SALIENT, "color": style.BLUE, "mfc": "white", "mew": 0.8, "zorder": 2}


def plot_steps(run: Run | Records, ax: Axes, elevation: float | None = None) -> None:
    """Step size against angle (Chandrasekaran et al. 1997, figures 9 and 10), with its trend.

    A capture's step is its distance from the nearest capture behind it. In a single lap that
    is the move that reached it; after several it is the spacing that they came to. Of several
    rings it draws the first, or the one nearest to `elevation`.
    """
    captures, rings = read_captures(run), np.array(_rings(run))
    if is_surface(run):
        raise InputError("This run went over the sphere, so it has no steps. Use plot_sphere.")
    ring = 0 if elevation is None else np.abs(rings - elevation).argmin()
    on_ring = np.abs(captures["elevation"][:, None] - rings).argmin(axis=1) == ring
    angles = captures["angle"][on_ring if on_ring.any() else slice(1)]
    start = angles[0]
    turned, first = np.unique((angles - start) % 360, return_index=True)
    steps = np.diff(turned)
    # Drawn twice, a turn apart, so that the staircase wraps round at 360 degrees.
    for edges in (start + turned, start + turned - 360):
        ax.plot(edges.repeat(2)[1:-1], steps.repeat(2), lw=0.7, c=_STAIRS)
    heights = np.array([*steps[:1], *steps] or [1])  # the first view takes the next one's step
    mark_captures(ax, (start + turned) % 360, heights, captures["salient"][on_ring][first])
    trend = step_trend(angles)
    trend[int(start) - 1] = np.nan  # which parts the end of the turn from its start
    ax.plot(DEGREES, trend, color=style.INK, lw=1.5, zorder=4, label="Trend")
    ax.axvline(start, color=style.GREEN, lw=1, ls=(0, (2, 2)), label="Start")
    # Whole powers of two, and at least three of them, without spoiling a scale that is shared.
    low = math.floor(np.log2(heights.min()))
    high = max(math.ceil(np.log2(heights.max())), low + 2)
    ax.update_datalim([(0, 2.0**low), (0, 2.0**high)])
    ax.set_yscale("log", base=2)
    ax.yaxis.set(major_locator=LogLocator(2, numticks=9), minor_locator=NullLocator())
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_ylabel("Step (degrees)")
    label_run(
        ax, captures, f"elevation {rings[ring]:g}°" if rings[1:].size else f"from {start:.4g}°"
    )


def plot_residuals(run: Run | Records, ax: Axes) -> None:
    """Each capture's residual when it was taken. A verified `Run` adds what is left in the end."""
    captures = read_captures(run)
    mark_captures(ax, *(captures[name][1:] for name in ("angle", "residual", "salient")))
    ax.axhline(captures["threshold"][0], c=style.INK, lw=0.9, ls=(0, (4, 2)), label="Threshold")
    if isinstance(run, Run) and (measured := run.verification) and not is_surface(run):
        for number, ring in enumerate(np.unique(measured.elevations)):
            on_ring = np.flatnonzero(measured.elevations == ring)
            on_ring = on_ring[measured.angles[on_ring].argsort()]
            x, y = _parted(measured.angles[on_ring], measured.residuals[on_ring])
            ax.plot(
                x, y, c=style.GREY, lw=0.8, zorder=1, label="" if number else "Final eigenspace"
            )
    ax.set(ylabel="Residual", ylim=(0, ax.get_ylim()[1] * 1.04))
    ax.yaxis.set_major_formatter("{x:.3g}")  # a common factor would be written over the title
    label_run(ax, captures, f"from {captures['angle'][0]:.4g}°")


def save_steps(runs: Sequence[Run | Records], folder: Path, name: str) -> Plot:
    """A panel for each ring of each run, one above the other so that their angles line up."""
    draws = [partial(plot_steps, run, elevation=ring) for run in runs for ring in _rings(run)]
    caption = (
        "Step size against angle. A capture's step is its distance from the nearest one behind "
        "it; the start takes the next one's. The trend is a running geometric mean of the steps."
    )
    return style.save_chart(draws, folder, name, caption, height=1.05 if draws[1:] else 1.9)


def save_residuals(run: Run, folder: Path, name: str) -> Plot:
    caption = "The residual of each capture after the first, at the time when it was taken."
    if run.verification and not is_surface(run):
        caption += " The line is what the final eigenspace leaves at every angle."
    return style.save_chart([partial(plot_residuals, run)], folder, name, caption, height=1.9)


def is_surface(run: Run | Records) -> bool:
    """Whether the run went over too many elevations to be shown ring by ring."""
    return (isinstance(run, Run) and run.estimate is not None) or len(_rings(run)) > _MOST_RINGS


def read_captures(run: Run | Records) -> dict[str, Any]:
    """The columns that the plots need, as arrays."""
    records = _records(run)
    if (count := sum(record["capture"] == 1 for record in records)) != 1:
        raise InputError(
            f"These are the captures of {count} runs. Choose one, by its source, policy, "
            "threshold and start, or by its source and its number in the column `run`."
        )
    columns = {name: np.array([record[name] for record in records]) for name in _COLUMNS}
    return columns | {"name": str(records[0].get("name", records[0]["source"]))}


def mark_captures(ax: Axes, x: Any, y: Any, salient: Any) -> None:
    size = 3.5 if len(x) <= 120 else 2.2
    ax.plot(x[salient], y[salient], ms=size, label="Salient view", **_SALIENT)
    label = "" if salient.all() else "Other capture"
    ax.plot(x[~salient], y[~salient], ms=size, label=label, **_OTHER)


def label_run(ax: Axes, captures: Mapping[str, Any], place: str) -> None:
    """The axis of angles, a title that names the object and its settings, and the legend."""
    ax.set(xlim=(-3, 363), xticks=range(0, 361, 90), xlabel="Angle (degrees)")
    setting = f"{captures['policy'][0]}, threshold {captures['threshold'][0]:.4g}, {place}"
    style.set_title(ax, captures["name"], setting)
    ax.legend(ncols=2, fontsize="small")


def _parted(x: Any, y: Any) -> tuple[Any, Any]:
    """Break a line where it would cross angles that were not measured."""
    steps = np.diff(x)
    breaks = np.flatnonzero(steps > 2.5 * np.median(steps if len(steps) else 0)) + 1
    return np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)


def _rings(run: Run | Records) -> tuple[float, ...]:
    if isinstance(run, Run):
        return run.elevations
    return tuple(dict.fromkeys(record["elevation"] for record in _records(run)))


def _records(run: Any) -> Records:
    if isinstance(run, Run):
        return run.records()
    records = run.to_dict("records") if hasattr(run, "to_dict") else run  # a data frame
    if not (isinstance(records, Sequence) and all("capture" in record for record in records)):
        raise InputError("Give a Run, or the captures of one run, as `Sweep.captures` gives them.")
    return sorted(records, key=lambda record: record["capture"])
