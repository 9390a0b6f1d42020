"""Our own work in a scan, against the time spent moving and settling, on the simulated rig.

The rig runs in a process of its own, at default settings. "Moving and settling" is the time inside
the driver's moves or blocked on the camera's next frame. All the rest of `explore` counts as ours,
comparing frames and writing the journal included. The last column is the time of the extra looks
that test the rig before, during and after the scan.

Given meshes or scenes, it reports instead how well their pictures measure a tilt axis's elevation.
"""

import json
import logging
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import numpy as np

from active_vision import explore, open_source
from active_vision.report.live import live_view
from active_vision.turntables import SourceOptions
from active_vision.turntables.rig import open_rig
from active_vision.turntables.rig.elevation import elevation_seen

FAULTS = ["--lag", "4", "--noise", "0.01", "--drift", "0.05", "--backlash", "1", "--vibration", "1"]
CASES = [
    ("grbl", {"policy": "even", "views": 36}, False),
    ("marlin", {"policy": "doubling"}, False),
    ("horus", {"policy": "refine"}, True),
]


@contextmanager
def simulated_rig(file: Path, dialect: str) -> Iterator[None]:
    program = [sys.executable, "-c", "from active_vision.cli import main; main()"]
    words = ["rig", "simulate", "--driver", dialect, "--out", str(file), *FAULTS]
    with subprocess.Popen([*program, *words], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        next(line for line in process.stdout if "another terminal" in line)
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def watched() -> Iterator[Callable[..., None]]:
    """The live page, asked for as often as a browser asks."""
    urls: list[str] = []
    logging.getLogger("active_vision.report.live").addFilter(lambda r: urls.append(r.args[0]))

    def watch() -> None:
        while not json.load(build_opener(ProxyHandler({})).open(urls[0] + "state"))["finished"]:
            time.sleep(0.3)

    with live_view(browser=False) as show:
        threading.Thread(target=watch, daemon=True).start()
        yield show


def time_calls(owner: Any, name: str) -> list[float]:
    """Wrap a method, so that the list returned gets the seconds of each call."""
    method, seconds = getattr(owner, name), []

    def timed(*arguments: Any) -> Any:
        began = time.perf_counter()
        result = method(*arguments)
        seconds.append(time.perf_counter() - began)
        return result

    setattr(owner, name, timed)
    return seconds


def measure(dialect: str, plan: dict[str, Any], live: bool) -> str:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(simulated_rig(folder / "rig.toml", dialect))
        rig = stack.enter_context(open_rig(folder / "rig.toml", SourceOptions()))
        show = stack.enter_context(watched()) if live else None
        moves, frames = (
            time_calls(rig.table.driver, "move"),
            time_calls(rig.scanner.camera, "read"),
        )
        looks, own, capture = time_calls(rig.scanner, "look"), [], rig.watchdog.capture
        # The first look of a capture is its own. Every other look tests the rig.
        rig.watchdog.capture = lambda *pose: own.append(len(looks)) or capture(*pose)
        began = time.perf_counter()
        run = explore(
            rig, out=folder / "run", on_start=show and show.watch, on_capture=show, **plan
        )
        total = time.perf_counter() - began
    waiting, testing = sum(moves + frames), sum(looks) - sum(looks[index] for index in own)
    return (
        f"| {dialect} | {run.policy}{', `--live`' * live} | {len(run.captures)} | {waiting:.1f} "
        f"| {total - waiting:.2f} | {total / waiting - 1:.1%} | {testing:.1f} |"
    )


def elevation_errors(source: str) -> Iterator[float]:
    """NaN where the object has too few corners."""
    with open_source(source) as scene:
        for true in range(0, 61, 10):
            seen = elevation_seen(lambda angle, true=true: scene.capture(angle, true).picture)
            yield np.nan if seen is None else abs(seen - true)


if __name__ == "__main__" and sys.argv[1:]:
    errors = np.array([error for source in sys.argv[1:] for error in elevation_errors(source)])
    print(f"Measured {np.isfinite(errors).sum()} of {len(errors)} elevations. Errors in degrees:")
    print("median {:.1f}, largest {:.1f}".format(*np.nanquantile(errors, [0.5, 1])))
elif __name__ == "__main__":
    print(
        "| Driver | Policy | Captures | Moving and settling (s) | Our work (s) | Share "
        "| Of the moving and settling, testing the rig (s) |"
    )
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for case in CASES:
        print(measure(*case), flush=True)
