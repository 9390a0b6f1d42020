"""A finished exploration, and the folder that holds it."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from active_vision.errors import InputError
from active_vision.exploration.capture import Capture
from active_vision.exploration.journal import Journal
from active_vision.exploration.playback import Frames, Playback
from active_vision.exploration.verification import ResidualMap, Verification
from active_vision.geometry import Pose
from active_vision.geometry.pose import HAIR, shorter_turn, travel
from active_vision.imaging.pictures import Image, Mask, encode_lossless, encode_png
from active_vision.storage import PathLike, load_json, reading, save_json
from active_vision.subspace import Eigenspace
from active_vision.tables import write_csv
from active_vision.turntables.sources import SavedPicture

FORMAT = 1

_PLAIN = (
    "source",
    "policy",
    "features",
    "threshold",
    "threshold_derived",
    "probes",
    "noise",
    "start",
    "estimated_worst_residual",
    "shortfall",
    "seconds",
)
_LATER = ("caveat", "whole_turn")  # which a run in format 1 may lack
_OF_A_CAPTURE = ("angle", "elevation", "residual", "salient", "admitted", "reason")


@dataclass(frozen=True, repr=False)
class Run:
    """A finished exploration."""

    source: dict[str, Any]  # its name, and how it was opened
    policy: str
    features: str | None  # the name of the function that stood in for pixels
    threshold: float
    threshold_derived: bool  # True when the user gave none
    probes: int  # pictures taken beside the captures, only to derive the threshold
    noise: float
    start: float
    captures: tuple[Capture, ...]  # in the order taken
    eigenspace: Eigenspace
    estimated_worst_residual: float  # from the captures alone
    estimate: ResidualMap | None  # on a surface, the same at every pose
    shortfall: str | None  # why the threshold was not reached, as far as the run can tell
    caveat: str | None  # why it may fail at views that the source does not offer
    verification: Verification | None
    seconds: float
    journal: Journal
    whole_turn: bool  # False for an arc

    @property
    def salient(self) -> tuple[Capture, ...]:
        return tuple(capture for capture in self.captures if capture.salient)

    @property
    def kept(self) -> tuple[Capture, ...]:
        """The captures that go into `views/`."""
        return tuple(capture for capture in self.captures if capture.kept)

    @property
    def skipped(self) -> tuple[Pose, ...]:
        return tuple(dict.fromkeys(e.asked for e in self.journal.entries if e.view is None))

    @property
    def elevations(self) -> tuple[float, ...]:
        """Those that were asked for, in the order first met."""
        asked = (self.journal.entries[capture.entry].asked for capture in self.captures)
        return tuple(dict.fromkeys(pose.elevation for pose in asked))

    @property
    def dimension(self) -> int:
        return self.eigenspace.rank

    @property
    def travel(self) -> float:
        """Degrees travelled from the first picture to the last, verification aside."""
        return travel([entry.view.pose for entry in self.journal.entries if entry.view])

    @property
    def float_pictures(self) -> bool:
        """Whether the working images are in units of their own, rather than in [0, 1]."""
        return bool(self.journal.measured.get("float"))

    @property
    def threshold_reached(self) -> bool | None:
        """None when the run saw no sign of failure, but did not measure every pose."""
        if self.shortfall:
            return False
        return True if self.verification else None

    def __repr__(self) -> str:
        worst = f"estimated at {self.estimated_worst_residual:.3g}"
        if self.verification:
            worst = f"measured at {self.verification.worst_residual:.3g}"
        return (
            f"<Run of {self.policy} on {self.source['name']}: {len(self.captures)} captures, "
            f"{len(self.salient)} salient, worst residual {worst}, threshold {self.threshold:.3g}>"
        )

    def view_at(self, angle: float, elevation: float | None = None) -> Image:
        """The working image from any angle of a ring or arc, morphed from the captures beside it.

        At a captured angle it is that capture. No `elevation` means the first ring.
        """
        return self._playback.view_at(angle, elevation)

    def turn(
        self, step: float = 1.0, elevation: float | None = None, size: int | None = None
    ) -> Frames:
        """A picture every `step` degrees, in the originals' colour and at most `size` across."""
        return self._playback.frames(step, elevation, size)

    @cached_property
    def _playback(self) -> Playback:
        if self.estimate:
            raise InputError(
                "Views are morphed along a ring or an arc, and this run went over a surface: the "
                "sphere, scattered poses, or rings whose angles differ. Explore one elevation."
            )
        rings: dict[float, dict[float, Capture]] = {ring: {} for ring in self.elevations}
        for capture in self.captures:
            angle, asked = capture.angle, self.journal.entries[capture.entry].asked
            if not self.whole_turn:  # one that fell short of the arc's start stays at that end
                turned = (asked.angle - self.start + HAIR) % 360 - HAIR
                angle = self.start + turned + shorter_turn(angle - asked.angle)
            rings[asked.elevation].setdefault(angle, capture)
        return Playback(rings, self.whole_turn, self.threshold, self.journal.complete)

    def records(self) -> list[dict[str, Any]]:
        """A row for each capture, as `pandas.DataFrame` takes them."""
        run = {"source": self.source["name"], "policy": self.policy, "threshold": self.threshold}
        return [
            {**run, "start": self.start, "capture": number}
            | {name: getattr(capture, name) for name in (*_OF_A_CAPTURE, "kept")}
            | capture.origin
            for number, capture in enumerate(self.captures, 1)
        ]

    def save(self, folder: PathLike) -> Path:
        """Write into an empty or new folder what `explore(out=folder)` writes."""
        self.journal.save(folder)
        self.save_result(folder)
        return Path(folder)

    def save_result(self, folder: PathLike) -> None:
        """Write all but the journal. `run.json` comes last, and marks a finished run."""
        folder = Path(folder)
        earlier = read_record(folder)["captures"] if (folder / "run.json").exists() else []
        record = self.to_record()
        files = _save_views(self.kept, folder)
        for entry in record["captures"]:
            entry |= files.get(entry["entry"], {})
        self.eigenspace.save(folder / "eigenspace.npz")
        save_json(folder / "run.json", record)
        # Remove the files that a resumed run has dropped.
        for key, place in (("image", "views"), ("mask", "masks")):
            names = [{entry.get(key) for entry in run} for run in (earlier, record["captures"])]
            for name in filter(None, names[0] - names[1]):
                (folder / place / Path(name).name).unlink(missing_ok=True)

    def to_record(self) -> dict[str, Any]:
        """The contents of `run.json`, but for the names of the files."""
        measured = self.verification
        return {
            "format": FORMAT,
            **{name: getattr(self, name) for name in (*_PLAIN, *_LATER, "dimension", "travel")},
            "threshold_reached": self.threshold_reached,
            "skipped": self.skipped,
            "captures": [
                {name: getattr(capture, name) for name in (*_OF_A_CAPTURE, "entry")}
                | {"image": None, **capture.origin}
                for capture in self.captures
            ],
            "estimate": self.estimate and _lists(self.estimate),
            "verification": measured
            and {
                "worst_residual": measured.worst_residual,
                "mean_residual": measured.mean_residual,
                "worst_salient_residual": measured.worst_salient_residual,
                **_lists(measured),
            },
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], journal: Journal, space: Eigenspace) -> Self:
        """Its kept views have paths within the folder that the journal was loaded from."""
        captures = []
        for index, entry in enumerate(record["captures"]):
            number = entry.get("entry", record["probes"] + index)
            _, view, image = journal.entries[number]
            if view is None or image is None:
                raise LookupError(number)
            origin = view.origin
            if entry["image"] and journal.folder:
                path = journal.folder.parent / "views" / Path(entry["image"]).name
                picture = SavedPicture(path, journal.measured.get("float", False))
                view = view.replace(picture=picture, path=path)
                if entry.get("mask"):
                    mask = journal.folder.parent / "masks" / Path(entry["mask"]).name
                    view = view.replace(mask=partial(_read_mask, mask))
            plain = {name: entry[name] for name in _OF_A_CAPTURE}
            kept = bool(entry["image"])
            captures.append(
                Capture(**plain, held=image, view=view, entry=number, origin=origin, kept=kept)
            )
        return cls(
            **{name: record[name] for name in _PLAIN},
            captures=tuple(captures),
            eigenspace=space,
            caveat=record.get("caveat"),
            whole_turn=record.get("whole_turn", record["source"].get("whole_turn", True)),
            estimate=_from_lists(ResidualMap, record.get("estimate")),
            verification=_from_lists(Verification, record["verification"]),
            journal=journal,
        )


