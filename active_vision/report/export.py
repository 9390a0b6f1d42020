"""The report of an export: the cameras round the cloud, the masks, and each view's error."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.collections import LineCollection

from active_vision.geometry.bundle import Array
from active_vision.geometry.reconstruction import Reconstruction
from active_vision.imaging.pictures import Picture
from active_vision.report.page import Facts, Pictures, Plot, Section, Table, Text, write_page
from active_vision.report.style import BLUE, VERMILION, panels, save_figure, styled

_MOST_POINTS = 5000
_TINT = np.array([204, 121, 167], np.uint8)


def write_export_report(
    folder: Path,
    name: str,
    model: Reconstruction,
    colours: Array,
    rows: Sequence[Mapping[str, Any]],
    pictures: Mapping[str, Picture],
    facts: dict[str, str],
    notes: Sequence[str],
) -> Path:
    """Write `report.html` and its figures. `rows` are those of `views.csv`; `pictures` are RGBA."""
    table = Table(
        ["File", "Angle", "Elevation", "The source's angle", "Error, px", "From"],
        [["" if cell is None else str(cell) for cell in row.values()] for row in rows],
        "Every view.",
        folded=True,
    )
    masks = Pictures([(_tinted(rgba), file) for file, rgba in pictures.items()])
    sections = [
        Section("Result", [Facts(facts), *(Text(note, warning=True) for note in notes)]),
        Section("Cameras", [_cameras_figure(model, colours, folder)]),
        Section("Masks", [Text("The tinted part of each picture is left out."), masks]),
        Section("Errors", [_errors_figure(rows, folder), table]),
    ]
    summary = f"{len(rows)} posed and masked views, for COLMAP, nerfstudio and splat trainers."
    return write_page(folder, f"Export of {name}", summary, sections)


def _tinted(rgba: Picture) -> Picture:
    return cv2.copyTo(rgba[..., :3], rgba[..., 3] // 128, rgba[..., :3] // 2 + _TINT // 2)


@styled
def _cameras_figure(model: Reconstruction, colours: Array, folder: Path) -> Plot:
    to_object = np.linalg.inv([camera.extrinsics for camera in model.cameras])
    # A mesh's own frame may have any axis up. The mean of the cameras' up is the table's axis.
    up, right = -to_object[:, :3, 1].mean(axis=0), to_object[0, :3, 0]
    back = np.cross(up, right)
    frame = np.array([np.cross(back, up), back, up])
    frame /= np.linalg.norm(frame, axis=1, keepdims=True) + 1e-12
    some = slice(None, None, 1 + len(colours) // _MOST_POINTS)
    points, centres = model.points[some] @ frame.T, to_object[:, :3, 3] @ frame.T
    reach = np.median(np.linalg.norm(centres - points[:1].sum(axis=0), axis=1))
    sights = np.stack([centres, centres + 0.2 * reach * to_object[:, :3, 2] @ frame.T], axis=1)
    figure, panes = panels(1, 3, height=2.0)
    titles = "From above", "From the side", "The cloud alone"
    for axes, title, shown in zip(panes, titles, ([0, 1], [0, 2], [0, 2]), strict=True):
        order = np.argsort(points[:, 2] if shown[1] == 1 else -points[:, 1])
        axes.scatter(
            *points[order][:, shown].T, s=2, c=colours[some][order] / 255, lw=0, rasterized=True
        )
        if axes is not panes[2]:
            axes.add_collection(LineCollection(list(sights[..., shown]), color=BLUE, linewidth=0.5))
            axes.plot(*centres[:, shown].T, "o", color=BLUE, markersize=2)
            axes.plot(*centres[0, shown], "o", color=VERMILION)
        axes.set(title=title, xticks=[], yticks=[], facecolor="#eef0f3")
        axes.set_aspect("equal", "datalim")
        axes.spines[:].set_visible(False)
    figure.subplots_adjust(left=0.01, right=0.99, bottom=0.02, top=0.9, wspace=0.04)
    caption = "Each camera with its line of sight, round the seed cloud. The first one is red."
    return save_figure(figure, folder, "cameras", caption)


@styled
def _errors_figure(rows: Sequence[Mapping[str, Any]], folder: Path) -> Plot:
    given, angles, errors = (
        np.array([row[key] for row in rows], float) for key in ("source_angle", "angle", "error_px")
    )
    figure, (upper, lower) = panels(2, height=1.2, sharex=True)
    upper.plot(given, errors, "o", clip_on=False)
    upper.set(ylabel="Error, px", ylim=(0, 1.15 * np.nan_to_num(errors).max() or 1))
    lower.plot(given, (angles - given + 180) % 360 - 180, "o", color=VERMILION, clip_on=False)
    lower.set(xlabel="The source's angle, degrees", ylabel="Correction, °")
    lower.set(xlim=(0, 360), xticks=range(0, 361, 45))
    caption = (
        "For each view, the median distance from a point's projection to where it was seen, and "
        "what the tracks added to the source's angle."
    )
    return save_figure(figure, folder, "errors", caption)
