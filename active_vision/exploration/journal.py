"""Every picture of a run, in the order taken, so that the run can be replayed."""

import copy
import json
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from active_vision.errors import InputError
from active_vision.exploration.memory import LARGE
from active_vision.exploration.spool import Held, Spool
from active_vision.geometry import Camera, Pose
from active_vision.imaging.pictures import Image, Picture, encode_lossless
from active_vision.storage import (
    PathLike,
    atomic_write,
    is_blank,
    load_archive,
    prepare_folder,
    reading,
    save_archive,
)
from active_vision.turntables import View
from active_vision.turntables.sources import SavedPicture

FORMAT = 2

# What a run leaves if it is killed before its first entry is whole. Nothing is lost with these.
BEGINNINGS = ("journal/settings.npz", "journal/0000.png", "journal/0000.tiff")


class Entry(NamedTuple):
    asked: Pose
    view: View | None = None  # None if the pose was skipped
    image: Held | None = None


class Journal:
    """The settings of a run, and an entry for each look. With a folder, each is on disk at once.

    Attributes:
        settings: What was asked, which a resumed run must ask again.
        measured: What was found out about the source.
        complete: Whether every entry's picture can be read. What a source can show again is not
            saved, so such a journal lacks them when it is loaded.
    """

    def __init__(self, settings: dict[str, Any], measured: dict[str, Any]) -> None:
        self.settings, self.measured = settings, measured
        self.entries: list[Entry] = []
        self.folder: Path | None = None
        self.complete = True
        self._spool: Spool | None = None

    @classmethod
    def load(cls, run_folder: PathLike) -> Self:
        folder = Path(run_folder, "journal")
        with reading(folder, "journal"):
            header, _ = load_archive(folder / "settings.npz", "journal", FORMAT)
            journal = cls(dict(header["settings"]), dict(header["measured"]))
            while (path := folder / f"{len(journal.entries):04d}.npz").exists():
                asked, view, image = _read_entry(path, journal.measured.get("float", False))
                held = None if image is None else journal.hold_image(np.asarray(image))
                journal.entries.append(Entry(asked, view, held))
        journal.measured.setdefault("repeatable", not (folder / "0000.png").exists())  # format 1
        journal.folder, journal.complete = folder, not journal.measured["repeatable"]
        return journal

    def save(self, run_folder: PathLike) -> None:
        """Write the entries so far into a new run's folder."""
        folder = prepare_folder(run_folder, *BEGINNINGS) / "journal"
        folder.mkdir(exist_ok=True)
        self._write_settings(folder)
        for number in range(len(self.entries)):
            self._write_entry(folder, number)

    def open(self, run_folder: PathLike, resume: bool) -> Journal:
        """This journal, kept in that folder from now on; or the one there, to be resumed."""
        folder = Path(run_folder)
        if resume and folder.is_dir() and not is_blank(folder, *BEGINNINGS):
            earlier = self.load(prepare_folder(folder, reuse=True))
            if changed := [
                f"{key} was {earlier.settings[key]} and is now {value}"
                for key, value in json.loads(json.dumps(self.settings)).items()
                if earlier.settings.get(key, value) != value
            ]:
                raise InputError(
                    f"{folder} was begun with other settings: {'; '.join(changed)}. "
                    "Resume with the command that began it."
                )
            return earlier
        if resume and not folder.is_dir():
            raise InputError(f"{folder} holds no run to resume. Check it, or start a new run.")
        self.save(folder)
        self.folder = folder / "journal"
        return self

    @cached_property
    def replays(self) -> dict[Pose, list[tuple[int, View, Held]]]:
        """The pictures that a resumed run begins with, by the pose asked for, the earliest last."""
        told = dict[Pose, list[Any]]()
        for number, (asked, view, image) in enumerate(self.entries):
            if view:
                told.setdefault(Pose.checked(asked), []).insert(0, (number, view, image))
        return told

    @cached_property
    def skipped(self) -> set[Pose]:
        return {Pose.checked(entry.asked) for entry in self.entries if entry.view is None}

    def check(self, view: View, image: Image) -> None:
        """Refuse a view that is faulty or unlike the first, before anything has changed."""
        # A recording holds whole numbers, and need not be decoded to prove it.
        is_float = (view.in_memory or not view.origin) and view.picture.dtype.kind == "f"
        if not np.isfinite(image).all():
            raise InputError("The picture holds NaN or infinity. Fill such pixels in, with 0 say.")
        mask = view.mask if view.in_memory else None
        if mask is not None and np.shape(mask) != view.picture.shape[:2]:
            raise InputError(f"The mask has shape {np.shape(mask)}. Give it that of the picture.")
        first = next((entry.image for entry in self.entries if entry.image is not None), None)
        if first is None:
            self.measured["float"] = is_float
        elif image.shape != first.shape or is_float != self.measured.get("float", False):
            raise InputError(
                f"The picture at {view.angle:g} degrees differs from the first in its shape, "
                "or in holding floats. Give all the pictures of a run in the same way."
            )

    def append(self, entry: Entry) -> int:
        """Add an entry, and give its number."""
        self.entries.append(entry)
        if self.folder:
            try:
                if not any(earlier.view for earlier in self.entries[:-1]):  # it adds to `measured`
                    self._write_settings(self.folder)
                self._write_entry(self.folder, len(self.entries) - 1)
            except OSError:
                self.entries.pop()
                raise
        return len(self.entries) - 1

    def hold(self, view: View) -> View:
        """A copy that takes little memory, and is safe if the caller reuses an array."""
        if not view.in_memory:
            return view
        mask = view.mask
        return view.replace(
            picture=self._put(view.picture).__array__,
            mask=None if mask is None else self._put(np.asarray(mask)).__array__,
        )

    def hold_image(self, image: Image) -> Held:
        return self._put(image) if image.size > LARGE else image

    def truncate(self, count: int) -> None:
        """Set aside every entry after the first `count`, so that they are taken again."""
        assert self.folder
        doubted = self.folder / f"doubted-{len(list(self.folder.glob('doubted-*'))) + 1}"
        while len(self.entries) > count:
            self.entries.pop()
            doubted.mkdir(exist_ok=True)
            for path in sorted(self.folder.glob(f"{len(self.entries):04d}.*")):
                path.replace(doubted / path.name)

    def snapshot(self) -> Self:
        """A copy that later entries do not join."""
        journal = copy.copy(self)
        journal.entries = list(self.entries)
        return journal

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spool": None}

    def _put(self, array: Picture) -> Held:
        self._spool = self._spool or Spool()
        return self._spool.put(array)

    def _write_settings(self, folder: Path) -> None:
        header = {"settings": self.settings, "measured": self.measured}
        save_archive(folder / "settings.npz", "journal", FORMAT, header, {})

    def _write_entry(self, folder: Path, number: int) -> None:
        asked, view, image = self.entries[number]
        header: dict[str, Any] = {"asked": asked}
        arrays: dict[str, Any] = {}
        if view:
            header |= {"angle": view.angle, "elevation": view.elevation, "origin": view.origin}
            header["camera"], arrays["image"] = view.camera and view.camera.to_json(), image
            if not self.measured["repeatable"]:  # it cannot be taken again
                suffix, contents = encode_lossless(view.picture)
                with atomic_write(folder / f"{number:04d}{suffix}") as file:
                    file.write(contents)
                if (mask := view.mask) is not None:
                    arrays["mask"] = mask
        save_archive(folder / f"{number:04d}.npz", "journal", FORMAT, header, arrays)


def _read_entry(path: Path, is_float: bool) -> Entry:
    header, arrays = load_archive(path, "journal", FORMAT)
    if "angle" not in header:
        return Entry(Pose(*header["asked"]))
    picture = path.with_suffix(".tiff" if is_float else ".png")
    origin, camera = header["origin"], header.get("camera")
    view = View(
        SavedPicture(picture, is_float),
        float(header["angle"]),
        float(header["elevation"]),
        Path(origin["file"]) if "file" in origin else None,
        origin.get("frame"),
        origin.get("time"),
        mask=arrays.get("mask"),
        camera=camera and Camera.from_json(camera),
    )
    return Entry(Pose(*header["asked"]), view, arrays["image"])
