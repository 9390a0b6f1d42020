"""A folder or glob of photographs as a turntable."""

import logging
import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from active_vision.errors import InputError
from active_vision.imaging.crop import choose_crop
from active_vision.imaging.pictures import Crop, Image, Picture, working_image
from active_vision.storage import PathLike
from active_vision.turntables.options import SourceOptions
from active_vision.turntables.protocol import Pose
from active_vision.turntables.recorded.angle_table import find_table, read_table
from active_vision.turntables.recorded.numbering import check_degrees, one_series
from active_vision.turntables.recorded.pictures import (
    inspect_picture,
    list_pictures,
    read_picture,
    some,
)
from active_vision.turntables.recorded.recording import Angles, Recording, check_arc

MAX_PICTURES = 20_000

# A JPEG is decoded at reduced size only while this many pixels remain for each working pixel.
_OVERSAMPLING = 5.5
_GLANCE = 96  # pixels along the longer side of a picture that is only compared with others
_OVERRUNS = (2, 3, 4)  # how many pictures may be taken after the turn is complete

_log = logging.getLogger(__name__)


class Photos(Recording):
    """Pictures of one `shape` (width, height), listed ring by ring in `paths`."""

    def __init__(
        self,
        name: str,
        paths: list[Path],
        shape: tuple[int, int],
        angles: Angles,
        rings: tuple[float, ...],
        options: SourceOptions,
    ) -> None:
        super().__init__(name, angles, options, rings)
        self.paths, self._shape = paths, shape
        self.crop = choose_crop(
            options.crop, shape, len(paths), lambda i: _read(paths[i], shape, None, 320, True)
        )

    def _picture(self, index: int) -> Picture:
        return read_picture(self.paths[index])

    def _working_image(self, index: int) -> Image:
        return _read(self.paths[index], self._shape, self.crop, self.size, self.color)

    def _origin(self, index: int) -> dict[str, Any]:
        return {"path": self.paths[index]}

    def save_originals(self, poses: Sequence[Pose], folder: Path) -> list[Path]:
        sources = [Path(self.capture(*pose).path or "") for pose in poses]
        # Rings kept in folders of their own may reuse each other's names.
        clash = len({path.name for path in sources}) < len(set(sources))
        names = [f"{path.parent.name}-{path.name}" if clash else path.name for path in sources]
        return [shutil.copyfile(p, folder / name) for p, name in zip(sources, names, strict=True)]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"kind": "photos"}


def open_photos(source: PathLike, options: SourceOptions) -> Photos:
    """Open a folder or glob: one even turn, unless `views.csv` or `options.arc` says otherwise."""
    check_arc(options.arc)
    paths, table, poses = _gather(source)
    if table and options.arc is not None:
        raise InputError(f"{table} already gives the angles. Leave out --arc, or remove the table.")
    if len(paths) < 2:
        raise InputError(f"{source} has only {paths[0].name}. Give two views or more.")
    if table:
        paths, angles, rings = _arrange(table, poses)
        shape = _common_shape(paths)
    else:
        paths, rings = one_series(paths), (0.0,)
        if options.arc is None:
            check_degrees(paths)
        shape = _common_shape(paths)
        angles = _even_angles(paths, shape, options.arc)
        paths = paths[: len(angles)]
    if len(angles) < 2:
        raise InputError(f"{source} shows the object from one angle only. Give two or more.")
    return Photos(_name(source), paths, shape, angles, rings, options)


def source_files(source: PathLike) -> list[Path]:
    """Every file that `open_photos` needs: the pictures, then their table if there is one."""
    paths, table, _ = _gather(source)
    return [*paths, table] if table else paths


def _gather(source: PathLike) -> tuple[list[Path], Path | None, dict[Path, Pose]]:
    whole_folder = Path(source).is_dir()
    table = find_table(Path(source)) if whole_folder else None
    paths = list_pictures(source, required=table is None)
    if not whole_folder and len({path.parent for path in paths}) == 1:
        table = find_table(paths[0].parent)
    poses = read_table(table, paths, only_these=not whole_folder) if table else {}
    if len(paths := list(poses) or paths) > MAX_PICTURES:
        raise InputError(
            f"{source} has {len(paths):,} pictures, past the limit of {MAX_PICTURES:,}. "
            "Choose fewer with a glob."
        )
    return paths, table, poses


def _name(source: PathLike) -> str:
    path = Path(source)
    if path.is_dir():
        return path.resolve().name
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


def _arrange(table: Path, poses: dict[Path, Pose]) -> tuple[list[Path], Angles, tuple[float, ...]]:
    """The paths ring by ring, the angles that the rings share, and the rings' elevations."""
    turned, elevations = np.array(list(poses.values())).T
    if 5 < np.ptp(turned) < 6.29 and (turned % 0.01).round(6).any() and len(turned) > 5:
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
    angles = sorted(next(iter(rings.values())))
    if any(sorted(ring) != angles for ring in rings.values()):
        raise InputError(
            f"{table} has different angles at the elevations {some([f'{e:g}' for e in rings])}. "
            "Give every ring the same angles, or keep the rows of one ring."
        )
    return [ring[a] for ring in rings.values() for a in angles], np.array(angles), tuple(rings)


def _even_angles(paths: list[Path], shape: tuple[int, int], arc: float | None) -> Angles:
    """The angles of the first turn. Last pictures that repeat the first get none."""
    if arc is not None and arc != 360:
        angles = np.linspace(0, arc, len(paths))
        return np.extract(angles < 360 - angles[1] / 2, angles)
    look = cache(lambda index: _read(paths[index], shape, None, _GLANCE))

    def apart(first: int, second: int) -> float:
        return cv2.norm(look(first % len(paths)), look(second % len(paths)))

    # A retaken picture is not exact, but nor are neighbours on an object that is almost round.
    alike = 0.55 if apart(1, -2) > 1.25 * max(apart(0, 1), apart(-2, -1)) else 0.3
    repeats = int(len(paths) > 2 and apart(0, -1) < alike * min(apart(0, 1), apart(-2, -1)))
    if not repeats and arc is None and len(paths) >= 12:
        repeats = next((count for count in _OVERRUNS if _overruns(apart, count)), 0)
    strides = [apart(0, 1), apart(-2, -1), apart(0, 2), apart(-3, -1)]
    if repeats > 1:
        _log.warning(
            "%s and the pictures after it repeat the first %d, and are left out. "
            "If the turn goes on, give --arc.",
            *(paths[-repeats], repeats),
        )
    elif arc is None and apart(0, -1) > 1.15 * max(strides):
        _log.warning(
            "%s does not seem to lead back to %s, yet the pictures are taken as one whole turn. "
            "If they cover less or more, give --arc.",
            *(paths[-1], paths[0].name),
        )
    return np.linspace(0, 360, len(paths) - repeats, endpoint=False)


def _overruns(apart: Callable[[int, int], float], count: int) -> bool:
    """Whether the last `count` pictures are the first ones again."""
    return all(apart(i, i - count) < 0.4 * apart(i, i + 1) for i in range(count))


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
