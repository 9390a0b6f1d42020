"""`rig init`, `rig check` and `rig simulate`."""

import signal
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from active_vision.cli import options as opt
from active_vision.cli.console import print_json, print_table
from active_vision.errors import RunError

rig = typer.Typer(help="Set up, test or rehearse a real turntable.", no_args_is_help=True)
app = typer.Typer()
app.add_typer(rig, name="rig")

RigFile = Annotated[Path, Argument(metavar="[FILE]", help="The rig file.")]


@rig.command()
def init(
    file: RigFile = Path("rig.toml"),
    driver: Annotated[
        str, Option(metavar="NAME", help="grbl, marlin, horus, manual, or a plug-in.")
    ] = "grbl",
    as_json: opt.Json = False,
) -> None:
    """List the cameras and serial ports, and write a commented rig file."""
    from active_vision.turntables.rig.discovery import (
        list_cameras,
        list_serial_ports,
        write_rig_file,
    )

    found = {"cameras": list_cameras(), "ports": list_serial_ports()}
    write_rig_file(file, driver, found["cameras"], found["ports"])
    if as_json:
        listing = {kind: [d._asdict() for d in devices] for kind, devices in found.items()}
        print_json(listing | {"file": str(file)})
        return
    for title, devices in zip(("Cameras", "Serial ports"), found.values(), strict=True):
        lines = [f"{device.address}: {device.description}" for device in devices]
        print(f"{title}:", *(lines or ["none found"]), sep="\n  ")
    print(f"Wrote {file}. Edit it, then test it with `active-vision rig check`.")


@rig.command()
def check(
    context: typer.Context,
    file: RigFile = Path("rig.toml"),
    as_json: opt.Json = False,
    size: opt.Size = None,
    color: opt.Color = False,
    crop: opt.Crop = None,
) -> None:
    """Measure noise, lag, drift, backlash and gearing. Put a lopsided object on the table."""
    from active_vision.turntables import SourceOptions
    from active_vision.turntables.rig import check_rig, open_rig

    with open_rig(file, SourceOptions(**opt.opening(context))) as table:
        checkup = check_rig(table, lambda stage: print(stage, file=sys.stderr))
    if as_json:
        print_json(asdict(checkup))
    else:
        print_table([file.name, ""], list(checkup.facts().items()))
        print("", *(checkup.problems or ["The rig is ready."]), sep="\n")
    if checkup.problems:
        raise RunError(f"{file} is not ready for a scan.")


@rig.command()
def simulate(
    source: Annotated[
        str | None,
        Argument(metavar="[SOURCE]", help="A scene or a mesh. [default: duck; with --tilt, robot]"),
    ] = None,
    dialect: Annotated[
        str, Option("--driver", "--dialect", metavar="NAME", help="grbl, grblhal, marlin or horus.")
    ] = "grbl",
    out: Annotated[
        Path, Option(metavar="FILE", help="The rig file to write, which is removed at the end.")
    ] = Path("simulated-rig.toml"),
    lag: Annotated[int, Option(metavar="FRAMES", help="How far the camera is behind.")] = 0,
    noise: Annotated[
        float, Option(metavar="RMS", help="Noise in each pixel, as a fraction of full scale.")
    ] = 0.006,
    drift: Annotated[
        float, Option(metavar="FRACTION", help="How far the brightness swings each way.")
    ] = 0.0,
    backlash: Annotated[float, Option(metavar="DEG", help="Slack in the drive.")] = 0.0,
    vibration: Annotated[float, Option(metavar="DEG", help="Ringing after each move.")] = 0.0,
    jam: Annotated[
        float | None, Option(metavar="DEG", help="The angle at which the table sticks.")
    ] = None,
    gear: Annotated[
        float, Option(metavar="RATIO", help="Turns of the motor for one of the table.")
    ] = 1.0,
    tilt: Annotated[
        str | None, Option(metavar="LOW,HIGH", help="Add a tilt axis with these limits.")
    ] = None,
    tilt_jam: Annotated[
        float | None, Option(metavar="DEG", help="The elevation at which it sticks.")
    ] = None,
    tilt_gear: Annotated[float, Option(metavar="RATIO", help="As --gear, for that axis.")] = 1.0,
    size: Annotated[int, Option(metavar="PIXELS", help="Half the picture's side.")] = 128,
) -> None:
    """Rehearse with no hardware: run a simulated controller and camera until Ctrl-C."""
    from active_vision.turntables.rig.rehearsal import Faults, rehearse

    faults = Faults(lag, noise, drift, backlash, vibration, jam, gear, tilt_jam, tilt_gear)
    limits = opt.numbers(tilt, "--tilt")
    source = source or ("robot" if limits else "duck")  # the duck is too plain to measure a tilt by
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with rehearse(source, dialect, faults, size, limits) as rehearsal, suppress(KeyboardInterrupt):
        rehearsal.write_rig_file(out)
        try:
            print(f"Camera: {rehearsal.webcam.url}\nTable: {rehearsal.port} ({dialect})")
            print(f"In another terminal, run `active-vision explore {out}`.", flush=True)
            threading.Event().wait()
        finally:
            for file in (out, out.with_suffix(".checked"), out.with_suffix(".tilted")):
                file.unlink(missing_ok=True)
