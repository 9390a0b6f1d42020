"""`enroll`, `forget`, `gallery`, `recognize` and `identify`."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, progress

if TYPE_CHECKING:
    from active_vision.recognition import Match

app = typer.Typer()

GalleryFile = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The object's name.")]

_MATCH_HEADERS = "Name", "Confidence", "Angle"


@app.command()
def enroll(
    context: typer.Context,
    file: GalleryFile,
    name: Name,
    source: opt.Source,
    threshold: opt.Threshold = None,
    views: opt.Views = None,
    policy: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="As for explore. [default: refine; even with --views]"),
    ] = None,
    start: opt.Start = 0.0,
    max_gap: opt.MaxGap = None,
    as_json: opt.Json = False,
    step: opt.Step = None,
    up: opt.Up = None,
    renderer: opt.Renderer = None,
    gui: opt.Gui = False,
    arc: opt.Arc = None,
    period: opt.Period = None,
    crop: opt.Crop = None,
    featureless: opt.Featureless = False,
) -> None:
    """Explore an object and add it to a gallery, which is made if need be.

    Without --views or --max-gap, captures are at most 10 degrees apart, as pose needs.
    """
    from active_vision import open_source
    from active_vision.recognition import enroll_source

    done = count(1)
    with (
        open_source(source, **opt.opening(context)) as table,
        progress(f"Exploring {table.name}", views, bar=not table.by_hand) as update,
    ):
        gallery = enroll_source(
            file,
            name,
            table,
            threshold,
            policy,
            start,
            views=views,
            max_gap=max_gap,
            on_capture=lambda capture, view: update(next(done)),
        )
    added, total = next(done) - 1, len(gallery.angles(name))
    if as_json:
        print_json({"name": name, "added": added, "views": total, "objects": len(gallery)})
    else:
        print(f"Enrolled {name}. Views added: {added}, making {total}. Objects: {len(gallery)}.")


@app.command()
def forget(file: GalleryFile, name: Name, as_json: opt.Json = False) -> None:
    """Remove an object from a gallery."""
    from active_vision import Gallery

    with Gallery.editing(file, create=False) as gallery:
        gallery.forget(name)
    if as_json:
        print_json({"name": name, "objects": len(gallery)})
    else:
        print(f"Forgot {name}. Objects: {len(gallery)}.")


@app.command("gallery")
def list_objects(file: GalleryFile, as_json: opt.Json = False) -> None:
    """List the objects in a gallery."""
    from active_vision import Gallery

    gallery = Gallery.load(file)
    counts = {name: len(gallery.angles(name)) for name in gallery}
    if as_json:
        print_json([{"name": name, "views": views} for name, views in counts.items()])
    else:
        print_table(["Name", "Views"], [[name, str(views)] for name, views in counts.items()])


@app.command()
def recognize(
    file: GalleryFile,
    pictures: Annotated[
        list[Path], typer.Argument(metavar="PICTURE...", help="Picture files, or folders of them.")
    ],
    as_json: opt.Json = False,
) -> None:
    """Name the object in each picture, and give its angle."""
    from active_vision.recognition import Gallery, recognize_files

    results = list(recognize_files(Gallery.load(file), pictures))
    if as_json:
        print_json([{"picture": str(path)} | match.to_json() for path, match in results])
    else:
        rows = [[str(path), *_cells(match)] for path, match in results]
        print_table(["Picture", *_MATCH_HEADERS], rows)


@app.command()
def identify(
    context: typer.Context,
    file: GalleryFile,
    source: opt.Source,
    start: opt.Start = 0.0,
    confidence: Annotated[float, typer.Option(metavar="P", help="Stop when this sure.")] = 0.99,
    max_views: Annotated[int, typer.Option(metavar="N", help="Stop after N looks.")] = 12,
    random_seed: Annotated[
        int | None,
        typer.Option("--random", metavar="SEED", min=0, help="Turn at random, for comparison."),
    ] = None,
    out: opt.Out = None,
    as_json: opt.Json = False,
    step: opt.Step = None,
    up: opt.Up = None,
    renderer: opt.Renderer = None,
    gui: opt.Gui = False,
    arc: opt.Arc = None,
    period: opt.Period = None,
    featureless: opt.Featureless = False,
) -> None:
    """Name the object on a table, turning it to the most telling side until sure."""
    from active_vision import open_source, recognition
    from active_vision.report.identification import write_identification_report
    from active_vision.storage import prepare_folder

    gallery, done = recognition.Gallery.load(file), count(1)
    with (
        open_source(source, **opt.opening(context)) as table,
        progress(f"Identifying {table.name}", bar=not table.by_hand) as update,
    ):
        folder = prepare_folder(output_folder(out, f"{table.name}-identified"))
        result = recognition.identify(
            gallery,
            table,
            start,
            confidence=confidence,
            max_views=max_views,
            random_seed=random_seed,
            on_step=lambda step: update(next(done)),
        )
    report = write_identification_report(result, folder)
    if as_json:
        print_json(result.to_json() | {"out": str(folder)})
    else:
        rows = [[f"{step.angle:.1f}°", *_cells(step.match)] for step in result.steps]
        print_table(["Table at", *_MATCH_HEADERS], rows)
        print(f"\n{result}\nReport: {report}")


def _cells(match: "Match") -> list[str]:
    return [match.name_text, match.confidence_text, match.angle_text]
