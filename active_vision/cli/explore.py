"""`explore`."""

import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, progress, resumable
from active_vision.errors import InputError

if TYPE_CHECKING:
    from active_vision.exploration import Capture
    from active_vision.turntables import View

app = typer.Typer()


@app.command(context_settings={"allow_extra_args": True})
def explore(
    context: typer.Context,
    source: opt.Source,
    threshold: opt.Threshold = None,
    views: opt.Views = None,
    policy: opt.PolicyName = "refine",
    start: opt.Start = 0.0,
    max_gap: opt.MaxGap = None,
    compact: Annotated[
        bool, typer.Option("--compact", help="Spend extra captures on the smallest basis.")
    ] = False,
    elevations: opt.Elevations = None,
    sphere: opt.Sphere = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Afterwards, measure the residual at every angle.")
    ] = False,
    live: Annotated[
        bool, typer.Option("--live", help="Show the camera, the residual and the steps.")
    ] = False,
    resume: opt.Resume = False,
    out: opt.Out = None,
    as_json: opt.Json = False,
    size: opt.Size = None,
    color: opt.Color = False,
    step: opt.Step = None,
    up: opt.Up = None,
    renderer: opt.Renderer = None,
    gui: opt.Gui = False,
    arc: opt.Arc = None,
    period: opt.Period = None,
    crop: opt.Crop = None,
    featureless: opt.Featureless = False,
) -> None:
    """Explore one object: save its salient views, its eigenspace and a report."""
    if context.args:
        raise InputError(
            f"explore takes one source, but got {source}, {context.args[0]}, ... "
            "Put a glob in quotes, or give the folder. For several objects, use sweep."
        )
    from active_vision import exploration, open_source
    from active_vision.exploration.journal import BEGINNINGS
    from active_vision.exploration.run import read_record
    from active_vision.exploration.threshold import check_threshold
    from active_vision.report.facts import run_facts, run_notes
    from active_vision.storage import prepare_folder

    rings, band = opt.numbers(elevations, "--elevations"), opt.numbers(sphere, "--sphere")
    # Before a video is decoded or a motor is woken.
    if threshold is not None:
        check_threshold(threshold, own_units=False)
    if out is not None and not resume:
        prepare_folder(out, *BEGINNINGS)
    with ExitStack() as stack:
        table = stack.enter_context(open_source(source, **opt.opening(context)))
        folder = output_folder(out, table.name, latest=resume)
        stack.enter_context(resumable(folder))
        show = None
        if live:
            from active_vision.report.live import live_view

            show = stack.enter_context(live_view(table.name, threshold))
        update = stack.enter_context(
            progress(f"Exploring {table.name}", views, bar=not table.by_hand)
        )
        taken = []

        def on_capture(capture: "Capture", view: "View") -> None:
            taken.append(capture.angle)
            update(len(taken), label=f"{capture.angle:5.1f}°  residual {capture.residual:.3f}")
            if show:
                show(capture, view)

        run = exploration.explore(
            table,
            threshold,
            policy,
            start,
            views=views,
            max_gap=max_gap,
            compact=compact,
            elevations=rings,
            sphere=band,
            verify=verify,
            out=folder,
            resume=resume,
            on_capture=on_capture,
            on_verify=lambda done, total: update(done, total, "Verifying"),
        )
    from active_vision.report.run import write_run_report

    report = write_run_report(run, folder)
    if as_json:
        print_json(read_record(folder) | {"out": str(folder)})
    else:
        print_table([table.name, run.policy], list(run_facts(run).items()))
        print(f"\nReport: {report}")
    for note in run_notes(run):
        print(note, file=sys.stderr if as_json else sys.stdout)