def load_run(folder: PathLike) -> Run:
    """Open a finished run, with its working images and its eigenspace."""
    record, journal = read_record(folder), Journal.load(folder)
    with reading(Path(folder, "run.json"), "run"):
        if len(journal.entries) < len(record["captures"]) + record["probes"]:
            raise InputError(f"{journal.folder} has lost some of its pictures. Copy it whole.")
        return Run.from_record(record, journal, Eigenspace.load(Path(folder, "eigenspace.npz")))


def read_record(folder: PathLike) -> dict[str, Any]:
    return load_json(Path(folder, "run.json"), "run", FORMAT)


def check_resumable(folder: PathLike, verify: bool) -> None:
    if not verify and Path(folder, "run.json").exists() and read_record(folder).get("verification"):
        raise InputError(
            f"{folder} is finished and verified, and this would discard the verification. "
            "Resume with the command that began it."
        )


def _save_views(captures: tuple[Capture, ...], folder: Path) -> dict[int, dict[str, str]]:
    """Write the untouched pictures in order of pose, with `views.csv`. Give each entry's files."""
    (views := folder / "views").mkdir(exist_ok=True)
    distinct = {capture.pose: capture for capture in captures}.values()
    files: dict[int, dict[str, str]] = {}
    rows: dict[str, Pose] = {}
    # A video's frames then come forwards, so that none is decoded twice.
    for number, capture in enumerate(sorted(distinct, key=lambda c: (c.elevation, c.angle))):
        view = capture.view
        if view.path:
            taken = view.path.name.casefold() in map(str.casefold, rows)
            name = f"{number:03d}-{view.path.name}" if taken else view.path.name
            shutil.copyfile(view.path, views / name)
        else:
            suffix, contents = encode_lossless(view.picture)
            name = (f"{number:03d}" if view.frame is None else f"frame-{view.frame:05d}") + suffix
            (views / name).write_bytes(contents)
        rows[name], files[capture.entry] = capture.pose, {"image": f"views/{name}"}
        if (mask := view.mask) is not None:
            files[capture.entry]["mask"] = place = f"masks/{name.removesuffix('.png')}.png"
            (folder / "masks").mkdir(exist_ok=True)
            (folder / place).write_bytes(encode_png(np.uint8(255) * (mask > 0)))
    if rows:
        write_csv(
            views / "views.csv", [{"file": name, **pose._asdict()} for name, pose in rows.items()]
        )
    return files


def _read_mask(path: Path) -> Mask:
    return SavedPicture(path)() > 0


def _lists(residuals: ResidualMap) -> dict[str, list[float]]:
    return {name: column.tolist() for name, column in vars(residuals).items() if column is not None}


def _from_lists(kind: Any, record: Mapping[str, Any] | None) -> Any:
    columns = [field.name for field in fields(kind)]
    return record and kind(
        **{name: np.array(record[name], float) for name in columns if name in record}
    )
