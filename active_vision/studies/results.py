"""A finished sweep, and the two tables that hold it."""

import csv
import io
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from active_vision.errors import ActiveVisionError, InputError
from active_vision.storage import PathLike, atomic_write, inert, reading
from active_vision.studies.object_study import ObjectStudy, Row

_OF_A_RUN = ("source", "run", "policy", "threshold", "start", "views", "seed")
_OF_A_CAPTURE = ("capture", "angle", "elevation", "residual", "admitted", "salient")
_ADDED = ("travel", "views", "seed", "name", "salient_views", "run")  # since version 0.1.0
_NUMBERS = ("threshold", "start", "captures", "dimension", "worst_residual", "mean_residual")
_TEXT = ("source", "name", "policy", "renderer")
_WORDS = {"": None, "true": True, "false": False}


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
            (inert(row["source"]).encode(errors="replace").decode(), row["run"]): row
            for row in self.records(**where)
        }
        names, path = self.names, self.folder / "captures.csv"
        captures = [
            _typed(line) | {"source": run["source"], "name": names[run["source"]]}
            for line in (_read(path) if path.exists() else ())
            if (run := runs.get((line["source"], _value(line["run"]))))
        ]
        if not captures:
            raise InputError(f"{path} does not hold these runs. Sweep again to record them.")
        return captures

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.rows):,} runs on {len(self.names)} sources, in {self.folder}>"


def load_sweep(folder: PathLike) -> Sweep:
    """Open a finished sweep. It needs only its two CSV files."""
    path = Path(folder, "sweep.csv")
    rows = [_typed(line) for line in _read(path)]
    for number, row in enumerate(rows or [{}], 2):
        for name in _NUMBERS:
            if not (isinstance(row.get(name), int | float) and row.get("source")):
                raise InputError(
                    f"Line {number} of {path} lacks its source, or a number as {name}."
                )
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


def _read(path: Path) -> Iterator[dict[str, str]]:
    with reading(path, "sweep"), path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file, restval="")


def _typed(line: Mapping[str, str]) -> Row:
    return {
        name: _text(cell) if name in _TEXT else _value(cell) for name, cell in line.items() if name
    }


def _text(cell: str) -> str | None:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return (cell[1:] if inert(cell[1:]) == cell else cell) or None


def _value(cell: str) -> Any:
    with suppress(ValueError):
        return int(cell) if cell.isdigit() else float(cell)
    return _WORDS.get(cell.lower(), cell)
