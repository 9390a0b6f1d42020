"""A run's headline figures and sentences, for the pages and for the screen."""

import re
from functools import partial

from active_vision.exploration import Run

SALIENT = (
    "A salient view is one that the run keeps because it shows something new. Together they "
    "should stand for all the other views."
)
POLICIES = {
    "refine": "looks all round, and then captures wherever it predicts too high a residual",
    "doubling": "doubles its step after a view within the threshold, and halves it after one above",
    "every": "captures at every finest step, and keeps each view that is above the threshold",
    "even": "captures at equal steps",
    "random": "captures at poses that are drawn at random",
    "morph": "captures where a view morphed from its neighbours is expected to be wrong, and "
    "builds the eigenspace from captured and morphed views",
}


def explain_policy(name: str) -> str:
    return f"The {name} policy {POLICIES.get(name, 'is one of your own')}."


def verdict(run: Run) -> str:
    """Whether the run did what was asked of it, in a sentence."""
    measured, count = run.verification, len(run.captures)
    worst = measured.worst_residual if measured else run.estimated_worst_residual
    if run.shortfall:
        outcome = "not reached"
    elif measured or (run.policy == "every" and worst <= run.threshold):  # it has seen every pose
        outcome = "reached"
    else:
        outcome = "probably reached" if worst <= run.threshold else "probably not reached"
    return (
        f"The threshold was {outcome}: after {count} capture{'s' * (count > 1)}, the "
        f"{'measured' if measured else 'estimated'} worst residual is "
        f"{residual_text(worst, run.threshold)}, against a threshold of {run.threshold:g}."
    )


def run_facts(run: Run) -> dict[str, str]:
    probes = f", and {run.probes} probe{'s' * (run.probes > 1)}" if run.probes else ""
    measured, residual = run.verification, partial(residual_text, threshold=run.threshold)
    facts = {
        "Threshold, derived" if run.threshold_derived else "Threshold": f"{run.threshold:g}",
        "Captures": f"{len(run.captures)}{probes}",
        "Poses skipped": run.skipped and str(len(run.skipped)),
        "Degrees travelled": f"{run.travel:.0f}",
        "Salient views": str(len(run.salient)),
        "Views kept": len(run.kept) > len(run.salient) and str(len(run.kept)),
        "Dimension": str(run.dimension),
        "Worst residual, estimated": residual(run.estimated_worst_residual),
        "Worst residual, measured": measured and residual(measured.worst_residual),
        # For morph the two are one figure, which the pictures do not reach without their morphs.
        "With the salient views alone": measured
        and measured.worst_salient_residual not in (None, measured.worst_residual)
        and residual(measured.worst_salient_residual or 0),
    }
    return {label: value for label, value in facts.items() if isinstance(value, str)}


def run_notes(run: Run) -> list[str]:
    """What the reader must know beside the verdict."""
    # The saved shortfall repeats the verdict's figures, with too few digits.
    why = re.sub(r" The worst residual is estimated at \S+$", "", run.shortfall or "")
    why = re.sub(r"has a residual of \S+", "has the worst residual.", why)
    return list(filter(None, [why, run.caveat, *run.source.get("notes", ())]))


def residual_text(residual: float, threshold: float) -> str:
    """With digits enough to show on which side of the threshold it lies, as that is printed."""
    if residual <= 2e-3 * threshold:  # what rounding leaves
        return "0"
    printed, side = float(f"{threshold:g}"), residual - threshold
    texts = (f"{residual:.{digits}g}" for digits in range(3, 18))
    return next((text for text in texts if (float(text) - printed) * side > 0), f"{residual:g}")
