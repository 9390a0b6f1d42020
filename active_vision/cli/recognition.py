"""`enroll`, `forget`, `gallery`, `recognize` and `identify`."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, working_on

if TYPE_CHECKING:
    from active_vision.recognition import Match

_gallery = click.argument("file", metavar="GALLERY", type=Path)
_MATCH_HEADERS = "Name", "Confidence", "Angle"


@opt.source_command()
@_gallery
@click.argument("name")
@opt.source
@opt.threshold
@opt.views
@opt.value("--policy", metavar="NAME", help="As for explore. [default: refine; even with --views]")
@opt.start
@opt.max_gap
@opt.as_json
@opt.opening(but=("size", "color"))
def enroll(
    file: Path, name: str, source: str, opening: dict[str, Any], as_json: bool, **how: Any
) -> None:
    """Explore an object and add it to a gallery, which is made if need be.

    Without --views or --max-gap, captures are at most 10 degrees apart, as pose needs.
    """
    from active_vision.recognition import enroll_source

    done = count(1)
    with working_on(source, opening, "Exploring", how["views"]) as (table, update):
        gallery = enroll_source(file, name, table, on_capture=lambda *_: update(next(done)), **how)
    added, total = next(done) - 1, len(gallery.angles(name))
    if as_json:
        print_json({"name": name, "added": added, "views": total, "objects": len(gallery)})
    else:
        print(f"Enrolled {name}. Views added: {added}, making {total}. Objects: {len(gallery)}.")


@click.command()
@_gallery
@click.argument("name")
@opt.as_json
def forget(file: Path, name: str, as_json: bool) -> None:
    """Remove an object from a gallery."""
    from active_vision import Gallery

    with Gallery.editing(file, create=False) as gallery:
        gallery.forget(name)
    if as_json:
        print_json({"name": name, "objects": len(gallery)})
    else:
        print(f"Forgot {name}. Objects: {len(gallery)}.")


@click.command("gallery")
@_gallery
@opt.as_json
def list_objects(file: Path, as_json: bool) -> None:
    """List the objects in a gallery."""
    from active_vision import Gallery

    gallery = Gallery.load(file)
    counts = {name: len(gallery.angles(name)) for name in gallery}
    if as_json:
        print_json([{"name": name, "views": views} for name, views in counts.items()])
    else:
        print_table(["Name", "Views"], [[name, str(views)] for name, views in counts.items()])


@click.command(epilog="Each PICTURE is a picture's file, or a folder of them.")
@_gallery
@click.argument("pictures", metavar="PICTURE...", type=Path, nargs=-1, required=True)
@opt.as_json
def recognize(file: Path, pictures: list[Path], as_json: bool) -> None:
    """Name the object in each picture, and give its angle."""
    from active_vision.recognition import Gallery, recognize_files

    results = list(recognize_files(Gallery.load(file), pictures))
    if as_json:
        print_json([{"picture": str(path)} | match.to_json() for path, match in results])
    else:
        rows = [[str(path), *_cells(match)] for path, match in results]
        print_table(["Picture", *_MATCH_HEADERS], rows)


@opt.source_command()
@_gallery
@opt.source
@opt.start
@opt.value("--confidence", metavar="P", default=0.99, help="Stop when this sure.")
@opt.count("--max-views", default=12, help="Stop after N looks.")
@opt.value(
    "--random",
    "random_seed",
    type=click.IntRange(0),
    metavar="SEED",
    help="Turn at random, for comparison.",
)
@opt.out
@opt.as_json
@opt.opening(but=("size", "color", "crop"))
def identify(
    file: Path, source: str, opening: dict[str, Any], out: Path | None, as_json: bool, **how: Any
) -> None:
    """Name the object on a table, turning it to the most telling side until sure."""
    from active_vision import recognition
    from active_vision.report.identification import write_identification_report
    from active_vision.storage import prepare_folder

    gallery, done = recognition.Gallery.load(file), count(1)
    with working_on(source, opening, "Identifying") as (table, update):
        folder = prepare_folder(output_folder(out, f"{table.name}-identified"))
        result = recognition.identify(gallery, table, on_step=lambda _: update(next(done)), **how)
    report = write_identification_report(result, folder)
    if as_json:
        print_json(result.to_json() | {"out": str(folder)})
    else:
        rows = [[f"{step.angle:.1f}°", *_cells(step.match)] for step in result.steps]
        print_table(["Table at", *_MATCH_HEADERS], rows)
        print(f"\n{result}\nReport: {report}")


def _cells(match: Match) -> list[str]:
    return [match.name_text, match.confidence_text, match.angle_text]


COMMANDS = enroll, forget, list_objects, recognize, identify
