"""The report of an export: the cameras round the cloud, the masks, and each view's error."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np

from active_vision.geometry.bundle import Array
from active_vision.geometry.reconstruction import Reconstruction
from active_vision.imaging.pictures import Picture
from active_vision.report.page import Clouds, Facts, Pictures, Section, Table, Text, write_page

_TINT = np.array([204, 121, 167], np.uint8)
_MOST_POINTS = 3000  # of the cloud, so that the page stays light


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
        Section("Cameras", [_cameras(model, colours)]),
        Section("Masks", [Text("The tinted part of each picture is left out."), masks]),
        Section("Errors", [table]),
    ]
    summary = f"{len(rows)} posed and masked views, for COLMAP, nerfstudio and splat trainers."
    return write_page(folder, f"Export of {name}", summary, sections)


def _tinted(rgba: Picture) -> Picture:
    return cv2.copyTo(rgba[..., :3], rgba[..., 3] // 128, rgba[..., :3] // 2 + _TINT // 2)


def _cameras(model: Reconstruction, colours: Array) -> Clouds:
    """The browser draws these, since loading Matplotlib would add an eighth to an export."""
    to_object = np.linalg.inv([camera.extrinsics for camera in model.cameras])
    # A mesh's own frame may have any axis up. The mean of the cameras' up is the table's axis.
    up, right = -to_object[:, :3, 1].mean(axis=0), to_object[0, :3, 0]
    back = np.cross(up, right)
    frame = np.array([np.cross(back, up), back, up])
    frame /= np.linalg.norm(frame, axis=1, keepdims=True) + 1e-12
    points, centres = model.points @ frame.T, to_object[:, :3, 3] @ frame.T
    reach = np.median(np.linalg.norm(centres - points[:1].sum(axis=0), axis=1))
    sights = np.stack([centres, centres + 0.2 * reach * to_object[:, :3, 2] @ frame.T], axis=1)
    shown, panes = np.arange(0, len(points), 1 + len(points) // _MOST_POINTS), []
    for upright, cameras in (1, sights), (2, sights), (2, sights[:0]):
        to_page = np.eye(3)[:, [0, upright]] * (1000, -1000) / (reach or 1)
        order = shown[np.argsort(points[shown, 2] if upright == 1 else -points[shown, 1])]
        whole = np.vstack([points, *cameras] if len(points) else centres) @ to_page
        low, high = np.quantile(whole, [0, 1] if len(cameras) else [0.005, 0.995], axis=0)
        side = 1.1 * (high - low).max()
        dots = zip(points[order] @ to_page, colours[order], strict=True)
        box = *(low + high - side) / 2, side, side
        panes.append({"box": box, "dots": list(dots), "sights": cameras @ to_page})
    caption = (
        "Each camera with its line of sight, from above and from the side, and the seed cloud "
        "alone. The first camera is red."
    )
    return Clouds(panes, caption)
