"""Fit the constants of `GaussianProcess` on the tuning objects, and print them.

    ACTIVE_VISION_DATA=folder python -m scripts.fit_predictor rings|surfaces [GENERATIONS]

CMA-ES (Hansen, 2016) starts from today's constants, and looks for those with which refine spends
the fewest captures while enough of its runs end within their threshold. Each generation is judged
on a fresh sample of the runs. Each fit takes about ten minutes on one core.
"""

import sys

import cma
import numpy as np

from active_vision.exploration import GaussianProcess, Refine
from active_vision.exploration.predictors import RingFit, SurfaceFit
from scripts import policy_objects as objects

# The first steps of the search. The first two constants of each set how cautious refine is.
STEPS = {
    RingFit: {
        "scale": 0.008,
        "width": 0.15,
        "detour": 0.08,
        "novelty": 0.08,
        "floor": 0.05,
        "lull": 0.06,
        "straightness": 0.06,
        "coupling": 0.05,
        "swell": 0.05,
    },
    SurfaceFit: {
        "margin": 0.02,
        "scarcity": 0.15,
        "length": 8,
        "power": 0.08,
        "width": 0.06,
        "near_novelty": 0.12,
        "near_error": 0.12,
        "mean_error": 0.12,
    },
}


def follow(case, fit):
    cache, threshold, start, _ = case
    process = GaussianProcess(**{"ring" if isinstance(fit, RingFit) else "surface": fit})
    explorer = cache.follow(threshold, Refine(process), start)
    return explorer, cache.residuals(explorer.eigenspace).max()


def score(groups, fit):
    """Lower is better. A run above its threshold has a price, and a higher one if far above."""
    total, figures = 0, []
    for cases, weight, price, far in groups:
        runs = [(*follow(case, fit), *case[1:]) for case in cases]
        cost = np.mean([np.log(len(e.scan.captures) / yardstick) for e, *_, yardstick in runs])
        overshoots = np.array([worst / threshold for _, worst, threshold, *_ in runs])
        missed = 1 / (1 + np.exp((1 - overshoots) / 0.015)) + 5 * (overshoots - far).clip(0)
        total += weight * (cost + price * missed.mean())
        figures += [np.exp(cost), np.mean(overshoots <= 1), overshoots.max()]
    return total, np.round(figures, 3)


def search(groups, start, generations, sample=120):
    steps = STEPS[type(start)]

    def constants(point):
        fit = {
            name: getattr(start, name) + steps[name] * x
            for name, x in zip(steps, point, strict=True)
        }
        if "scarcity" in fit:  # so that it does not change the margin at 25 captures
            fit["margin"] -= (fit["scarcity"] - start.scarcity) / 5
            fit["length"] = max(fit["length"], 10)
        return start._replace(**{name: round(float(value), 3) for name, value in fit.items()})

    random, means = np.random.default_rng(0), []
    strategy = cma.CMAEvolutionStrategy([0] * len(steps), 1, {"seed": 1, "verbose": -9})
    for generation in range(1, generations + 1):
        some = [
            ([cases[i] for i in random.choice(len(cases), sample, replace=False)], *prices)
            for cases, *prices in groups
        ]
        points = strategy.ask()
        strategy.tell(points, [score(some, constants(point))[0] for point in points])
        means.append(strategy.mean.copy())
        fit = constants(np.mean(means[generation // 2 :], axis=0))  # the later half, to calm it
        if generation % 10 == 0:
            print(generation, *score(groups, fit), fit, file=sys.stderr, flush=True)
    return fit


def settle(groups, fit):
    """Choose the caution on all the runs, and measure how the estimate compares with the truth."""
    (first, step), (second, other_step), *_ = STEPS[type(fit)].items()
    trials = [
        fit._replace(
            **{
                first: round(getattr(fit, first) + m * step, 3),
                second: round(getattr(fit, second) + n * other_step, 3),
            }
        )
        for m, n in ((0, 0), (-1, 0), (1, 0), (-1, 1), (0, 1))
    ]
    scores = [score(groups, trial) for trial in trials]
    for trial, (total, figures) in zip(trials, scores, strict=True):
        print(
            getattr(trial, first), getattr(trial, second), f"{total:.3f}", figures, file=sys.stderr
        )
    totals = np.array([total for total, _ in scores])
    totals[0] -= 0.005  # a smaller gain is noise
    fit = trials[totals.argmin()]._replace(typical=1)
    runs = (follow(case, fit) for cases, *_ in groups for case in cases[::3])
    ratios = [worst / max(e.result().estimated_worst_residual, 1e-9) for e, worst in runs]
    return fit._replace(typical=round(float(np.median(ratios)), 2))


def ring_groups():
    """Simulated objects, then photographs and renders like them, with fewer and wider gaps."""
    groups = []
    for sources, *prices in (
        (objects.TUNING, 1.0, 0.6, 1.06),
        (objects.TUNING_PHOTOS, 0.5, 2.8, 1.3),
        (objects.TUNING_PRODUCTS, 0.5, 2.2, 1.3),
    ):
        caches = map(objects.take_views, sources)
        variants = [(0.93, (55, 200)), (1, objects.STARTS), (1.07, (95, 310))]  # scale and starts
        cases = [(c, *case) for c in caches for v in variants for case in objects.ring_cases(c, *v)]
        groups.append((cases, *prices))
    return groups


def surface_groups():
    """The scanned meshes count three times, because they are also laid on their sides and backs."""
    caches = [objects.take_views(source, True) for source in objects.TUNING]
    caches += [objects.take_views(mesh, True, up) for mesh in objects.MESHES for up in ("x", "-y")]
    shares = np.linspace(0.6, 0.4, 7)
    cases = [(c, *case) for c in caches for case in objects.sphere_cases(c, shares)]
    return [(cases, 1.0, 1.3, 1.04)]


def main(kind, generations=20):
    groups, fit = (
        (ring_groups(), RingFit()) if kind == "rings" else (surface_groups(), SurfaceFit())
    )
    if int(generations):
        fit = search(groups, fit, int(generations))
    print(settle(groups, fit))


if __name__ == "__main__":
    main(*sys.argv[1:])
