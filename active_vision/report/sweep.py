"""The report of a sweep."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean

from active_vision.exploration.threads import one_blas_thread
from active_vision.report.facts import explain_policy
from active_vision.report.page import Block, Section, Table, Text, write_page
from active_vision.report.run import detail_blocks
from active_vision.report.run_figures import is_surface, save_steps
from active_vision.report.sphere_figure import save_sphere
from active_vision.report.sweep_figures import save_dimensions, save_policies
from active_vision.storage import file_stem
from active_vision.studies.object_study import ObjectStudy, Row
from active_vision.studies.results import Sweep, group

_COLUMNS = {  # of a table of runs: each one's header and format
    "threshold": ("Threshold", "g"),
    "views": ("Views", "d"),
    "start": ("Start", "g"),
    "seed": ("Seed", "d"),
    "captures": ("Captures", "d"),
    "dimension": ("Dimension", "d"),
    "worst_residual": ("Worst residual", ".4f"),
    "seconds": ("Seconds", ".4f"),
}


class SweepReport:
    """Draws each object's figures as its result arrives, while the workers go on."""

    def __init__(self, folder: Path, sources: Sequence[str]) -> None:
        self._folder, self._sources = folder, list(dict.fromkeys(sources))
        self._blocks: dict[str, list[Block]] = {}

    @one_blas_thread()
    def add(self, source: str, study: ObjectStudy) -> None:
        if not study.examples:
            return
        run = study.example_run()
        prefix = f"{self._sources.index(source) + 1}-{file_stem(study.name)}-"
        starts = [
            [
                {**example, "source": study.name, "capture": n, **c}
                for n, c in enumerate(example["captures"], 1)
            ]
            for example in study.examples
        ]
        setting = f"{run.policy} at a threshold of {run.threshold:g}"
        self._blocks[source] = [
            save_sphere(run, self._folder, f"{prefix}view-sphere")
            if is_surface(run)
            else save_steps(starts, self._folder, f"{prefix}steps"),
            *_run_tables(study.rows),
            Text(
                f"One run in full: {setting}, from {run.start:g}°, in {len(run.captures)} captures."
            ),
            *detail_blocks(run, self._folder, prefix),
        ]

    def write(self, sweep: Sweep) -> Path:
        overview: list[Block] = [
            Text(f"{source} failed: {error}", warning=True)
            for source, error in sweep.failures.items()
        ]
        overview.append(Text(" ".join(map(explain_policy, group(sweep.rows, "policy")))))
        if None in group(sweep.rows, "views"):
            overview += [save_dimensions(sweep, self._folder), object_table(sweep)]
        overview += [save_policies(sweep, self._folder), policy_table(sweep)]
        sections = [Section("Overview", overview)]
        sections += [
            Section(name, self._blocks[source])
            for source, name in sweep.names.items()
            if source in self._blocks
        ]
        objects = "one object" if len(sweep.names) == 1 else f"{len(sweep.names)} objects"
        within = sum(row["worst_residual"] <= row["threshold"] for row in sweep.rows)
        summary = (
            f"The threshold was reached in {within:,} of {len(sweep.rows):,} runs on {objects}. "
            "All of them are in sweep.csv and captures.csv. A residual is the root mean square of "
            "what the eigenspace cannot reconstruct, which for ordinary pictures is a fraction of "
            "full scale. Each worst residual is measured over every pose, captured or not."
        )
        return write_page(self._folder, "Sweep", summary, sections)


def object_table(sweep: Sweep) -> Table:
    """Each object at its middle threshold."""
    at_thresholds = group(sweep.rows, "views").get(None, [])
    policies = list(group(at_thresholds, "policy"))
    if not policies:
        return Table([], [])
    cells = []
    for source, rows in group(at_thresholds, "source").items():
        thresholds = group(rows, "threshold")
        middle = sorted(thresholds)[(len(thresholds) - 1) // 2]
        runs = group(thresholds[middle], "policy")
        counts = [fmean(row["captures"] for row in runs[policy]) for policy in policies]
        dimension = fmean(row["dimension"] for row in runs[policies[0]])
        cells.append(
            [sweep.names[source], f"{middle:g}", *(f"{n:.0f}" for n in (dimension, *counts))]
        )
    headers = ["Object", "Threshold", f"Dimension, {policies[0]}"]
    headers += [f"Captures, {policies[0]}", *policies[1:]]
    return Table(headers, cells, "Each object at its middle threshold, as means over the starts.")


def policy_table(sweep: Sweep) -> Table:
    kinds = group(sweep.rows, "views")
    policies = group(kinds.get(None, []), "policy")  # those that ran at thresholds
    cells = [
        [
            policy if views is None else f"{policy}, {views} views",
            f"{geometric_mean(row['captures'] for row in rows):.1f}",
            f"{geometric_mean(max(1, row['dimension']) for row in rows):.1f}",
            f"{fmean(row['worst_residual'] for row in rows):.4f}",
            f"{fmean(row['worst_residual'] <= row['threshold'] for row in rows):.0%}",
            f"{max(row['worst_residual'] / row['threshold'] for row in rows):.2f}",
        ]
        for views, runs in kinds.items()
        for policy, rows in group(runs, "policy").items()
    ]
    headers = ["Policy", "Captures", "Dimension", "Worst residual"]
    headers += ["Within threshold", "Largest overshoot"]
    caption = "All runs. Captures and dimension are geometric means, and the worst residual a mean."
    if any(kinds):
        caption += " A run with a set number of views is held to its object's derived threshold."
    if "refine" in policies and (baselines := [p for p in ("even", "random") if p in policies]):
        caption += (
            f" At a threshold, the count that refine found is given to {' and '.join(baselines)}."
        )
    return Table(headers, cells, caption)


def _run_tables(rows: Sequence[Row]) -> Iterator[Table]:
    """Chandrasekaran et al. 1997, tables 3 and 4, for each policy."""
    for place, (policy, runs) in enumerate(group(rows, "policy").items()):
        columns = {key: column for key, column in _COLUMNS.items() if runs[-1].get(key) is not None}
        cells = [
            [
                "" if run[key] is None else format(run[key], form)
                for key, (_, form) in columns.items()
            ]
            for run in runs
        ]
        caption = f"Each run of {policy}. The time leaves out taking the pictures."
        yield Table([header for header, _ in columns.values()], cells, caption, folded=place > 0)
