"""`rig init`, `rig check` and `rig simulate`."""

import signal
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from active_vision.cli import options as opt
from active_vision.cli.console import print_json, print_table
from active_vision.errors import RunError

rig = click.Group("rig", help="Set up, test or rehearse a real turntable.")

_rig_file = click.argument("file", type=Path, default="rig.toml")
_ABOUT_FILE = "FILE is the rig file, by default rig.toml."


@rig.command(epilog=_ABOUT_FILE)
@_rig_file
@opt.value(
    "--driver", metavar="NAME", default="grbl", help="grbl, marlin, horus, manual, or a plug-in."
)
@opt.as_json
def init(file: Path, driver: str, as_json: bool) -> None:
    """List the cameras and serial ports, and write a commented rig file."""
    from active_vision.turntables.rig import discovery

    found = {"cameras": discovery.list_cameras(), "ports": discovery.list_serial_ports()}
    discovery.write_rig_file(file, driver, found["cameras"], found["ports"])
    if as_json:
        listing = {kind: [d._asdict() for d in devices] for kind, devices in found.items()}
        print_json(listing | {"file": str(file)})
        return
    for title, devices in zip(("Cameras", "Serial ports"), found.values(), strict=True):
        lines = [f"{device.address}: {device.description}" for device in devices]
        print(f"{title}:", *(lines or ["none found"]), sep="\n  ")
    print(f"Wrote {file}. Edit it, then test it with `active-vision rig check`.")


@rig.command(epilog=_ABOUT_FILE)
@_rig_file
@opt.as_json
@opt.opening(only=("size", "color", "crop"))
def check(file: Path, opening: dict[str, Any], as_json: bool) -> None:
    """Measure noise, lag, drift, backlash and gearing. Put a lopsided object on the table."""
    from active_vision.turntables import SourceOptions
    from active_vision.turntables.rig import check_rig, open_rig

    with open_rig(file, SourceOptions(**opening)) as table:
        checkup = check_rig(table, lambda stage: print(stage, file=sys.stderr))
    if as_json:
        print_json(asdict(checkup))
    else:
        print_table([file.name, ""], list(checkup.facts().items()))
        print("", *(checkup.problems or ["The rig is ready."]), sep="\n")
    if checkup.problems:
        raise RunError(f"{file} is not ready for a scan.")


@rig.command(epilog="SOURCE is a scene or a mesh. By default it is duck, and with --tilt, robot.")
@click.argument("source", required=False)
@opt.value(
    "--driver", "--dialect", metavar="NAME", default="grbl", help="grbl, grblhal, marlin or horus."
)
@opt.path(
    "--out", metavar="FILE", default="simulated-rig.toml", help="The rig file, removed at the end."
)
@opt.value("--lag", metavar="FRAMES", default=0, help="How far the camera is behind.")
@opt.value("--noise", metavar="RMS", default=0.006, help="Noise in each pixel, of full scale.")
@opt.value("--drift", metavar="FRACTION", default=0.0, help="The brightness's swing each way.")
@opt.degrees("--backlash", default=0.0, help="Slack in the drive.")
@opt.degrees("--vibration", default=0.0, help="Ringing after each move.")
@opt.degrees("--jam", help="The angle at which the table sticks.")
@opt.value("--gear", metavar="RATIO", default=1.0, help="Turns of the motor for one of the table.")
@opt.numbers("--tilt", metavar="LOW,HIGH", help="Add a tilt axis with these limits.")
@opt.degrees("--tilt-jam", help="The elevation at which it sticks.")
@opt.value("--tilt-gear", metavar="RATIO", default=1.0, help="As --gear, for that axis.")
@opt.value("--size", metavar="PIXELS", default=128, help="Half the picture's side.")
def simulate(
    source: str | None, driver: str, out: Path, size: int, tilt: list[float] | None, **faults: Any
) -> None:
    """Rehearse with no hardware: run a simulated controller and camera until Ctrl-C."""
    from active_vision.turntables.rig.rehearsal import Faults, rehearse

    source = source or ("robot" if tilt else "duck")  # the duck is too plain to measure a tilt by
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        rehearse(source, driver, Faults(**faults), size, tilt) as rehearsal,
        suppress(KeyboardInterrupt),
    ):
        rehearsal.write_rig_file(out)
        try:
            print(f"Camera: {rehearsal.webcam.url}\nTable: {rehearsal.port} ({driver})")
            print(f"In another terminal, run `active-vision explore {out}`.", flush=True)
            threading.Event().wait()
        finally:
            for file in (out, out.with_suffix(".checked"), out.with_suffix(".tilted")):
                file.unlink(missing_ok=True)
