"""A run's headline figures and sentences, for the page and for the screen."""

from active_vision.exploration import Run


def run_facts(run: Run) -> dict[str, str]:
    probes = f", and {run.probes} probes" if run.probes else ""
    measured = run.verification
    facts = {
        "Threshold, derived" if run.threshold_derived else "Threshold": f"{run.threshold:.4g}",
        "Captures": f"{len(run.captures)}{probes}",
        "Poses skipped": run.skipped and str(len(run.skipped)),
        "Degrees travelled": f"{run.travel:.0f}",
        "Salient views": str(len(run.salient)),
        "Views kept": len(run.kept) > len(run.salient) and str(len(run.kept)),
        "Dimension": str(run.dimension),
        "Worst residual, estimated": _residual(run, run.estimated_worst_residual),
        "Worst residual, measured": measured and _residual(run, measured.worst_residual),
        "With the salient views alone": measured
        and _residual(run, measured.worst_salient_residual),
    }
    return {label: value for label, value in facts.items() if isinstance(value, str)}


def run_notes(run: Run) -> list[str]:
    """What the reader must know beside the figures."""
    shortfall = run.shortfall and f"The threshold was not reached. {run.shortfall}"
    return list(filter(None, [shortfall, run.caveat, *run.source.get("notes", ())]))


def _residual(run: Run, value: float | None) -> str | None:
    """With digits enough to show on which side of the threshold it lies."""
    if value is None:
        return None
    digits = 6 if abs(value / run.threshold - 1) < 0.01 else 3
    return f"{value:.{digits}g}" if value > 2e-3 * run.threshold else "0"
