"""The command line. It parses, calls the library and prints.

Each command imports the library when it runs, so that `--help` answers at once.
"""

import atexit
import gc
import logging
import os
import sys
from pathlib import Path
from typing import NoReturn

import click

from active_vision.cli import explore, export, recognition, render, reproduce, rig, sweep
from active_vision.errors import InputError, RunError

app = click.Group(
    help="Explore an object on a turntable, and keep only the views that show something new.",
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=[
        *(sweep.demo, sweep.sweep, explore.explore, export.export, render.render),
        *(reproduce.reproduce, *recognition.COMMANDS, rig.rig),
    ],
)


def main() -> None:
    """Exit 2 on bad input and 1 on a failure in mid-run, with a message and no traceback."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115 (None if closed)
        stream.reconfigure(errors="backslashreplace")  # a name may lie outside its encoding
        setattr(sys, name, stream)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our products are small: others only spin
    atexit.register(gc.freeze)  # sweeping up every module at the end takes a tenth of a second
    notices = logging.getLogger("active_vision")
    notices.addHandler(logging.StreamHandler())
    logging.getLogger().addHandler(logging.NullHandler())
    try:
        app(prog_name="active-vision", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except InputError as error:
        _fail(error, str(error), 2)
    except RunError as error:
        _fail(error, str(error), 1)
    except MemoryError as error:
        _fail(error, "The memory ran out. Give a smaller --size, or a coarser --step.", 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(error, f"{place}{error.strerror or error}.", 1)


def _fail(error: Exception, message: str, status: int) -> NoReturn:
    print(f"Error: {message}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
    sys.exit(status)
