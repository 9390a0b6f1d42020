"""Reading `views.csv`, or a saved run, for the angle and elevation of each picture."""

import json
import os
from pathlib import Path, PureWindowsPath

from active_vision.errors import InputError
from active_vision.geometry import Pose
from active_vision.storage import reading
from active_vision.tables import read_csv, read_flag, read_number
from active_vision.turntables.recorded.pictures import fold, some

Row = tuple[str, dict[str, str]]  # its place, such as "line 3", and its cells by column

TABLE_NAME = "views.csv"
RUN_NAME = "run.json"

_HEADINGS = {
    "file": r"file([ _-]?name)?",
    "angle": r"angle[\W_]*(deg(rees)?)?\W*",
    "elevation": r"elevation[\W_]*(deg(rees)?)?\W*",
    "made_up": r"made[ _-]?up",
}


def find_table(folder: Path) -> Path | None:
    """The folder's `views.csv`. The views of a run in format 1 have only the run's record."""
    table = next((path for path in folder.iterdir() if fold(path.name) == TABLE_NAME), None)
    return table or find_run(folder)


def find_run(folder: Path) -> Path | None:
    """The record of the run whose saved views these are."""
    views = folder.resolve()
    record = views.parent / RUN_NAME
    return record if views.name == "views" and record.is_file() else None


def read_run(record: Path) -> tuple[str, list[Row]]:
    """The name of a run's object, and its saved views as the rows of a table."""
    with reading(record, "run"):
        run = json.loads(record.read_bytes())
        return str(run["source"]["name"]), [
            (f"capture {n}", {"file": str(c["image"])} | {key: str(c[key]) for key in Pose._fields})
            for n, c in enumerate(run["captures"])
            if c["image"]
        ]


def read_table(
    table: Path, folder: Path, pictures: list[Path], *, only_these: bool
) -> dict[Path, Pose]:
    """The pose of each picture that the table lists. `only_these` leaves out any others."""
    beside = {fold(path.name): path for path in folder.iterdir()}
    poses: dict[Path, Pose] = {}
    missing = []
    for place, cells in read_run(table)[1] if table.name == RUN_NAME else _rows(table):
        where = f"{table}, {place}"
        if (made_up := read_flag(cells.get("made_up") or "0")) is None:
            raise InputError(f"{where}: made_up is {cells['made_up']!r}; give 1 or 0.")
        if made_up:  # a morphed view must never pass for a capture
            continue
        if not cells["file"]:
            raise InputError(f"{where} names no file. Fill it in or delete the row.")
        elevation = _degrees(cells, "elevation", where)
        pose = Pose(_degrees(cells, "angle", where), elevation)
        if abs(elevation) > 90:
            raise InputError(f"{where}: the elevation is {elevation:g}; give -90 to 90 degrees.")
        if (path := _locate(cells["file"], folder, beside)) is None:
            missing.append(f"{cells['file']} ({place})")
        elif (poses.setdefault(path, pose).angle - pose.angle) % 360:
            raise InputError(f"{where} gives {path.name} a second angle. Delete one of its rows.")
    if missing:
        raise InputError(
            f"{table} lists {some(missing)}, not found beside it. Correct or delete those rows."
        )
    if only_these:
        poses = {path: poses[path] for path in pictures if path in poses}
    if not poses:
        raise InputError(f"{table} lists none of the pictures as captured. Add a row for each.")
    return poses


def _rows(table: Path) -> list[Row]:
    rows = [(f"line {n}", cells) for n, cells in read_csv(table, _HEADINGS, ("file", "angle"))]
    level = not any(cells.get("elevation") for _, cells in rows)
    return [(place, cells | {"elevation": "0"} if level else cells) for place, cells in rows]


def _degrees(cells: dict[str, str], column: str, where: str) -> float:
    if (value := read_number(cells[column])) is None:
        raise InputError(f"{where}: the {column} is {cells[column]!r}; give a number of degrees.")
    return value


def _locate(name: str, folder: Path, beside: dict[str, Path]) -> Path | None:
    """A file in or under `folder`. A path from another machine is known by its last part."""
    written = PureWindowsPath(name)  # takes either kind of slash
    path = folder.joinpath(*written.parts)
    if not written.anchor and ".." not in written.parts and os.path.isfile(path):  # noqa: PTH113
        return path
    # An apostrophe keeps a spreadsheet from taking a name for a formula.
    return beside.get(fold(written.name)) or beside.get(fold(written.name.removeprefix("'")))
