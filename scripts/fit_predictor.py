"""Fit the constants of `GaussianProcess` on the tuning objects, and print them.

    ACTIVE_VISION_DATA=folder python -m scripts.fit_predictor [rings|surfaces]

First the constants are fitted, by least squares on logarithms, to the true residuals in states
that refine really passes through. Then the margin and the scarcity, which set how cautious refine
is, are chosen to spend the fewest captures while enough runs end within their threshold.
"""

import sys
from types import SimpleNamespace

import numpy as np
from scipy.optimize import least_squares

from active_vision.exploration import GaussianProcess, Refine
from active_vision.exploration.prediction import NOISE_SHARE, RINGS, SURFACES
from scripts import policy_objects as objects

ON_SURFACES = (
    "length",
    "power",
    "margin",
    "near_novelty",
    "near_error",
    "mean_error",
    "width",
    "scarcity",
)
ON_RINGS = (*ON_SURFACES, "floor", "near_spread", "coupling", "detour")


def run(case, fit, watch=None):
    """Captures over the yardstick's, the worst residual over the threshold, and the explorer."""
    cache, threshold, start, yardstick = case
    process = GaussianProcess(fit, fit)

    def predictor(scan, poses):
        if watch:
            watch(case, scan)
        return process(scan, poses)

    explorer = cache.follow(threshold, Refine(predictor), start)
    worst = cache.residuals(explorer.eigenspace).max()
    return len(explorer.scan.captures) / yardstick, worst / threshold, explorer


def states(cases, fit, share):
    """A random share of the states of these runs, with their telling poses and true residuals."""
    found, random = [], np.random.default_rng(0)

    def watch(case, scan):
        cache, threshold, *_ = case
        if random.random() > share * (
            1 if scan.space.surface else (20 / len(scan.captures)) ** 1.5
        ):
            return
        squares = cache.residuals(scan.eigenspace) ** 2 - NOISE_SHARE * scan.noise**2
        true, poses = np.sqrt(squares.clip(1e-12)), cache.spaces[0].poses
        if scan.space.surface:  # the worst, and a sample of the rest
            rows = np.append(true.argsort()[-30:], random.choice(len(poses), 220))
        else:  # the middle of each gap, which is judged by the worst in it
            ends = np.sort(poses[:, 0].searchsorted(scan.poses[:, 0]))
            gaps = [
                np.arange(a + 1, b) % len(poses)
                for a, b in zip(ends, [*ends[1:], ends[0] + len(poses)], strict=True)
                if b > a + 1
            ]
            rows = np.array([gap[len(gap) // 2] for gap in gaps], int)
            true[rows] = [true[gap].max() for gap in gaps]
        if len(rows) and true.max() < 1.6 * threshold:
            kept = ("space", "poses", "gram", "precision", "noise")
            state = SimpleNamespace(
                **{name: getattr(scan, name) for name in kept}, captures=scan.captures[:]
            )
            found.append((state, poses[rows], true[rows], threshold))

    for case in cases:
        run(case, fit, watch)
    return found


def errors(fit, found):
    """How far each prediction is from the truth, where either is high enough to matter."""
    process, misses = GaussianProcess(fit, fit), []
    for state, poses, true, threshold in found:
        predicted = process(state, poses).residuals
        low = 0.8 * true.max() if state.space.surface else 0.7 * threshold
        miss = np.log(np.maximum(true, low) / np.maximum(predicted, low))
        miss *= np.where(miss > 0, 2.5, 1) / np.sqrt(len(miss))  # too low is the worse fault
        misses += [miss, [2 * np.log(true.max() / predicted.max())] * state.space.surface]
    return np.hstack(misses)


def regress(groups, fit, names, share):
    found = [states(cases, fit, share) for cases, *_ in groups]

    def residuals(values):
        trial = fit._replace(**dict(zip(names, values.tolist(), strict=True)))
        return np.hstack([errors(trial, some) * (1000 / len(some)) ** 0.5 for some in found])

    start = np.array([getattr(fit, name) for name in names])
    limits = {"length": (10, 400), "power": (0.3, 1.9), "floor": (0.01, 1)}
    bounds = np.transpose([limits.get(name, (-9, 9)) for name in names])
    fitted = least_squares(
        residuals, start, bounds=bounds, x_scale="jac", diff_step=1e-3, ftol=2e-3, max_nfev=8
    )
    return fit._replace(**dict(zip(names, fitted.x.round(2).tolist(), strict=True)))


def score(groups, fit):
    """Lower is better. A run above its threshold has a price, and a higher one if far above."""
    total, figures = 0, []
    for cases, price, far in groups:
        costs, overshoots = np.array([run(case, fit)[:2] for case in cases]).T
        missed = 1 / (1 + np.exp((1 - overshoots) / 0.015))
        total += (
            np.log(costs).mean()
            + price * missed.mean()
            + 5 * price * (overshoots - far).clip(0).mean()
        )
        figures += [np.exp(np.log(costs).mean()), np.mean(overshoots <= 1), overshoots.max()]
    print(
        f"margin {fit.margin}, scarcity {fit.scarcity}: {total:.3f}",
        np.round(figures, 3),
        file=sys.stderr,
    )
    return total


def set_caution(groups, fit):
    """Walk downhill in the margin, and in the scarcity at the same margin for 36 captures."""
    best = score(groups, fit)
    for margin, scarcity in (
        (0.04, 0),
        (-0.04, 0),
        (-0.05, 0.3),
        (0.05, -0.3),
        (0.02, 0),
        (-0.02, 0),
    ):
        while True:
            trial = fit._replace(
                margin=round(fit.margin + margin, 2), scarcity=round(fit.scarcity + scarcity, 2)
            )
            if (value := score(groups, trial)) >= best:
                break
            fit, best = trial, value
    runs = [run(case, fit._replace(typical=1))[2] for case in groups[0][0]]
    caches = [case[0] for case in groups[0][0]]
    ratios = [
        cache.residuals(e.eigenspace).max() / e.result().estimated_worst_residual
        for cache, e in zip(caches, runs, strict=True)
    ]
    return fit._replace(typical=round(float(np.median(ratios)), 2))


def ring_groups():
    """Simulated objects, then photographs, whose runs are judged more leniently."""
    groups = []
    for sources, price, far in ((objects.TUNING, 1.2, 1.06), (objects.TUNING_PHOTOS, 1.0, 1.3)):
        caches = list(map(objects.take_views, sources))
        scales = (1,) if sources is objects.TUNING else (0.92, 1, 1.08)
        cases = [
            (c, *case) for c in caches for scale in scales for case in objects.ring_cases(c, scale)
        ]
        groups.append((cases, price, far))
    return groups


def surface_groups():
    """The scanned meshes count three times, because they are also laid on their sides and backs."""
    caches = [objects.take_views(source, True) for source in objects.TUNING]
    caches += [objects.take_views(mesh, True, up) for mesh in objects.MESHES for up in ("x", "-y")]
    shares = (0.6, 0.55, 0.5, 0.45, 0.4)
    return [([(c, *case) for c in caches for case in objects.sphere_cases(c, shares)], 1.2, 1.04)]


def main():
    fits = {
        "rings": (ring_groups, RINGS, ON_RINGS, 0.2),
        "surfaces": (surface_groups, SURFACES, ON_SURFACES, 0.6),
    }
    for kind in sys.argv[1:] or fits:
        make_groups, fit, names, share = fits[kind]
        groups = make_groups()
        fit = regress(groups, fit, names, share)
        print(fit, file=sys.stderr)
        print(f"{kind.upper()} = {set_caution(groups, fit)}")


if __name__ == "__main__":
    main()
