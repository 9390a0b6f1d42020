"""`render`."""

from typing import Annotated

import typer

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, progress

app = typer.Typer()


@app.command()
def render(
    context: typer.Context,
    source: opt.Source,
    spacing: Annotated[
        float | None, typer.Option("--step", metavar="DEG", help="Degrees between views.")
    ] = None,
    elevations: opt.Elevations = None,
    masks: Annotated[bool, typer.Option("--masks", help="Simulator: the object's masks.")] = False,
    depth: Annotated[bool, typer.Option("--depth", help="Simulator: depth maps.")] = False,
    poses: Annotated[
        bool, typer.Option("--poses", help="Simulator: the camera's intrinsics and poses.")
    ] = False,
    out: opt.Out = None,
    as_json: opt.Json = False,
    size: opt.Size = None,
    up: opt.Up = None,
    renderer: opt.Renderer = None,
    gui: opt.Gui = False,
    arc: opt.Arc = None,
    period: opt.Period = None,
    featureless: opt.Featureless = False,
) -> None:
    """Save a turn of views as PNG files, with their angles in views.csv."""
    from active_vision import open_source
    from active_vision.studies.render import render_views

    rings = opt.numbers(elevations, "--elevations")
    with (
        open_source(source, **opt.opening(context)) as table,
        progress(f"Rendering {table.name}", bar=not table.by_hand) as update,
    ):
        folder = output_folder(out, f"{table.name}-views")
        paths = render_views(
            table,
            folder,
            step=spacing,
            masks=masks,
            depth=depth,
            poses=poses,
            elevations=rings,
            on_view=update,
        )
    if as_json:
        print_json({"files": [path.name for path in paths], "out": str(folder)})
    else:
        print(f"{len(paths)} views: {folder}")
