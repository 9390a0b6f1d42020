"""A folder or glob of photographs as a turntable."""

import math
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.geometry import Pose
from active_vision.geometry.pose import Vector
from active_vision.imaging.crop import GLANCE_SIZE, choose_crop
from active_vision.imaging.pictures import Crop, Image, working_image
from active_vision.storage import PathLike
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.recorded import angle_table
from active_vision.turntables.recorded.numbering import check_degrees, named_angles, one_series
from active_vision.turntables.recorded.pictures import (
    inspect_picture,
    list_pictures,
    read_alpha,
    read_picture,
    some,
)
from active_vision.turntables.recorded.recording import Recording
from active_vision.turntables.recorded.spacing import even_angles
from active_vision.turntables.view import View

MAX_PICTURES = 20_000

# A JPEG is decoded at reduced size only while this many pixels remain for each working pixel.
_OVERSAMPLING = 5.5
_THUMBNAIL = 64  # pixels along the longer side of a picture that is only compared with others
# Opening looks at about a second's worth of files, but at no fewer and no more pictures than these.
_INSPECTED_BYTES, _INSPECTED = 50e6, (18, 720)


class Photos(Recording):
    """A folder or glob: one even turn, unless a table, the names or `options.arc` say otherwise.

    Attributes:
        paths: The pictures, ring by ring.
    """

    def __init__(self, source: PathLike, options: SourceOptions) -> None:
        listed, table, poses = _gather(source)
        if table and options.arc is not None:
            raise InputError(
                f"{table} already gives the angles. Leave out --arc, or remove the table."
            )
        if not table and len(listed) < 2:
            raise InputError(f"{source} has only {listed[0].name}. Give two views or more.")
        if not table and options.arc is None:
            poses = {path: Pose(angle, 0.0) for path, angle in named_angles(listed).items()}
        notes, elevations = list[str](), np.zeros(1)
        if poses:
            paths, angles, elevations = _arrange(table or Path(source), poses)
            if unlisted := [path.name for path in listed if path not in poses]:
                notes.append(
                    f"Left out {some(unlisted)}, which the table omits or marks as made_up."
                )
        else:
            paths = one_series(listed)
            notes += check_degrees(paths) if options.arc is None else []
        self._shape = shape = _common_shape(paths)
        self.crop = choose_crop(
            options.crop,
            shape,
            len(paths),
            lambda i: _read(paths[i], shape, None, GLANCE_SIZE, True),
        )
        thumbnail = cache(lambda path: _read(path, shape, self.crop, _THUMBNAIL, True))
        stride = math.ceil(
            len(paths) / np.clip(_INSPECTED_BYTES / paths[0].stat().st_size, *_INSPECTED)
        )
        if not poses:
            paths, angles, assumed = even_angles(paths, thumbnail, stride, options.arc)
            notes = assumed + notes
        super().__init__(_name(source), angles, options, elevations)
        self.paths, self.notes = paths, tuple(notes)
        self._inspect(lambda index: thumbnail(paths[index]), stride)

    def _view(self, index: int, pose: Pose) -> View:
        path = self.paths[index]
        return View(partial(read_picture, path), *pose, path, mask=partial(read_alpha, path))

    def _working_image(self, index: int) -> Image:
        return _read(self.paths[index], self._shape, self.crop, self.size, self.color)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"kind": "photos"}


def source_files(source: PathLike) -> list[Path]:
    """Every file that `Photos` needs: the pictures, then their table and their run's record."""
    listed, table, poses = _gather(source)
    records = {table, table and angle_table.find_run(_folder(source))}
    return [*(poses or listed), *sorted(filter(None, records))]


def _folder(source: PathLike) -> Path:
    """A run's folder stands for its saved views."""
    return Path(source, "views") if Path(source, angle_table.RUN_NAME).is_file() else Path(source)


