"""From a source to a gallery: enrolling an object by exploring it, and recognising files."""

import glob
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import cv2

from active_vision.exploration import Capture, explore
from active_vision.imaging.pictures import Crop
from active_vision.recognition.belief import Match
from active_vision.recognition.gallery import Gallery, checked_name
from active_vision.recognition.gallery_file import locked
from active_vision.recognition.views import FRAME
from active_vision.storage import PathLike
from active_vision.turntables import Turntable, View

POSE_GAP = 10.0  # degrees: pose needs views this close, however few explain the object
HELD_SIDE = 1024  # pictures wait in memory at this size, unless a crop needs more

_log = logging.getLogger(__name__)


def enroll_source(
    gallery: Gallery | PathLike,
    name: str,
    table: Turntable,
    threshold: float | None = None,
    policy: str | None = None,
    start: float = 0.0,
    *,
    views: int | None = None,
    max_gap: float | None = None,
    on_capture: Callable[[Capture, View], None] | None = None,
) -> Gallery:
    """Explore the object on a table and enroll every capture, in a gallery or a gallery file.

    A file is made if need be, and is locked only once the captures are in. The other arguments
    are `explore`'s, with the defaults that pose needs: `views` are evenly spaced, and without
    `views` the widest gap is 10 degrees.
    """
    name = checked_name(name)
    _as_it_stands(gallery).check_room(name, views or 1)  # refuse before the table moves
    if views is None and max_gap is None and policy != "even":
        max_gap = POSE_GAP
    ring = [table.elevation] if table.tilts else None  # pose follows one ring
    captures = explore(
        table,
        threshold,
        policy or ("refine" if views is None else "even"),
        start,
        views=views,
        max_gap=max_gap,
        elevations=ring,
        on_capture=on_capture,
    ).captures
    for_crop = 2 * FRAME / min(table.crop[2:]) if table.crop else 0
    scale = min(max(HELD_SIDE / max(captures[0].view.picture.shape), for_crop), 1)
    held = partial(cv2.resize, dsize=None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    pictures = [held(capture.view.picture) for capture in captures]
    masks = [held(mask.astype("u1")) for c in captures if (mask := c.view.mask) is not None]
    editing = nullcontext(gallery) if isinstance(gallery, Gallery) else Gallery.editing(gallery)
    with editing as stored:
        stored.enroll(
            name,
            pictures,
            [capture.angle for capture in captures],
            masks=masks if len(masks) == len(pictures) else None,
            crop=table.crop and Crop(*(int(value * scale) for value in table.crop)),
            align=True,
        )
    return stored


def _as_it_stands(gallery: Gallery | PathLike) -> Gallery:
    if isinstance(gallery, Gallery):
        return gallery
    with locked(gallery):  # which also proves that the folder can be written
        return Gallery.load(gallery) if Path(gallery).exists() else Gallery()


def recognize_files(gallery: Gallery, sources: Iterable[PathLike]) -> Iterator[tuple[Path, Match]]:
    """Recognise each picture among these files, folders and globs."""
    from active_vision.turntables.recorded import pictures

    in_colour = len(gallery) and not any(map(gallery.is_grey, gallery))
    for source in map(Path, sources):
        many = source.is_dir() or (not source.exists() and glob.has_magic(str(source)))
        for path in pictures.list_pictures(source) if many else [source]:
            spare = min(pictures.inspect_picture(path)) / gallery.enough_pixels
            picture = pictures.read_picture(path, next((r for r in (8, 4, 2) if r <= spare), 1))
            match = gallery.recognize(picture)
            if match.name is None and picture.ndim == 2 and in_colour:
                _log.warning("%s is grey, and the gallery knows objects by their colours.", path)
            yield path, match
