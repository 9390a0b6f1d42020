"""From a policy's last move to the record of its run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from active_vision.exploration import estimate, salience
from active_vision.exploration.journal import Journal
from active_vision.exploration.policies import Policy
from active_vision.exploration.predictors import Prediction
from active_vision.exploration.run import Run
from active_vision.exploration.scan import Scan
from active_vision.exploration.spacing import close_gaps
from active_vision.exploration.spool import Held
from active_vision.exploration.verification import ResidualMap, Verification, Verifier
from active_vision.subspace import Eigenspace


def conclude(
    scan: Scan,
    policy: Policy,
    eigenspace: Eigenspace,
    verifier: Verifier | None,
    *,
    stopped: str | None,
    journal: Journal,
    probes: Sequence[Held],
    **record: Any,
) -> Run:
    """Choose the views to keep, and judge the work. `stopped` says why it was cut short."""
    poses = scan.space.poses[~scan.skipped]
    prediction = policy.predictor(scan, poses)
    residuals = estimate.estimate_residuals(scan, prediction, eigenspace)
    expected = ResidualMap(poses[:, 0] % 360, poses[:, 1], residuals)
    # A probe can give away what evenly spaced captures of a repeating object hide.
    worst = float(max([expected.worst_residual, *map(eigenspace.residual, probes)]))
    salient = choose_salient(scan, policy, prediction)

    shortfall, limit = None, stopped or policy.limit(scan)
    if stopped or (limit and worst > scan.threshold):
        shortfall = estimate.explain_shortfall(scan, worst, limit or "")
    coarse = None if shortfall else estimate.explain_coarseness(scan, policy.predictor)

    verification = None
    if verifier and verifier.poses:
        residuals, views = verifier.result()
        # An eigenspace that holds made-up views is what its captures give by themselves.
        made_up = eigenspace.n_samples_seen_ > len(scan.captures)
        alone = residuals if made_up else views.fit(salient)[1] ** 0.5
        if alone.max() > max(scan.threshold, residuals.max()) and policy.salient(scan) is None:
            salient = salience.eliminate(scan, *views.fit([*range(len(scan.captures))]))
            alone = views.fit(salient)[1] ** 0.5
        angles, elevations = np.array(verifier.poses).T
        verification = Verification(angles, elevations, residuals, alone)
        believed, shortfall = shortfall, None  # a measurement overrules a belief
        if (measured := verification.worst_residual) > scan.threshold:
            angle, elevation = verifier.poses[residuals.argmax()]
            height = f" and elevation {elevation:.4g}" if np.ptp(elevations) else ""
            place = f"The view at {angle:.4g} degrees{height} has a residual of {measured:.4g}."
            shortfall, coarse = f"{place} {believed or ''}".strip(), None

    kept = {*salient, *close_gaps(scan.space, scan.poses, scan.poses[salient], scan.max_gap)}
    captures = tuple(
        replace(capture, salient=index in salient, kept=bool(scan.views) or index in kept)
        for index, capture in enumerate(scan.captures)
    )
    return Run(
        policy=policy.name,
        features=journal.settings["features"],
        threshold=scan.threshold,
        threshold_derived=journal.settings["threshold"] is None,
        noise=scan.noise,
        start=scan.space[0].angle,
        whole_turn=scan.whole_turn,
        captures=captures,
        eigenspace=eigenspace.drop_coefficients() if eigenspace is scan.eigenspace else eigenspace,
        estimated_worst_residual=worst,
        probes=len(probes),
        estimate=expected if scan.space.surface else None,
        shortfall=shortfall,
        caveat=coarse,
        verification=verification,
        journal=journal,
        **record,
    )


def choose_salient(scan: Scan, policy: Policy, prediction: Prediction | None = None) -> list[int]:
    """The policy's own choice, or else captures that should meet the threshold by themselves."""
    if (own := policy.salient(scan)) is not None:
        return [*own]
    return salience.select_predicted(scan, prediction or policy.predictor(scan, scan.space.poses))
