"""Each picture of a run, on disk before the next move, so that the run can be replayed."""

import glob
import json
import shutil
from pathlib import Path
from typing import Any

from active_vision.errors import InputError
from active_vision.exploration.records import Observation
from active_vision.imaging.pictures import Picture, encode_png
from active_vision.storage import atomic_write, load_archive, save_archive
from active_vision.turntables import Pose, View

FORMAT = 1

_HELD_BYTES = 100_000_000


class Journal:
    """The folder `journal/` of a run: its settings, then one numbered entry for each picture."""

    def __init__(self, run_folder: Path) -> None:
        self.folder = run_folder / "journal"
        self.entries: list[tuple[Pose, Observation]] = []  # the pose asked for, and what came
        self._held: dict[int, Picture] = {}  # rendered pictures, to save without drawing them again

    @property
    def begun(self) -> bool:
        return (self.folder / "settings.npz").exists()

    @property
    def blank(self) -> bool:
        """Whether a run began here but took no picture, which leaves nothing to overwrite."""
        return glob.glob("*", root_dir=self.folder) == ["settings.npz"]  # noqa: PTH207 (never raises)

    def begin(self, settings: dict[str, Any], measured: dict[str, Any]) -> None:
        """Record what was asked, and what was measured of the source before the first capture."""
        self.folder.mkdir(exist_ok=True)
        self._save("settings", {"settings": settings, "measured": measured})

    def reopen(self, settings: dict[str, Any] | None = None) -> dict[str, Any]:
        """Read the entries, refusing settings other than the run's own; give what was measured."""
        header, _ = load_archive(self.folder / "settings.npz", "journal", FORMAT)
        if changed := [
            f"{key} was {header['settings'].get(key)} and is now {value}"
            for key, value in json.loads(json.dumps(settings or {})).items()
            if header["settings"].get(key) != value
        ]:
            raise InputError(
                f"{self.folder.parent} was begun with other settings: {'; '.join(changed)}. "
                "Resume with the command that began it."
            )
        while (path := self.folder / f"{len(self.entries):04d}.npz").exists():
            entry, arrays = load_archive(path, "journal", FORMAT)
            seen = Observation(entry["angle"], entry["elevation"], arrays["image"], entry["origin"])
            self.entries.append((Pose(*entry["asked"]), seen))
        return dict(header["measured"])

    def truncate(self, count: int) -> None:
        """Set aside every entry after the first `count`, so that they are taken again."""
        doubted = self.folder / f"doubted-{len(list(self.folder.glob('doubted-*'))) + 1}"
        while len(self.entries) > count:
            self.entries.pop()
            doubted.mkdir(exist_ok=True)
            for path in sorted(self.folder.glob(f"{len(self.entries):04d}.*")):
                path.replace(doubted / path.name)

    def append(self, asked: Pose, seen: Observation, view: View, repeatable: bool) -> None:
        """Add an entry, with the picture itself if the source cannot show it again."""
        number = len(self.entries)
        if not repeatable:
            with atomic_write(self.folder / f"{number:04d}.png") as file:
                file.write(encode_png(view.picture))
        elif not seen.origin and view.picture.nbytes * len(self._held) < _HELD_BYTES:
            self._held[number] = view.picture.copy()
        entry = {"angle": seen.angle, "elevation": seen.elevation, "origin": seen.origin}
        self._save(f"{number:04d}", {"asked": asked, **entry}, image=seen.image)
        self.entries.append((asked, seen))

    def has_picture(self, number: int) -> bool:
        return number in self._held or (self.folder / f"{number:04d}.png").exists()

    def export_picture(self, number: int, path: Path) -> Path:
        if number not in self._held:
            return shutil.copyfile(self.folder / f"{number:04d}.png", path)
        path.write_bytes(encode_png(self._held[number]))
        return path

    def _save(self, name: str, header: dict[str, Any], **arrays: Any) -> None:
        save_archive(self.folder / f"{name}.npz", "journal", FORMAT, header, arrays)
