"""The view sphere, unrolled into a map."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D

from active_vision.exploration import Run
from active_vision.exploration.verification import ResidualMap
from active_vision.geometry import shorter_turn
from active_vision.geometry.pose import distance
from active_vision.report import style
from active_vision.report.page import Plot
from active_vision.report.run_figures import angle_axis, capture_legend, mark_captures
from active_vision.report.style import panels, save_figure, styled

_CELLS = 180, 60  # along angle and elevation
_PATH: dict[str, Any] = {"color": style.INK, "lw": 0.5, "alpha": 0.55}


@styled
def plot_sphere(run: Run, folder: Path, name: str) -> Plot:
    """The residual at each pose, with the captures and the path through them."""
    figure, (axes,) = panels(height=2.7)
    poses, residuals = (
        np.array([capture.pose for capture in run.captures]),
        run.verification or run.estimate,
    )
    elevations = np.append(poses[:, 1], residuals.elevations if residuals else [])
    low, high = elevations.min() - 3, elevations.max() + 3
    caption = "The view sphere, unrolled, with the path that the camera took from the square."
    if residuals:
        colours = ListedColormap(matplotlib.colormaps["GnBu"](np.linspace(0, 0.7, 64)))
        shown = axes.imshow(
            _nearest_residuals(residuals, low, high),
            colours.with_extremes(over=style.PURPLE),
            vmin=0,
            vmax=run.threshold,
            extent=(0, 360, low, high),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        kind = "measured" if run.verification else "estimated"
        figure.colorbar(shown, extend="max", pad=0.02, fraction=0.09, label=f"Residual, {kind}")
        caption += f" The colour is the {kind} residual, and is pink above the threshold."
    # Drawn a turn to each side too, so that a move across 0 degrees leaves one edge for the other.
    ends = np.column_stack([poses[:-1, 0] + shorter_turn(np.diff(poses[:, 0])), poses[1:, 1]])
    moves = np.stack([poses[:-1], ends], axis=1)
    lines = [*np.vstack([np.add(moves, (turn, 0)) for turn in (-360, 0, 360)])]
    axes.add_collection(LineCollection(lines, **_PATH))
    mark_captures(axes, poses[:, 0], poses[:, 1], [capture.salient for capture in run.captures])
    (start,) = axes.plot(*poses[0], "s", ms=7, mfc="none", color=style.INK, clip_on=False)
    axes.set(xlabel="Angle (degrees)", ylabel="Elevation (degrees)", ylim=(low, high))
    axes.grid(False)
    angle_axis(axes)
    capture_legend(figure, {"Path": Line2D([], [], **_PATH), "Start": start})
    return save_figure(figure, folder, name, caption)


def _nearest_residuals(residuals: ResidualMap, low: float, high: float) -> Any:
    """Each cell takes the residual of the nearest pose, and is blank if that is far away."""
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
