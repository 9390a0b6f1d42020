"""Pictures sorted into classes, for the papers' experiments: from files, or simulated."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os.path import commonpath
from pathlib import Path

import numpy as np

from active_vision.errors import InputError
from active_vision.imaging.pictures import Image, working_image
from active_vision.storage import PathLike
from active_vision.turntables import open_source
from active_vision.turntables.builtin import builtin_scenes
from active_vision.turntables.recorded.pictures import fold, list_pictures, read_picture, some

log = logging.getLogger(__name__)

SIZE = 128
SIMULATED_VIEWS = 36
_LAYOUTS = (
    "Give each class its own folder (s1/1.pgm), or name files by class and number "
    "(a1.pgm, obj1__0.png)."
)

type Progress = Callable[[int, int, str], None]  # done, total, and what is being done
type Split = Callable[[int, int], tuple[Sequence[int], Sequence[int]]]


@dataclass(frozen=True)
class Labelled:
    """Working images, with the same number from every class."""

    name: str
    labels: list[str]
    train: Image  # (classes, images, height, width)
    test: Image


def flatten(images: Image) -> tuple[Image, np.ndarray]:
    """From (classes, images, height, width) to rows, class by class, and their class numbers."""
    classes, each = images.shape[:2]
    return images.reshape(classes * each, -1), np.repeat(np.arange(classes), each)


def load_labelled(
    data: PathLike | None, split: Split, *, least: int, most_classes: int, progress: Progress
) -> Labelled:
    """Read a folder or glob of labelled pictures, or render the built-in scenes if there is none.

    Args:
        split: From the number of classes and the size of the smallest, the positions of each
            class's training images and of its test images.
        least: Classes with fewer pictures are left out.
        most_classes: Classes after this many are left out.
    """
    if data is None:
        # The twins are made to be indistinguishable from most sides.
        labels = [name for name in builtin_scenes() if name != "twin-b"]
        name, count = "simulated objects", SIMULATED_VIEWS
    else:
        files = _usable(data, find_classes(data), least, most_classes)
        labels, count = list(files), min(map(len, files.values()))
        name = Path(data).resolve().name
    train, test = split(len(labels), count)
    wanted = [*train, *test]
    classes: list[list[Image]] = []
    for label in labels:
        progress(len(classes), len(labels), f"Reading {name}")
        if data is None:
            classes.append(_render(label, wanted))
        else:
            classes.append([working_image(read_picture(files[label][i]), SIZE) for i in wanted])
            for position, image in zip(wanted, classes[-1], strict=True):
                if image.shape != classes[0][0].shape:
                    raise InputError(
                        f"{files[label][position]} has another shape than "
                        f"{files[labels[0]][wanted[0]]}. Crop or scale all pictures to one size."
                    )
    images = np.array(classes)
    return Labelled(name, labels, images[:, : len(train)].copy(), images[:, len(train) :].copy())


def find_classes(data: PathLike) -> dict[str, list[Path]]:
    """Each class's files, in natural order. Folders name the classes, or else the files do."""
    folder = Path(data)
    if folder.is_file():
        raise InputError(f"{data} is a file. Give a folder of pictures; unpack an archive first.")
    paths = []
    if folder.is_dir():
        paths = list_pictures(folder / "**" / "*", required=False)
    paths = paths or list_pictures(data)
    root = Path(commonpath([path.parent for path in paths]))
    loose = [path for path in paths if path.parent == root]
    classes: dict[str, list[Path]] = {}
    if 2 * len(loose) >= len(paths):
        for path in loose:
            name = re.sub(r"[\s_.(-]*\d+\)?$", "", fold(path.stem))
            classes.setdefault(name, []).append(path)
        return classes
    for path in paths:
        if path.parent != root:
            members = classes.setdefault(path.relative_to(root).parts[0], [])
            members.append(path)
            if path.parent != members[0].parent:
                raise InputError(
                    f"{members[0].parent} and {path.parent} may be one class or two. Give a "
                    "folder or quoted glob in which each class has exactly one folder."
                )
    return classes


def _usable(
    data: PathLike, classes: dict[str, list[Path]], least: int, most: int
) -> dict[str, list[Path]]:
    usable = [label for label, paths in classes.items() if len(paths) >= least]
    if len(usable) < 3:
        raise InputError(
            f"The experiment needs 3 classes of {least} pictures or more, and {data} has "
            f"{len(usable)}. {_LAYOUTS}"
        )
    if small := [label for label, paths in classes.items() if len(paths) < least]:
        log.warning("Left out, with fewer than %d pictures: %s.", least, some(small))
    if len(usable) > most:
        log.warning("Using the first %d of %d classes.", most, len(usable))
    return {label: classes[label] for label in usable[:most]}


def _render(scene: str, positions: Sequence[int]) -> list[Image]:
    """From one height the toys are too easy: every method would name them all."""
    elevations = np.random.default_rng(list(scene.encode())).uniform(-60, 80, SIMULATED_VIEWS)
    with open_source(scene, size=SIZE) as table:
        views = (table.capture(360 / SIMULATED_VIEWS * i, elevations[i]) for i in positions)
        return [table.working_image(view) for view in views]
