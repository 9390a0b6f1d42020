"""A run's folder: `run.json`, `eigenspace.npz` and the salient originals under `views/`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.exploration.journal import Journal
from active_vision.exploration.records import Capture, Run, Verification
from active_vision.imaging.pictures import Image
from active_vision.storage import PathLike, atomic_write
from active_vision.subspace import Eigenspace
from active_vision.turntables import Pose, Turntable

FORMAT = 1

_RUN_FIELDS = (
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
_CAPTURE_FIELDS = ("angle", "elevation", "residual", "salient", "admitted", "reason")
_ORIGIN_FIELDS = ("file", "frame", "time")
_VERIFICATION_FIELDS = ("angles", "elevations", "residuals")


def run_to_record(run: Run, files: Mapping[int, str]) -> dict[str, Any]:
    """The contents of `run.json`. `files` gives the kept picture of each capture, by index."""
    return {
        "format": FORMAT,
        **{name: getattr(run, name) for name in _RUN_FIELDS},
        "dimension": run.dimension,
        "threshold_reached": run.threshold_reached,
        "captures": [
            {name: getattr(capture, name) for name in _CAPTURE_FIELDS}
            | {"image": files.get(index), **capture.origin}
            for index, capture in enumerate(run.captures)
        ],
        "verification": run.verification
        and {
            "worst_residual": run.verification.worst_residual,
            "mean_residual": run.verification.mean_residual,
            **{name: getattr(run.verification, name).tolist() for name in _VERIFICATION_FIELDS},
        },
    }


def run_from_record(record: Mapping[str, Any], images: Sequence[Image], space: Eigenspace) -> Run:
    measured = record["verification"]
    return Run(
        **{name: record[name] for name in _RUN_FIELDS},
        captures=tuple(
            Capture(
                **{name: entry[name] for name in _CAPTURE_FIELDS},
                image=image,
                origin={name: entry[name] for name in _ORIGIN_FIELDS if name in entry},
            )
            for entry, image in zip(record["captures"], images, strict=True)
        ),
        eigenspace=space,
        verification=measured
        and Verification(*(np.array(measured[name]) for name in _VERIFICATION_FIELDS)),
    )


def save_run(run: Run, table: Turntable, journal: Journal) -> None:
    """Write the result beside its journal. `run.json` comes last, and marks a finished run."""
    folder = journal.folder.parent
    views = folder / "views"
    views.mkdir(exist_ok=True)
    salient = [index for index, capture in enumerate(run.captures) if capture.salient]
    if all(journal.has_picture(run.probes + index) for index in salient):
        paths = [
            journal.export_picture(run.probes + index, views / f"{number:03d}.png")
            for number, index in enumerate(salient)
        ]
    else:
        paths = table.save_originals([Pose(c.angle, c.elevation) for c in run.salient], views)
    files = [path.relative_to(folder).as_posix() for path in paths]
    record = run_to_record(run, dict(zip(salient, files, strict=True)))
    run.eigenspace.save(folder / "eigenspace.npz")
    with atomic_write(folder / "run.json") as file:
        file.write(json.dumps(record, indent=1, allow_nan=False).encode())


def read_record(folder: PathLike) -> dict[str, Any]:
    path = Path(folder) / "run.json"
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the folder of a finished run.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a saved run, or it is damaged.") from error
    if newer:
        raise InputError(f"{path} has run format {record['format']}. Upgrade active-vision.")
    return record


def is_verified(folder: PathLike) -> bool:
    return Path(folder, "run.json").exists() and bool(read_record(folder).get("verification"))


def load_run(folder: PathLike) -> Run:
    """Open a finished run, with its working images and its eigenspace."""
    record, journal = read_record(folder), Journal(Path(folder))
    journal.reopen()
    images = [seen.image for _, seen in journal.entries[record["probes"] :]]
    if len(images) != len(record["captures"]):
        raise InputError(f"{journal.folder} has lost some of its captures. Copy the folder whole.")
    return run_from_record(record, images, Eigenspace.load(Path(folder) / "eigenspace.npz"))
