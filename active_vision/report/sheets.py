"""A run's kept views and basis images: as pictures for a page, and as contact sheets."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

import cv2
import matplotlib
import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from active_vision.errors import InputError
from active_vision.exploration import Capture, Run
from active_vision.exploration.run import read_record
from active_vision.imaging.pictures import Crop, Image, Picture, as_rgb8, encode_png, shrink
from active_vision.report import style
from active_vision.report.facts import SALIENT
from active_vision.report.page import Pictures
from active_vision.report.replay import display_scale, needs_stretching
from active_vision.subspace import Eigenspace

_MOST_BASIS_IMAGES = 16
_FEWEST_COLUMNS = 8
_TILE, _GAP, _LABEL = 128, 14, 32  # pixels
_THUMBNAIL = 192


def with_thumbnails(run: Run, folder: Path) -> Run:
    """The same run, whose views have small pictures, and the paths of those saved in `folder`."""
    saved = read_record(folder)["captures"] if (folder / "run.json").exists() else []
    files = {(entry["angle"], entry["residual"]): entry["image"] for entry in saved}
    shown, stretched, captures = display_scale(run), needs_stretching(run), []

    def thumbnail(capture: Capture, file: Path | None) -> Picture:
        if not stretched:
            with suppress(InputError):  # the original is gone
                return as_rgb8(shrink(_original(capture, file, run.source.get("crop")), _THUMBNAIL))
        return as_rgb8(shrink(shown(capture.image), _THUMBNAIL))

    for capture in run.captures:
        path = folder / "views" / Path(files.get((capture.angle, capture.residual)) or "").name
        file = path if path.is_file() else None
        # Those that are kept are read now, so that two threads never share a file.
        picture = thumbnail(capture, file) if capture.kept else partial(thumbnail, capture, file)
        view = capture.view.replace(picture=picture, path=file)
        captures.append(replace(capture, view=view))
    return replace(run, captures=tuple(captures))


def _original(capture: Capture, file: Path | None, crop: Sequence[int] | None) -> Picture:
    """The part of it that the engine saw. A recording's is read from as few pixels as will do."""
    if not (file and capture.origin):
        return Crop(*crop).apply(capture.view.picture) if crop else capture.view.picture
    from active_vision.turntables.recorded.pictures import inspect_picture, read_picture

    width, height = inspect_picture(file)
    box = crop or (0, 0, width, height)
    picture = read_picture(file, min(max(box[2:]) // _THUMBNAIL, width, height))
    return Crop(*(int(length * picture.shape[1] / width) for length in box)).apply(picture)


def kept_views(run: Run, folder: Path, name: str) -> Pictures:
    """Every one of them. The salient ones also go into a sheet, as the engine sees them."""
    views = [capture for capture in run.captures if capture.kept or capture.salient]
    shown, tilts, items, links, sheet = display_scale(run), len(run.elevations) > 1, [], [], []
    for view in sorted(views, key=lambda capture: (capture.elevation, capture.angle)):
        label = f"{view.angle:.4g}°" + (f", {view.elevation:.3g}° up" if tilts else "")
        sheet += [(shown(shrink(view.image, _THUMBNAIL)), label)] if view.salient else []
        items.append((view.view.picture, label + ", not salient" * (not view.salient)))
        links.append(f"views/{quote(os.fsencode(file.name))}" if (file := view.view.path) else "")
    _save_sheet(sheet, folder / f"{name}.png")
    caption = f"The {'salient' if len(sheet) == len(views) else 'kept'} views ({len(views)})."
    return Pictures(items, f"{caption} {SALIENT}", links)


def basis_images(space: Eigenspace, shape: Sequence[int], folder: Path, name: str) -> Pictures:
    items = []
    for number, component in enumerate(space.components_[:_MOST_BASIS_IMAGES]):
        # The brightest pixel alone would wash out all the rest.
        reach = math.copysign(max(np.quantile(np.abs(component), 0.998), 1e-12), component.sum())
        image = (0.5 + 0.5 * component / reach).reshape(shape).astype(np.float32)
        label = f"{number + 1}: {space.singular_values_[number]:.3g}"
        items.append((shrink(image, _THUMBNAIL), label))
    _save_sheet(items, folder / f"{name}.png")
    caption = (
        f"Basis images ({len(items)} of {space.rank}), each with its number and singular "
        "value. Mid-grey is zero."
    )
    return Pictures(items, caption)


def _save_sheet(items: Sequence[tuple[Image, str]], path: Path) -> None:
    """Pasted pixel for pixel, which takes a fraction of the time that Matplotlib needs."""
    if not items:
        return
    shape, columns = items[0][0].shape, max(_FEWEST_COLUMNS, math.isqrt(len(items)))
    height, width = (max(1, round(side * _TILE / max(shape[:2]))) for side in shape[:2])
    pitch_x, pitch_y = _TILE + _GAP, height + _LABEL
    rows = math.ceil(len(items) / columns)
    mode = "L" if len(shape) == 2 else "RGB"
    sheet = PIL.Image.new(mode, (columns * pitch_x + _GAP, rows * pitch_y + _GAP), "white")
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 16)
    pen = ImageDraw.Draw(sheet)
    for number, (image, label) in enumerate(items):
        top = _GAP + number // columns * pitch_y
        left = _GAP + number % columns * pitch_x + (_TILE - width) // 2
        tile = cv2.resize(image.clip(0, 1), (width, height), interpolation=cv2.INTER_AREA)
        sheet.paste(PIL.Image.fromarray(cv2.convertScaleAbs(tile, alpha=255)), (left, top))
        pen.text((left + width / 2, top + height + 4), label, style.INK, font, anchor="ma")
    path.write_bytes(encode_png(np.asarray(sheet)))
