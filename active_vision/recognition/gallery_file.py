"""A gallery as one archive of plain arrays. docs/recognize.md gives the format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from active_vision.errors import InputError, RunError
from active_vision.imaging.pictures import Crop
from active_vision.imaging.turn_masks import find_masks
from active_vision.recognition.discriminant import Discriminant
from active_vision.recognition.format_1 import stored_frames
from active_vision.recognition.views import ROWS, UNITS, Framing, Views, rescaled, signatures_of
from active_vision.storage import PathLike, load_archive, reading, save_archive
from active_vision.subspace import IncrementalLDA

KIND, FORMAT = "gallery", 3
LOCK_SECONDS = 120


def write_gallery(path: PathLike, objects: dict[str, Views], discriminant: Discriminant) -> None:
    lda_header, lda_arrays = discriminant.lda.to_state()
    lessons = discriminant.lessons
    entries = [
        {"name": name, "views": len(v.angles), "signatures": len(v.signatures)}
        | {"descriptors": len(lessons[name]), **v.framing._asdict()}
        for name, v in objects.items()
    ]
    parts = {key: [getattr(views, key) for views in objects.values()] for key in ROWS}
    parts["descriptors"] = list(lessons.values())
    arrays = {key: np.concatenate(rows or [[]]) for key, rows in parts.items()}
    arrays |= {f"lda_{key}": array for key, array in lda_arrays.items()}
    save_archive(path, KIND, FORMAT, {"objects": entries, "lda": lda_header}, arrays)


def read_gallery(path: PathLike, discriminant: Discriminant) -> dict[str, Views]:
    """The objects. A new `discriminant` takes the saved one's state, or else learns them again."""
    header, arrays = load_archive(path, KIND, FORMAT)

    def split(key: str, *row: int) -> list[Any]:
        counted = "signatures" if key == "owners" else key
        counts = [entry.get(counted, entry["views"]) for entry in header["objects"]]
        return np.split(arrays[key].reshape(sum(counts), *row), np.cumsum(counts)[:-1])

    with reading(path, KIND):
        if not (entries := header["objects"]):
            return {}
        names, lessons = [entry["name"] for entry in entries], None
        rows: dict[str, Any] = {key: split(key, *row) for key, row in ROWS.items() if key in arrays}
        if "sketches" in arrays:  # format 1
            rows["frames"] = [stored_frames(each) for each in split("sketches", 1350)]
            rows["masks"] = [np.array(find_masks(frames)) for frames in rows["frames"]]
            boxes = [np.reshape(entry["box"], (2, 2)) for entry in entries]
            framings = [Framing(rescaled((*a, *(b - a)), UNITS), blurred=True) for a, b in boxes]
        else:
            framings = [Framing(Crop(*entry["crop"]), entry["blurred"]) for entry in entries]
            lessons = dict(zip(names, split("descriptors", -1), strict=True))
            state = {k.removeprefix("lda_"): a for k, a in arrays.items() if k.startswith("lda_")}
            lda = IncrementalLDA.from_state(header["lda"], state)
        if "signatures" not in entries[0]:  # format 2
            rows["signatures"], rows["owners"] = zip(
                *map(signatures_of, rows["frames"]), strict=True
            )
        views = list(map(Views, *(rows[key] for key in ROWS), framings, strict=True))
    if lessons and discriminant.agrees(views[0], lessons[names[0]]):
        discriminant.lda, discriminant.lessons = lda, lessons
    else:
        for name, each in zip(names, views, strict=True):
            discriminant.learn(name, each)
    return dict(zip(names, views, strict=True))


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Keep other writers out. Readers need no lock, since the file is replaced whole."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    if target.is_dir():
        raise InputError(f"{path} is a folder. A gallery is a file, such as gallery.npz.")
    try:
        held = FileLock(target.with_name(f".{target.name}.lock")).acquire(LOCK_SECONDS)
    except Timeout:
        raise RunError(
            f"Another process has held {path} for {LOCK_SECONDS} s. Try again."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Choose another.") from error
    with held:
        yield
