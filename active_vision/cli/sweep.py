"""`demo` and `sweep`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, progress, resumable
from active_vision.errors import InputError, RunError

if TYPE_CHECKING:
    from active_vision.report.sweep import SweepReport
    from active_vision.studies.object_study import ObjectStudy
    from active_vision.studies.plan import Plan

_MOST_PRINTED = 20
_jobs = opt.count(
    "--jobs", type=click.IntRange(1), help="Worker processes. [default: one for each core]"
)


@click.command()
@opt.out
@_jobs
@opt.as_json
def demo(out: Path | None, jobs: int | None, as_json: bool) -> None:
    """Run the 1997 paper's experiments on built-in objects, and write a report."""
    from active_vision.studies.sweep import DEMO_PLAN, DEMO_SCENES
    from active_vision.turntables.simulated.bullet import import_pybullet

    import_pybullet()  # so that its absence is explained once, and not for each scene
    _run(DEMO_SCENES, DEMO_PLAN, output_folder(out, "demo"), as_json, jobs=jobs)


@click.command(epilog="Each SOURCE is as for explore, but a rig cannot be swept.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@opt.numbers("--thresholds", metavar="T,T,...", help="[default: five round the derived one]")
@opt.numbers("--starts", metavar="DEG,DEG,...", default="0,90,180,270")
@opt.value(
    "--policies",
    metavar="P,P,...",
    default="doubling,every,refine,even",
    help="Also morph, random, or your own as FILE.py:Class or module:Class.",
)
@opt.numbers("--views", metavar="N,N,...", help="Spend each of these numbers of captures.")
@opt.count("--seeds", default=1, help="Repeat each run of a policy that has a seed, as random has.")
@opt.sphere
@opt.count(
    "--details", type=click.IntRange(0), default=8, help="Report closely on the first N objects."
)
@_jobs
@opt.value("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
@opt.resume
@opt.out
@opt.as_json
@opt.opening(but=("gui", "featureless"))
def sweep(
    sources: Sequence[str], opening: dict[str, Any], out: Path | None, as_json: bool, **how: Any
) -> None:
    """Compare objects and policies over thresholds, numbers of views and start angles."""
    from active_vision.studies.plan import Plan
    from active_vision.turntables import SourceOptions

    policies = tuple(name.strip() for name in how.pop("policies").split(","))
    settings = {
        name: how.pop(name) for name in ("thresholds", "starts", "sphere", "views", "seeds")
    }
    plan = Plan(policies=policies, options=SourceOptions(**opening), **settings)
    folder = output_folder(out, "sweep", latest=how["resume"])
    with resumable(folder):
        _run(sources, plan, folder, as_json, **how)


def _run(sources: Sequence[str], plan: Plan, folder: Path, as_json: bool, **how: Any) -> None:
    from active_vision.studies.sweep import sweep

    @cache
    def report() -> SweepReport:
        """Made on first use, so that the workers do not wait for Matplotlib to load."""
        from active_vision.report.sweep import SweepReport

        return SweepReport(folder, sources)

    finished = []
    with progress("Sweeping", len(set(sources))) as update:

        def on_source(source: str, study: ObjectStudy | None) -> None:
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
            if 0 < len(table.rows) <= _MOST_PRINTED:
                print_table(table.headers, table.rows)
                print()
        print(f"Report: {page}")
    if result.failures:
        raise RunError(
            f"These sources failed, and the rest are saved: {', '.join(result.failures)}"
        )
