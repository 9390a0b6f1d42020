"""CSV files: written so that a spreadsheet runs nothing, and read as one may have saved them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from active_vision.errors import InputError
from active_vision.storage import PathLike, atomic_write

_NUMBER = re.compile(r"'?([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(?:°|deg|degrees)?")
_FLAGS: dict[Any, bool] = {
    0: False,
    "false": False,
    "no": False,
    1: True,
    "true": True,
    "yes": True,
}


def write_csv(path: PathLike, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write a column for every key. Text that a spreadsheet would run gets an apostrophe."""
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(key for row in rows for key in row))
    writer.writeheader()
    writer.writerows({key: inert(cell) for key, cell in row.items()} for row in rows)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode(errors="replace"))


def inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell) else cell


def read_csv(
    path: Path, headings: Mapping[str, str], needed: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line and cells, from a table that a person or a spreadsheet may have saved.

    `headings` gives a pattern for each known column's heading. Other columns keep theirs.
    """

    def column(cell: str) -> str:
        plain = unicodedata.normalize("NFKC", cell).casefold()
        return next((name for name, form in headings.items() if re.fullmatch(form, plain)), cell)

    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            # The delimiter is the one that yields the header. Anything above that is a title.
            for delimiter in ",;\t|":
                file.seek(0)
                reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
                rows = ([*map(str.strip, row)] for row in reader)
                headers = (row for row in islice(rows, 1000) if {*needed} <= {*map(column, row)})
                if header := next(headers, None):
                    break
            else:
                raise InputError(f"{path} has no header with the columns {', '.join(needed)}.")
            names = [*map(column, header)]
            places = {name: names.index(name) for name in names if name}
            for row in rows:
                if any(row[len(header) :]):
                    raise InputError(
                        f"{path}, line {reader.line_num} has more cells than the header. "
                        "Write decimals with a point, and put a name that has a comma in quotes."
                    )
                if any(row) and row != header and (any(row[1:]) or not row[0].startswith("#")):
                    row += [""] * (len(header) - len(row))
                    yield reader.line_num, {name: row[place] for name, place in places.items()}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table ({error}). Save it again.") from error


def read_number(cell: str) -> float | None:
    """A finite number, which may have a decimal comma or be marked as degrees."""
    match = _NUMBER.fullmatch(cell.lower().replace("\N{MINUS SIGN}", "-"))
    return value if match and math.isfinite(value := float(match[1].replace(",", "."))) else None


def read_flag(cell: str) -> bool | None:
    """None for a cell that says neither yes nor no."""
    return _FLAGS.get(cell.lower(), _FLAGS.get(read_number(cell)))
