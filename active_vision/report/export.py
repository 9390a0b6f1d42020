"""The report of an export: the cameras round the cloud, the masks, and each view's error."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np

from active_vision.geometry.bundle import Array
from active_vision.geometry.reconstruction import Reconstruction
from active_vision.imaging.pictures import Picture, encode_png
from active_vision.report.page import Facts, Pictures, Plot, Section, Table, Text, write_page

_BLUE, _RED, _GREY = (0, 114, 178), (213, 94, 0), (238, 240, 243)
_TINT = np.array([204, 121, 167], np.uint8)
_PANE = 480  # pixels along the side of a figure's panel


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
    """Write `report.html`. `rows` are those of `views.csv`; `pictures` are RGBA."""
    columns = "file", "error_px", "angle", "elevation", "source_angle", "source"
    table = Table(
        ["File", "Error, px", "Angle", "Elevation", "The source's angle", "From"],
        [["" if row[key] is None else str(row[key]) for key in columns] for row in rows],
        "A view's error is the median distance from a point's projection to where it was seen.",
    )
    links = [f"images/{quote(file, errors='surrogateescape')}" for file in pictures]
    masks = Pictures([(_tinted(rgba), file) for file, rgba in pictures.items()], links=links)
    sections = [
        Section("Result", [Facts(facts), *(Text(note, warning=True) for note in notes)]),
        Section("Cameras", [_cameras_figure(model, colours)]),
        Section("Masks", [Text("The tinted part of each picture is left out."), masks]),
        Section("Errors", [table]),
    ]
    summary = f"{len(rows)} posed and masked views, for COLMAP, nerfstudio and splat trainers."
    return write_page(folder, f"Export of {name}", summary, sections)


def _tinted(rgba: Picture) -> Picture:
    return cv2.copyTo(rgba[..., :3], rgba[..., 3] // 128, rgba[..., :3] // 2 + _TINT // 2)


def _cameras_figure(model: Reconstruction, colours: Array) -> Plot:
    """A picture, which has no axes. To load Matplotlib would add a quarter to an export."""
    to_object = np.linalg.inv([camera.extrinsics for camera in model.cameras])
    # A mesh's own frame may have any axis up. The mean of the cameras' up is the table's axis.
    up, right = -to_object[:, :3, 1].mean(axis=0), to_object[0, :3, 0]
    back = np.cross(up, right)
    frame = np.array([np.cross(back, up), back, up])
    frame /= np.linalg.norm(frame, axis=1, keepdims=True) + 1e-12
    points, centres = model.points @ frame.T, to_object[:, :3, 3] @ frame.T
    reach = np.median(np.linalg.norm(centres - points[:1].sum(axis=0), axis=1))
    sights = np.stack([centres, centres + 0.2 * reach * to_object[:, :3, 2] @ frame.T], axis=1)
    panes = []
    for upright, cameras in (1, sights), (2, sights), (2, sights[:0]):
        pane, axes = np.full((_PANE, _PANE, 3), _GREY, np.uint8), [0, upright]
        whole = np.vstack([points, *cameras] if len(points) else centres)[:, axes]
        low, high = np.quantile(whole, [0, 1] if len(cameras) else [0.005, 0.995], axis=0)
        scale = np.array([0.9, -0.9]) * _PANE / ((high - low).max() + 1e-12)
        dots, lines = (
            ((each[..., axes] - (low + high) / 2) * scale + _PANE / 2).astype(int).tolist()
            for each in (points, cameras)
        )
        for index in np.argsort(points[:, 2] if upright == 1 else -points[:, 1]):
            cv2.circle(pane, dots[index], 1 if lines else 2, colours[index].tolist(), -1)
        for index, (centre, ahead) in reversed(list(enumerate(lines))):
            cv2.line(pane, centre, ahead, _BLUE, 1, cv2.LINE_AA)
            cv2.circle(pane, centre, 4, _BLUE if index else _RED, -1, cv2.LINE_AA)
        panes.append(np.pad(pane, [(0, 0), (6, 6), (0, 0)], constant_values=255))
    caption = (
        "Each camera with its line of sight, from above and from the side, and the seed cloud "
        "alone. The first camera is red."
    )
    return Plot("", caption, encode_png(np.hstack(panes)))
