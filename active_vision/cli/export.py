"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, progress

app = typer.Typer()


@app.command()
def export(
    context: typer.Context,
    source: opt.Source,
    views: opt.Views = None,
    threshold: opt.Threshold = None,
    max_gap: Annotated[
        float | None,
        typer.Option(metavar="DEG", help="The widest spacing between views. [default: 10]"),
    ] = None,
    empty: Annotated[
        Path | None,
        typer.Option(metavar="PICTURE", help="The table without the object, for better masks."),
    ] = None,
    camera: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Intrinsics from COLMAP, OpenCV or nerfstudio."),
    ] = None,
    elevations: opt.Elevations = None,
    sphere: opt.Sphere = None,
    out: opt.Out = None,
    as_json: opt.Json = False,
    size: opt.Size = None,
    step: opt.Step = None,
    up: opt.Up = None,
    renderer: opt.Renderer = None,
    arc: opt.Arc = None,
    period: opt.Period = None,
    crop: opt.Crop = None,
    featureless: opt.Featureless = False,
) -> None:
    """Write posed, masked views that COLMAP, nerfstudio and splat trainers open."""
    from active_vision import export_views, open_source
    from active_vision.storage import prepare_folder

    rings, band = opt.numbers(elevations, "--elevations"), opt.numbers(sphere, "--sphere")
    if out is not None:
        prepare_folder(out)  # before a video is decoded or a motor is woken
    with (
        open_source(source, **opt.opening(context)) as table,
        progress(f"Exporting {table.name}", bar=not table.by_hand) as update,
    ):
        result = export_views(
            table,
            output_folder(out, f"{table.name}-export"),
            views=views,
            threshold=threshold,
            max_gap=max_gap,
            elevations=rings,
            sphere=band,
            empty=empty,
            camera=camera,
            on_progress=update,
        )
    if as_json:
        print_json(
            {
                "files": result.names,
                "points": len(result.model.points),
                "median_error": result.model.error,
                "notes": result.notes,
                "out": str(result.folder),
            }
        )
    else:
        print_table([table.name, ""], list(result.facts.items()))
        print(f"\nReport: {result.folder / 'report.html'}", *result.notes, sep="\n")
