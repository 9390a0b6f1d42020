"""`reproduce eigenspace`, `reproduce exploration` and `reproduce ilda`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, progress
from active_vision.errors import RunError

if TYPE_CHECKING:
    from active_vision.studies.reproduce import Claim

reproduce = click.Group("reproduce", help="Repeat the experiments of the two papers.")

_DATA = (
    "DATA is labelled pictures: a folder for each class, or names such as a1.pgm or obj1__0.png. "
    "Without it, the built-in scenes are rendered."
)


@reproduce.command(epilog=_DATA)
@click.argument("data", required=False)
@opt.out
@opt.as_json
def eigenspace(data: str | None, out: Path | None, as_json: bool) -> None:
    """The 1997 paper's figures 1 to 4: the update against the batch SVD."""
    from active_vision.report.papers import write_eigenspace_report
    from active_vision.studies.reproduce_eigenspace import reproduce_eigenspace

    folder = output_folder(out, "reproduce-eigenspace")
    with progress("Reproducing") as update:
        result = reproduce_eigenspace(data, folder, update)
    report = write_eigenspace_report(result, folder)
    _show(result.claims, report, as_json, data=result.data.name, rows=result.rows)


@reproduce.command(epilog=_DATA)
@click.argument("data", required=False)
@opt.out
@opt.as_json
def ilda(data: str | None, out: Path | None, as_json: bool) -> None:
    """The incremental LDA paper's figures 2 to 4: new instances and new classes."""
    from active_vision.report.papers import write_ilda_report
    from active_vision.studies.reproduce_ilda import reproduce_ilda

    folder = output_folder(out, "reproduce-ilda")
    with progress("Reproducing") as update:
        result = reproduce_ilda(data, folder, update)
    report = write_ilda_report(result, folder)
    _show(result.claims, report, as_json, data=result.data.name, rows=result.rows)


@reproduce.command(epilog="Each SOURCE is as for sweep. Without any, the scenes of demo are used.")
@click.argument("sources", metavar="[SOURCE...]", nargs=-1)
@opt.numbers("--thresholds", metavar="T,T,...", help="[default: nine, from 0.02 to 0.13]")
@opt.value("--faces", metavar="DATA", help="Labelled pictures of faces, for the claim about them.")
@opt.out
@opt.as_json
@opt.opening(but=("gui", "featureless"))
def exploration(
    sources: tuple[str, ...], opening: dict[str, Any], out: Path | None, as_json: bool, **how: Any
) -> None:
    """The 1997 paper's sections 3.2 and 3.3: salient views and steps."""
    from active_vision.report.papers import write_exploration_report
    from active_vision.studies.reproduce_exploration import reproduce_exploration
    from active_vision.studies.sweep import DEMO_SCENES
    from active_vision.turntables import SourceOptions

    folder, options = output_folder(out, "reproduce-exploration"), SourceOptions(**opening)
    with progress("Reproducing") as update:
        result = reproduce_exploration(sources or DEMO_SCENES, folder, options, update, **how)
    _show(result.claims, write_exploration_report(result, folder), as_json, rows=result.sweep.rows)
    if failures := result.sweep.failures:
        raise RunError(f"These sources failed, and the rest were judged: {', '.join(failures)}")


def _show(claims: list[Claim], report: Path, as_json: bool, **more: Any) -> None:
    from active_vision.report.papers import claims_table

    if as_json:
        print_json({"claims": [c._asdict() for c in claims], **more, "out": str(report.parent)})
    else:
        table = claims_table(claims)
        print_table(table.headers, table.rows)
        print(f"\nReport: {report}")