def _gather(source: PathLike) -> tuple[list[Path], Path | None, dict[Path, Pose]]:
    """The pictures that `source` names, their table, and the poses in it."""
    folder = _folder(source)
    whole_folder = folder.is_dir()
    table = angle_table.find_table(folder) if whole_folder else None
    paths = list_pictures(folder, required=table is None)
    if not whole_folder and len({path.parent for path in paths}) == 1:
        table = angle_table.find_table(folder := paths[0].parent)
    poses = (
        angle_table.read_table(table, folder, paths, only_these=not whole_folder) if table else {}
    )
    if (count := len(poses or paths)) > MAX_PICTURES:
        raise InputError(
            f"{source} has {count:,} pictures, past the limit of {MAX_PICTURES:,}. "
            "Choose fewer with a glob."
        )
    return paths, table, poses


def _name(source: PathLike) -> str:
    path = _folder(source)
    if path.is_dir():
        return (
            angle_table.read_run(run)[0]
            if (run := angle_table.find_run(path))
            else path.resolve().name
        )
    return path.stem.split("*")[0].split("?")[0].strip(" _-.") or path.parent.resolve().name


def _common_shape(paths: list[Path]) -> tuple[int, int]:
    names = defaultdict(list)
    for path in paths:
        names[inspect_picture(path)].append(path.name)
    usual = max(names, key=lambda shape: len(names[shape]))
    if odd := [f"{n} ({w} x {h})" for w, h in names if (w, h) != usual for n in names[w, h]]:
        raise InputError(
            f"The pictures in {paths[0].parent} differ in size: {names[usual][0]} is {usual[0]} x "
            f"{usual[1]}, unlike {some(odd)}. Export them all at one size and one way up."
        )
    # Formats with no end marker are mostly uncompressed, so a truncated file is the smallest.
    read_picture(min(paths, key=lambda path: path.stat().st_size), reduction=8)
    return usual


def _arrange(table: Path, poses: dict[Path, Pose]) -> tuple[list[Path], Vector, Vector]:
    """The paths ring by ring, with their angles and their elevations."""
    turned, elevations = np.array(list(poses.values())).T
    radians = 5 < np.ptp(turned) < 6.29 and (turned % 0.01).round(6).any() and len(turned) > 5
    if radians and not angle_table.find_run(next(iter(poses)).parent):
        raise InputError(f"The angles in {table} span 2 pi, like radians. Give them in degrees.")
    if np.ptp(elevations) <= 1:  # one ring, measured at each view
        elevations[:] = np.median(elevations)
    rings: dict[float, dict[float, Path]] = {float(elevation): {} for elevation in elevations}
    for path, elevation in sorted(zip(poses, elevations, strict=True), key=lambda p: poses[p[0]]):
        # A view a whole turn after another repeats it, and is not an extra one.
        first = rings[elevation].setdefault(round(poses[path].angle % 360, 6) % 360, path)
        if first != path and poses[first].angle == poses[path].angle:
            raise InputError(
                f"{table} puts both {first.name} and {path.name} at {poses[path].angle:g} degrees. "
                "Correct a row, or choose one object's pictures with a glob."
            )
    views = [(ring[angle], angle, e) for e, ring in rings.items() for angle in sorted(ring)]
    paths, angles, heights = zip(*views, strict=True)
    return list(paths), np.array(angles), np.array(heights)


def _read(
    path: Path, shape: tuple[int, int], crop: Crop | None, size: int, color: bool = False
) -> Image:
    """A working image, from no more pixels than it needs."""
    box = crop or Crop(0, 0, *shape)
    longer = max(box.width, box.height)
    reduction = math.gcd(8, *shape, *box)  # the box must stay on whole pixels
    while reduction > 1 and longer / reduction < _OVERSAMPLING * size:
        reduction //= 2
    picture = read_picture(path, reduction)
    reduction = shape[0] // picture.shape[1]  # only a JPEG obeys
    box = Crop(*(length // reduction for length in box))
    return working_image(box.apply(picture), size, color)
