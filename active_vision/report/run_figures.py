"""The plots of one run."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from active_vision.exploration import Run
from active_vision.report import style
from active_vision.report.page import Plot
from active_vision.report.style import legend, panels, save_figure, styled

_STAIRS = "#8fbfdc"
_SALIENT: dict[str, Any] = {"marker": "o", "color": style.VERMILION, "ls": "none", "zorder": 3}
_OTHER: dict[str, Any] = {**_SALIENT, "color": style.BLUE, "mfc": "white", "mew": 0.8, "zorder": 2}


class Track(NamedTuple):
    """One ring's captures, in the order taken."""

    title: str
    angles: Sequence[float]
    salient: Sequence[bool]


def is_surface(run: Run) -> bool:
    """Whether the run went over too many elevations to be shown ring by ring."""
    return run.estimate is not None or len(run.elevations) > 8


def angle_axis(axes: Any) -> None:
    axes.set_xlim(-3, 363)
    axes.set_xticks(range(0, 361, 90))


def mark_captures(axes: Any, x: Any, y: Any, salient: Any, alpha: float = 1) -> None:
    x, y, salient = np.asarray(x), np.asarray(y), np.asarray(salient, dtype=bool)
    size = 3.5 if len(x) <= 120 else 2.2
    axes.plot(x[~salient], y[~salient], ms=size, alpha=alpha, **_OTHER)
    axes.plot(x[salient], y[salient], ms=size, alpha=alpha, **_SALIENT)


def capture_legend(figure: Figure, others: dict[str, Any]) -> None:
    handles = {
        "Salient view": Line2D([], [], **_SALIENT),
        "Other capture": Line2D([], [], **_OTHER),
    }
    legend(figure, [*handles.values(), *others.values()], [*handles, *others])


@styled
def plot_steps(tracks: Sequence[Track], folder: Path, name: str, caption: str) -> Plot:
    """Step size against angle (Chandrasekaran et al. 1997, figures 9 and 10).

    A capture's step is its distance from the nearest capture behind it. In a single lap that
    is the move that reached it; after several it is the spacing that they came to.
    """
    columns = min(2, len(tracks))
    rows = math.ceil(len(tracks) / columns)
    figure, grid = panels(rows, columns, height=1.35 if rows > 1 else 1.9, sharey=True)
    powers: list[float] = []
    for axes, track in zip(grid, tracks, strict=False):
        start = track.angles[0]
        turned, first = np.unique((np.array(track.angles) - start) % 360, return_index=True)
        steps = np.diff(turned)
        # Drawn twice, a turn apart, so that the staircase wraps round at 360 degrees.
        for edges in (start + turned, start + turned - 360):
            axes.plot(edges.repeat(2)[1:-1], steps.repeat(2), lw=0.7, c=_STAIRS)
        heights = [*steps[:1], *steps] or [1]  # no step led to the first view: it takes the next's
        mark_captures(axes, (start + turned) % 360, heights, np.array(track.salient)[first])
        mark = axes.axvline(start, color=style.GREEN, lw=1, ls=(0, (2, 2)))
        axes.set_title(track.title)
        angle_axis(axes)
        powers += [*np.log2(steps)]
    low = math.floor(min(powers, default=0))
    high = max(math.ceil(max(powers, default=0)), low + 2)
    ticks = [2.0**power for power in range(low, high + 1)]
    grid[0].set_yscale("log")
    grid[0].set_ylim(ticks[0] / 1.35, ticks[-1] * 1.35)
    grid[0].set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    grid[0].yaxis.set_minor_locator(NullLocator())
    for axes in grid[len(tracks) :]:
        axes.remove()
    for axes in grid[::columns]:
        axes.set_ylabel("Step (degrees)")
    for axes in grid[len(tracks) - columns : len(tracks)]:
        axes.set_xlabel("Angle (degrees)")
    capture_legend(figure, {"Start": mark})
    return save_figure(figure, folder, name, caption)


@styled
def plot_residuals(run: Run, folder: Path, name: str) -> Plot:
    figure, (axes,) = panels(height=1.9)
    later = run.captures[1:]
    residuals = [capture.residual for capture in later]
    mark_captures(axes, [c.angle for c in later], residuals, [c.salient for c in later])
    lines = {"Threshold": axes.axhline(run.threshold, color=style.INK, lw=0.9, ls=(0, (4, 2)))}
    caption = "The residual of each capture after the first, at the time when it was taken."
    if (measured := run.verification) and not is_surface(run):
        for ring in np.unique(measured.elevations):
            on_ring = np.flatnonzero(measured.elevations == ring)
            on_ring = on_ring[measured.angles[on_ring].argsort()]
            (lines["Final eigenspace"],) = axes.plot(
                measured.angles[on_ring],
                measured.residuals[on_ring],
                c=style.GREY,
                lw=0.8,
                zorder=1,
            )
        caption += " The line is what the final eigenspace leaves at every angle."
    axes.set(xlabel="Angle (degrees)", ylabel="Residual", ylim=(0, axes.get_ylim()[1] * 1.04))
    angle_axis(axes)
    capture_legend(figure, lines)
    return save_figure(figure, folder, name, caption)
