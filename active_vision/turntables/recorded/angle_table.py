"""Reading `views.csv`, or a saved run, for the angle and elevation of each picture."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from active_vision.errors import InputError
from active_vision.geometry import Pose
from active_vision.storage import reading
from active_vision.turntables.recorded.pictures import fold, some

Row = tuple[str, dict[str, str]]  # its place, such as "line 3", and its cells by column

TABLE_NAME = "views.csv"
RUN_NAME = "run.json"

_HEADINGS = {
    "file": re.compile(r"file([ _-]?name)?"),
    "angle": re.compile(r"angle[\W_]*(deg(rees)?)?\W*"),
    "elevation": re.compile(r"elevation[\W_]*(deg(rees)?)?\W*"),
    "made_up": re.compile(r"made[ _-]?up"),
}
_NUMBER = re.compile(r"'?([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(?:°|deg|degrees)?")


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
        if cells.get("made_up") == "1":  # a morphed view must never pass for a capture
            continue
        where = f"{table}, {place}"
        if not cells["file"]:
            raise InputError(f"{where} names no file. Fill it in or delete the row.")
        elevation = _degrees(cells, "elevation", where) if "elevation" in cells else 0.0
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
        raise InputError(f"{table} lists none of the pictures. Add a row for each.")
    return poses


def _rows(table: Path) -> Iterator[Row]:
    """Each row under the header."""
    try:
        text = table.read_text(encoding="utf-8-sig")
        # The delimiter is the one that yields the header. Anything above that is a title.
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = ([cell.strip() for cell in row] for row in reader)
            if header := next((row for row in rows if {"file", "angle"} <= {*_columns(row)}), None):
                break
        else:
            raise InputError(
                f"{table} has no header with the columns file and angle (in degrees). "
                "Make its first line: file,angle,elevation"
            )
        body = [
            (reader.line_num, row)
            for row in rows
            if any(row) and row != header and not (row[0].startswith("#") and not any(row[1:]))
        ]
    except OSError as error:
        raise InputError(f"{table}: {error.strerror}. Check the file.") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{table} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise InputError(f"{table} is not a CSV table ({error}). Save it again.") from error
    columns = _columns(header)
    if not any(any(row[columns.get("elevation", 0) :][:1]) for _, row in body):
        columns.pop("elevation", None)
    for line, row in body:
        if any(row[len(header) :]):
            raise InputError(
                f"{table}, line {line} has more cells than the header. "
                "Write decimals with a point, and put a name that has a comma in quotes."
            )
        yield f"line {line}", {name: "".join(row[at : at + 1]) for name, at in columns.items()}


def _columns(row: list[str]) -> dict[str, int]:
    return {
        name: place
        for place, cell in reversed(list(enumerate(row)))
        for name, heading in _HEADINGS.items()
        if heading.fullmatch(fold(cell))
    }


def _degrees(cells: dict[str, str], column: str, where: str) -> float:
    match = _NUMBER.fullmatch(cells[column].lower().replace("\N{MINUS SIGN}", "-"))
    if not match or not math.isfinite(value := float(match[1].replace(",", "."))):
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
