"""`demo` and `sweep`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, progress, resumable
from active_vision.errors import InputError, RunError

if TYPE_CHECKING:
    from active_vision.report.sweep import SweepReport
    from active_vision.studies.object_study import ObjectStudy, Plan

app = typer.Typer()

_MOST_PRINTED = 20


@app.command()
def demo(out: opt.Out = None, jobs: opt.Jobs = None, as_json: opt.Json = False) -> None:
    """Run the 1997 paper's experiments on built-in objects, and write a report."""
    from active_vision.studies.sweep import DEMO_PLAN, DEMO_SCENES

    _run(DEMO_SCENES, DEMO_PLAN, output_folder(out, "demo"), as_json, jobs=jobs)


@app.command()
def sweep(
    context: typer.Context,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="As for explore, but no rigs.")
    ],
    thresholds: Annotated[
        str | None, typer.Option(metavar="T,T,...", help="[default: five round the derived one]")
    ] = None,
    starts: Annotated[str, typer.Option(metavar="DEG,DEG,...")] = "0,90,180,270",
    policies: Annotated[str, typer.Option(metavar="P,P,...")] = "doubling,every,refine,even",
    sphere: opt.Sphere = None,
    details: Annotated[
        int, typer.Option(metavar="N", min=0, help="Report closely on the first N objects.")
    ] = 8,
    jobs: opt.Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
    ] = None,
    resume: opt.Resume = False,
    out: opt.Out = None,
    as_json: opt.Json = False,
    size: opt.Size = None,
    color: opt.Color = False,
    step: opt.Step = None,
    up: opt.Up = None,
    renderer: opt.Renderer = None,
    arc: opt.Arc = None,
    period: opt.Period = None,
    crop: opt.Crop = None,
) -> None:
    """Compare objects and policies over thresholds and start angles."""
    from active_vision.studies.object_study import Plan
    from active_vision.turntables import SourceOptions

    plan = Plan(
        opt.numbers(thresholds, "--thresholds"),
        opt.numbers(starts, "--starts") or (),
        tuple(name.strip() for name in policies.split(",")),
        SourceOptions(**opt.opening(context)),
        opt.numbers(sphere, "--sphere"),
    )
    folder = output_folder(out, "sweep", latest=resume)
    how = {"jobs": jobs, "scheduler": scheduler, "resume": resume, "details": details}
    with resumable(folder):
        _run(sources, plan, folder, as_json, **how)


def _run(sources: Sequence[str], plan: "Plan", folder: Path, as_json: bool, **how: Any) -> None:
    from active_vision.studies.sweep import sweep

    @cache
    def report() -> "SweepReport":
        """Made on first use, so that the workers do not wait for Matplotlib to load."""
        from active_vision.report.sweep import SweepReport

        return SweepReport(folder, sources)

    finished = []
    with progress("Sweeping", len(set(sources))) as update:

        def on_source(source: str, study: "ObjectStudy | None") -> None:
            finished.append(source)
            update(len(finished))
            if study:
                report().add(source, study)

        result = sweep(sources, plan, folder, on_source=on_source, **how)
    if not result.rows:
        bad_input = all(isinstance(error, InputError) for error in result.failures.values())
        raise (InputError if bad_input else RunError)("No source could be swept.")
    page = report().write(result)
    if as_json:
        failures = {source: str(error) for source, error in result.failures.items()}
        print_json({"runs": result.rows, "failures": failures, "out": str(folder)})
    else:
        from active_vision.report.sweep import object_table, policy_table

        for table in (object_table(result), policy_table(result)):
            if len(table.rows) <= _MOST_PRINTED:
                print_table(table.headers, table.rows)
                print()
        print(f"Report: {page}")
    if result.failures:
        raise RunError(
            f"These sources failed, and the rest are saved: {', '.join(result.failures)}"
        )
