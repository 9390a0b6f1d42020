"""Results go to standard output; progress and notices go to standard error."""

import atexit
import json
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from active_vision.errors import RunError

if TYPE_CHECKING:
    from active_vision.turntables import Turntable


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=1, allow_nan=False))


def print_table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is set to the left, the others to the right. No cell is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, header in enumerate(headers):
        table.add_column(header, justify="right" if column else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    width = None if sys.stdout.isatty() else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress(
    label: str, total: float | None = None, *, bar: bool = True
) -> Iterator[Callable[..., None]]:
    """Show a bar on a terminal. Yields `update(done, total=None, label=None)`."""
    if not (bar and sys.stderr.isatty()):
        print(f"{label}...", file=sys.stderr)
        yield lambda done, total=None, label=None: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as display:
        task = display.add_task(label, total=total)
        yield lambda done, total=None, label=None: display.update(
            task, completed=done, total=total, description=label
        )


@contextmanager
def working_on(
    source: str, opening: dict[str, Any], verb: str, total: float | None = None
) -> Iterator[tuple[Turntable, Callable[..., None]]]:
    """Open a source and show progress. Yields the table, and the `update` of `progress`."""
    from active_vision import open_source

    with (
        open_source(source, **opening) as table,
        progress(f"{verb} {table.name}", total, bar=not table.by_hand) as update,
    ):
        yield table, update


def output_folder(out: Path | None, name: str, *, latest: bool = False) -> Path:
    """`out`, or else the first free `runs/name`, `runs/name-2`, ... (or the last one used)."""
    from active_vision.storage import file_stem, prepare_folder

    if out is not None:
        return out
    stem = file_stem(name)
    folder = Path("runs", stem)
    if latest:
        used = [p for p in folder.parent.glob("*") if re.fullmatch(rf"{stem}(-\d+)?", p.name)]
        return max(used, key=lambda path: path.stat().st_mtime_ns, default=folder)
    runs = prepare_folder(folder.parent, reuse=True)
    for number in count(2):
        with suppress(FileExistsError):
            folder.mkdir()  # claims it, so that commands run side by side never share one
            break
        folder = runs / f"{stem}-{number}"
    atexit.register(_remove_if_empty, folder.absolute())
    return folder


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def resumable(folder: Path) -> Iterator[str]:
    """Say how to go on, if the work is cut short. Yields that advice."""
    advice = (
        f"The work so far is in {folder}. "
        f"To go on, repeat the command with --resume --out {shlex.quote(str(folder))}"
    )
    try:
        yield advice
    except (RunError, OSError, MemoryError) as error:
        error.add_note(advice)
        raise
    except KeyboardInterrupt:
        print(f"Stopped. {advice}", file=sys.stderr)
        raise
