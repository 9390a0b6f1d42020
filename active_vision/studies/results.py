"""A finished sweep, and the two tables that hold it."""

import csv
import io
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from active_vision.errors import ActiveVisionError, InputError
from active_vision.storage import PathLike, atomic_write
from active_vision.studies.object_study import ObjectStudy, Row
from active_vision.tables import inert, read_csv, read_flag, read_number

_OF_A_RUN = ("source", "run", "policy", "threshold", "start", "views", "seed")
_OF_A_CAPTURE = ("capture", "angle", "elevation", "residual", "admitted", "salient")
_ADDED = ("travel", "views", "seed", "name", "salient_views", "run")  # since version 0.1.0
_MEASURED = ("threshold", "start", "captures", "dimension", "worst_residual", "mean_residual")
_TEXT = ("source", "name", "policy", "renderer")
_COUNTS = ("captures", "dimension", "views", "seed", "salient_views", "run", "capture")
_FLAGS = ("admitted", "salient")
_HEADINGS = {
    name: name.replace("_", "[ _-]?") for name in (*_OF_A_RUN, *_OF_A_CAPTURE, *_ADDED, *_MEASURED)
} | {"renderer": "renderer", "seconds": "seconds"}


@dataclass(frozen=True, repr=False)
class Sweep:
    """A finished sweep."""

    folder: Path
    rows: list[Row]  # one for each run, as in `sweep.csv`
    failures: dict[str, ActiveVisionError] = field(default_factory=dict)  # by source

    def __post_init__(self) -> None:
        for row in self.rows:
            row |= {name: None for name in _ADDED if name not in row}

    @property
    def names(self) -> dict[str, str]:
        """For each source that worked, a short name that no other has."""
        names = {row["source"]: row["name"] or row["source"] for row in self.rows}
        uses = Counter(names.values())
        return {source: name if uses[name] == 1 else source for source, name in names.items()}

    def records(self, **where: Any) -> list[Row]:
        """The rows of `sweep.csv` that have these values, as `pandas.DataFrame` takes them."""
        rows = self.rows
        for column, wanted in where.items():
            if column not in rows[0]:
                raise InputError(f"A sweep has no {column}. Choose by {', '.join(rows[0])}.")
            found = group(rows, column)
            if not (rows := found.get(str(wanted) if column in _TEXT else wanted, [])):
                known = ", ".join(map(str, list(found)[:20]))
                raise InputError(f"No such run has the {column} {wanted}. They have {known}.")
        return rows

    def captures(self, **where: Any) -> list[Row]:
        """The rows of `captures.csv` for those runs, each with its object's `name`."""
        # Keyed by the sources as they are written there, so that other lines need no converting.
        runs = {
            (inert(row["source"]).encode(errors="replace").decode().strip(), row["run"]): row
            for row in self.records(**where)
        }
        names, path = self.names, self.folder / "captures.csv"
        needed = ("source", "run", "policy", "threshold", *_OF_A_CAPTURE)
        captures = [
            _typed(cells, needed, path, line)
            | {"source": run["source"], "name": names[run["source"]]}
            for line, cells in (read_csv(path, _HEADINGS, needed) if path.exists() else ())
            if (run := runs.get((cells["source"], read_number(cells["run"]))))
        ]
        # A run that version 0.1.0 swept has no number, and no captures.
        if not 0 < len(captures) == sum(row["captures"] for row in runs.values() if row["run"]):
            raise InputError(f"{path} does not hold these runs whole. Sweep again to record them.")
        return captures

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.rows):,} runs on {len(self.names)} sources, in {self.folder}>"


def load_sweep(folder: PathLike) -> Sweep:
    """Open a finished sweep. It needs only its two CSV files."""
    path, needed = Path(folder, "sweep.csv"), ("source", "policy", *_MEASURED)
    rows = [_typed(cells, needed, path, line) for line, cells in read_csv(path, _HEADINGS, needed)]
    if not rows:
        raise InputError(f"{path} lists no runs.")
    return Sweep(Path(folder), rows)


def group(rows: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.get(column)].append(row)
    return dict(groups)


def write_captures(path: Path, parts: Mapping[str, Path]) -> None:
    """There may be millions, so they are read a source at a time, and formatted a run at a time."""
    with atomic_write(path) as file:
        file.write(",".join([*_OF_A_RUN, *_OF_A_CAPTURE]).encode() + b"\r\n")
        for source, part in parts.items():
            if (study := ObjectStudy.load(part)).captures is None:
                message = "%s was swept by version 0.1.0, so captures.csv lacks its runs."
                logging.getLogger(__name__).warning(message, source)
                continue
            captures = iter(study.captures.tolist())
            for row in study.rows:
                cells = (inert(source if name == "source" else row[name]) for name in _OF_A_RUN)
                csv.writer(text := io.StringIO()).writerow(cells)
                run = text.getvalue().removesuffix("\r\n")
                lines = [
                    f"{run},{number},{angle},{elevation},{residual:.7g},{joined > 0},{salient > 0}"
                    for number, (angle, elevation, residual, joined, salient) in zip(
                        range(1, row["captures"] + 1), captures, strict=False
                    )
                ]
                file.write("\r\n".join([*lines, ""]).encode(errors="replace"))


def _typed(cells: Mapping[str, str], needed: Sequence[str], path: Path, line: int) -> Row:
    row = {name: _value(name, cell) for name, cell in cells.items()}
    for name, cell in cells.items():
        if row[name] is None and (cell or name in needed):
            kind = "true or false" if name in _FLAGS else "a name" if name in _TEXT else "a number"
            raise InputError(f"{path}, line {line}: {name} is {cell!r}; give {kind}.")
    return row


def _value(name: str, cell: str) -> Any:
    """None if it is empty or cannot be read. A column of the user's may hold anything."""
    if name in _TEXT:  # without the apostrophe that kept a spreadsheet from running it
        return (cell[1:] if inert(cell[1:]) == cell else cell) or None
    if name in _FLAGS:
        return read_flag(cell)
    number = read_number(cell)
    if name in _COUNTS:  # 1,000 is not taken for 1
        whole = number is not None and number % 1 == 0 and not re.search(r"[.,]000$", cell)
        return int(number or 0) if whole else None
    if name in _HEADINGS:
        return number
    with suppress(ValueError):
        return int(cell) if cell.isdigit() else float(cell)
    return {"": None, "true": True, "false": False}.get(cell.lower(), cell)
