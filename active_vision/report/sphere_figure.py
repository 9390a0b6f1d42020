"""The view sphere, unrolled into a map."""

from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap

from active_vision.exploration import Run
from active_vision.exploration.verification import ResidualMap, Verification
from active_vision.geometry import shorter_turn
from active_vision.geometry.pose import distance
from active_vision.report import style
from active_vision.report.page import Plot
from active_vision.report.run_figures import Records, label_run, mark_captures, read_captures

_CELLS = 180, 60  # along angle and elevation
_UNKNOWN = "0.8"  # grey, since white would pass for a residual of 0
_BAR = 0.6  # inches for the colour bar and its labels


def plot_sphere(run: Run | Records, ax: Axes) -> None:
    """The captures and the path through them. A `Run` adds the residual at each pose."""
    captures = read_captures(run)
    poses = np.column_stack([captures["angle"], captures["elevation"]])
    residuals = (run.verification or run.estimate) if isinstance(run, Run) else None
    elevations = np.append(poses[:, 1], residuals.elevations if residuals else [])
    low, high = elevations.min() - 3, elevations.max() + 3
    if residuals:
        colours = ListedColormap(matplotlib.colormaps["GnBu"](np.linspace(0, 0.7, 64)))
        shown = ax.imshow(
            _nearest_residuals(residuals, low, high),
            colours.with_extremes(over=style.PURPLE, bad=_UNKNOWN),
            vmin=0,
            vmax=captures["threshold"][0],
            extent=(0, 360, low, high),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        kind = "measured" if isinstance(residuals, Verification) else "estimated"
        share = min(0.3, _BAR * ax.figure.dpi / ax.bbox.width)
        ax.figure.colorbar(
            shown, ax=ax, extend="max", pad=0.02, fraction=share, label=f"Residual, {kind}"
        )
    # Drawn a turn to each side too, so that a move across 0 degrees leaves one edge for the other.
    ends = np.column_stack([poses[:-1, 0] + shorter_turn(np.diff(poses[:, 0])), poses[1:, 1]])
    moves = np.stack([poses[:-1], ends], axis=1)
    lines = [*np.vstack([np.add(moves, (turn, 0)) for turn in (-360, 0, 360)])]
    mark_captures(ax, poses[:, 0], poses[:, 1], captures["salient"])
    ax.add_collection(LineCollection(lines, color=style.INK, lw=0.5, alpha=0.55, label="Path"))
    ax.plot(*poses[0], "s", ms=7, mfc="none", color=style.INK, clip_on=False, label="Start")
    ax.set(ylabel="Elevation (degrees)", ylim=(low, high))
    ax.grid(False)
    label_run(ax, captures, f"from {poses[0, 0]:.4g}°")


def save_sphere(run: Run, folder: Path, name: str) -> Plot:
    caption = "The view sphere, unrolled, with the path that the camera took from the square."
    if run.verification or run.estimate:
        caption += " The colour is the residual: pink above the threshold, grey where unknown."
    return style.save_chart([partial(plot_sphere, run)], folder, name, caption, height=2.7)


def _nearest_residuals(residuals: ResidualMap, low: float, high: float) -> Any:
    """Each cell takes the residual of the nearest pose, and is NaN if that is far away."""
    poses = np.column_stack([residuals.angles, residuals.elevations])
    reach = max(3, np.sqrt(360 * (high - low) / len(poses)))
    angles = (np.arange(_CELLS[0]) + 0.5) * 360 / _CELLS[0]
    cells = np.full(_CELLS[::-1], np.nan)
    for row, elevation in enumerate(low + (np.arange(_CELLS[1]) + 0.5) * (high - low) / _CELLS[1]):
        if (close := np.abs(poses[:, 1] - elevation) <= reach).any():
            centres = np.column_stack([angles, np.full(len(angles), elevation)])
            apart = distance(centres[:, None], poses[close])
            nearest = residuals.residuals[close][apart.argmin(axis=1)]
            cells[row] = np.where(apart.min(axis=1) <= reach, nearest, np.nan)
    return cells
