"""Enrolling an object by exploring it."""

from collections.abc import Callable
from pathlib import Path

import cv2

from active_vision.exploration import Capture, explore
from active_vision.imaging.pictures import Crop
from active_vision.recognition.features import FRAME
from active_vision.recognition.gallery import Gallery, checked_name
from active_vision.recognition.gallery_file import locked
from active_vision.storage import PathLike
from active_vision.turntables import Turntable, View

POSE_GAP = 10.0  # degrees: pose needs views this close, however few explain the object
HELD_SIDE = 1024  # pictures wait in memory at this size, unless a crop needs more


def enroll_source(
    gallery: Gallery | PathLike,
    name: str,
    table: Turntable,
    threshold: float | None = None,
    policy: str = "refine",
    start: float = 0.0,
    *,
    views: int | None = None,
    max_gap: float | None = None,
    on_capture: Callable[[Capture, View], None] | None = None,
) -> Gallery:
    """Explore the object on a table and enroll every capture, in a gallery or a gallery file.

    A file is made if need be, and is locked only once the captures are in. The other arguments
    are `explore`'s, but without `views` the widest gap is 10 degrees by default.
    """
    name = checked_name(name)
    _as_it_stands(gallery).check_room(name, views or 1)  # refuse before the table moves
    if views is None and max_gap is None and policy != "even":
        max_gap = POSE_GAP
    ring = [table.elevation] if table.tilts else None  # pose follows one ring
    captures = explore(
        table,
        threshold,
        policy,
        start,
        views=views,
        max_gap=max_gap,
        elevations=ring,
        on_capture=on_capture,
    ).captures
    for_crop = FRAME / min(table.crop[2:]) if table.crop else 0
    shrinkage = min(max(HELD_SIDE / max(captures[0].view.picture.shape), for_crop), 1)
    pictures = [
        cv2.resize(c.view.picture, None, None, shrinkage, shrinkage, cv2.INTER_AREA)
        for c in captures
    ]
    angles = [capture.angle for capture in captures]
    crop = table.crop and Crop(*(int(value * shrinkage) for value in table.crop))
    if isinstance(gallery, Gallery):
        gallery.enroll(name, pictures, angles, crop=crop, align=True)
        return gallery
    with Gallery.editing(gallery) as stored:
        stored.enroll(name, pictures, angles, crop=crop, align=True)
    return stored


def _as_it_stands(gallery: Gallery | PathLike) -> Gallery:
    if isinstance(gallery, Gallery):
        return gallery
    with locked(gallery):  # which also proves that the folder can be written
        return Gallery.load(gallery) if Path(gallery).exists() else Gallery()
