"""`reproduce eigenspace` and `reproduce ilda`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from active_vision.cli import options as opt
from active_vision.cli.console import output_folder, print_json, print_table, progress

if TYPE_CHECKING:
    from active_vision.studies.reproduce import Reproduction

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
    _show(result, write_eigenspace_report(result, folder), as_json)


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
    _show(result, write_ilda_report(result, folder), as_json)


def _show(result: "Reproduction", report: Path, as_json: bool) -> None:
    from active_vision.report.papers import claims_table

    if as_json:
        print_json(result.summary() | {"out": str(report.parent)})
    else:
        table = claims_table(result)
        print_table(table.headers, table.rows)
        print(f"\nReport: {report}")
