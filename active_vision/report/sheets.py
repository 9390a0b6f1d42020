"""Contact sheets of a run's salient views and basis images."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from active_vision.exploration import Run
from active_vision.imaging.pictures import Image, encode_png
from active_vision.report import style
from active_vision.report.page import Plot
from active_vision.report.replay import display_scale
from active_vision.subspace import Eigenspace

_MOST_VIEWS = 48
_MOST_BASIS_IMAGES = 16
_COLUMNS = 8
_TILE, _GAP, _LABEL = 128, 14, 32  # pixels


def draw_salient_views(run: Run, folder: Path, name: str) -> Plot:
    views = sorted(run.salient, key=lambda capture: (capture.elevation, capture.angle))
    caption = f"The salient views ({len(views)}), as the engine sees them."
    if len(views) > _MOST_VIEWS:
        caption += f" An even sample of {_MOST_VIEWS} is shown."
        views = [views[index * len(views) // _MOST_VIEWS] for index in range(_MOST_VIEWS)]
    rings = len({view.elevation for view in views}) > 1
    labels = [f"{v.angle:.4g}°" + (f", {v.elevation:.3g}° up" if rings else "") for v in views]
    images = map(display_scale(run), (view.image for view in views))
    return _save_sheet(list(images), labels, folder, name, caption)


def draw_basis(space: Eigenspace, shape: Sequence[int], folder: Path, name: str) -> Plot:
    components = space.components_[:_MOST_BASIS_IMAGES]
    # The brightest pixel alone would wash out all the rest.
    reach = np.maximum(np.quantile(np.abs(components), 0.998, axis=1, keepdims=True), 1e-12)
    signs = np.where(components.sum(axis=1, keepdims=True) < 0, -1, 1)
    images = (0.5 + 0.5 * signs * components / reach).reshape(-1, *shape)
    labels = [
        f"{n}: {value:.3g}" for n, value in enumerate(space.singular_values_[: len(images)], 1)
    ]
    caption = (
        f"Basis images ({len(images)} of {space.rank}), each with its number and singular "
        "value. Mid-grey is zero."
    )
    return _save_sheet(list(images.astype(np.float32)), labels, folder, name, caption)


def _save_sheet(
    images: Sequence[Image], labels: Sequence[str], folder: Path, name: str, caption: str
) -> Plot:
    """Pasted pixel for pixel, which takes a fraction of the time that Matplotlib needs."""
    scale = _TILE / max(images[0].shape[:2])
    height, width = (max(1, round(side * scale)) for side in images[0].shape[:2])
    pitch_x, pitch_y = _TILE + _GAP, height + _LABEL
    rows = math.ceil(len(images) / _COLUMNS)
    sheet = PIL.Image.new("RGB", (_COLUMNS * pitch_x + _GAP, rows * pitch_y + _GAP), "white")
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 16)
    pen = ImageDraw.Draw(sheet)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        top = _GAP + number // _COLUMNS * pitch_y
        left = _GAP + number % _COLUMNS * pitch_x + (_TILE - width) // 2
        tile = cv2.resize(image.clip(0, 1), (width, height), interpolation=cv2.INTER_AREA)
        sheet.paste(PIL.Image.fromarray(cv2.convertScaleAbs(tile, alpha=255)), (left, top))
        pen.text((left + width / 2, top + height + 4), label, style.INK, font, anchor="ma")
    png = encode_png(np.asarray(sheet.convert("L") if images[0].ndim == 2 else sheet))
    (folder / f"{name}.png").write_bytes(png)
    return Plot(f"{name}.png", caption, png)
