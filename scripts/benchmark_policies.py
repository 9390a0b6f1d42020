"""Measure refine beside its rivals, on rings and on the sphere, and print Markdown tables.

    ACTIVE_VISION_DATA=folder python -m scripts.benchmark_policies [PART...]

The parts are rings, morph, limit, sphere and time.

docs/benchmarks.md describes the protocol. Ratios are geometric means.
"""

import functools
import sys
import time
from bisect import insort
from itertools import pairwise, starmap

import numpy as np

from active_vision import Explorer, ViewSpace, open_source
from active_vision.exploration.policies import Even, Morph
from active_vision.exploration.threads import one_blas_thread
from active_vision.imaging.morphing import Correspondence
from scripts import policy_objects as objects
from scripts.morphing.arcs import SHARES
from scripts.tables import print_table

PROMISE = ("Within the threshold", "Largest overshoot")
RINGS = {
    "Simulated, fresh": objects.FRESH,
    "Simulated, held out": objects.UNSEEN,
    "Products framed as COIL's, fresh": objects.FRESH_PRODUCTS,
    "COIL, held out": objects.UNSEEN_PHOTOS,
    "Simulated, tuning": objects.TUNING,
    "COIL, tuning": objects.TUNING_PHOTOS,
}
LIMIT_COUNTS = 13, 19, 27
USUAL, TIGHT = (0.6, 0.5, 0.4), (0.35, 0.3)
SPHERES = {
    "Scanned meshes, unseen": (objects.UNSEEN_MESHES, USUAL),
    "Toys, unseen": (objects.UNSEEN_TOYS, USUAL),
    "Scanned meshes, unseen, tighter thresholds": (objects.UNSEEN_MESHES, TIGHT),
    "Tuning objects": (objects.TUNING, USUAL),
}


def summary(cache, threshold, policy, start, **settings):
    """The salient views are chosen without verification, and measured here."""
    run = cache.follow(threshold, policy, start, **settings).result()
    worst = cache.residuals(run.eigenspace).max()
    salient = [cache.spaces[0].row(capture.pose) for capture in run.salient]
    return {
        "captures": len(run.captures),
        "dimension": run.dimension,
        "travel": run.travel / len(run.captures),
        "worst": worst / threshold,
        "estimate": run.estimated_worst_residual / max(worst, 1e-9),
        "salient": len(salient) / len(run.captures),
        "alone": objects.worst_left(cache, salient) / threshold,
    }


def fewest_even(cache, threshold, start):
    """The count that even spacing needs, known only with hindsight."""
    total = len(cache.spaces[0])
    for count in range(1, total):
        rows = np.floor(total * (start / 360 + np.arange(count) / count) + 0.5).astype(int) % total
        if objects.worst_left(cache, rows) <= threshold:
            return count
    return total


def ring_runs(source):
    source, up = source if isinstance(source, tuple) else (source, None)
    cache = objects.take_views(source, False, up)
    for threshold, start, _ in objects.ring_cases(cache):
        case = {name: summary(cache, threshold, name, start) for name in ("doubling", "refine")}
        count = case["refine"]["captures"]
        yield case | {
            "even": summary(cache, threshold, "even", start, views=count),
            "views": summary(cache, threshold, "refine", start, views=count),
            "compact": summary(cache, threshold, "refine", start, compact=True),
            "hindsight": {"captures": fewest_even(cache, threshold, start)},
        }


def sphere_runs(source, shares):
    cache = objects.take_views(source, True)
    for threshold, start, count in objects.sphere_cases(cache, shares):
        refine = summary(cache, threshold, "refine", start)
        worst = objects.lattice_worst(cache, refine["captures"]) / threshold
        yield {"refine": refine, "lattice": {"captures": count, "worst": worst}}


def column(cases, policy, field):
    return np.array([case[policy][field] for case in cases])


def ratio(cases, field, policy, over, middle=np.mean):
    return (
        f"{np.exp(middle(np.log(column(cases, policy, field) / column(cases, over, field)))):.2f}"
    )


def contest(cases, policy, rival):
    wins = np.mean(column(cases, policy, "worst") < column(cases, rival, "worst"))
    return [ratio(cases, "worst", policy, rival), f"{wins:.0%}"]


def promise(cases, policy, field="worst"):
    worst = column(cases, policy, field)
    return [f"{np.mean(worst <= 1):.0%}", f"{worst.max():.2f}"]


def judgement(cases):
    """The columns of `print_judgement`."""
    estimates = np.percentile(column(cases, "refine", "estimate"), [5, 50, 95])
    return [
        "{1:.2f} ({0:.2f} to {2:.2f})".format(*estimates),
        f"{column(cases, 'refine', 'salient').mean():.0%}",
        *promise(cases, "refine", "alone"),
    ]


def print_judgement(title, groups):
    header = ["Objects", "Estimate over the true worst residual: median (5th to 95th percentile)"]
    header += ["Salient share of captures", "Salient views alone: within", "Largest overshoot"]
    print_table(title, header, [[name, *judgement(cases)] for name, cases in groups.items()])


def rings():
    groups = {
        name: [c for source in sources for c in ring_runs(source)]
        for name, sources in RINGS.items()
    }
    labels = {"refine": "refine", "doubling": "doubling", "even": "even, at refine's count"}
    rows = []
    for name, cases in (groups | {"The gear, a tuning object": [*ring_runs("gear")]}).items():
        name = f"{name} ({len(cases)} runs)"
        for policy in labels if "tuning" not in name else ["refine"]:
            saving = ratio(cases, "captures", "doubling", policy)
            rows.append([name, labels[policy], saving, *promise(cases, policy)])
        if "tuning" not in name:
            saving = ratio(cases, "captures", "doubling", "hindsight")
            rows.append([name, "even, count chosen with hindsight", saving, "100%", "none"])
    caches = map(objects.take_views, objects.UNSEEN_PHOTOS)
    cases = [
        {"refine": summary(cache, threshold, "refine", start), "doubling": {"captures": count}}
        for cache in caches
        for threshold, start, count in objects.ring_cases(cache, starts=range(0, 360, 35))
    ]
    name, saving = (
        f"COIL, held out, from 11 starts ({len(cases)} runs)",
        ratio(cases, "captures", "doubling", "refine"),
    )
    rows.insert(16, [name, "refine", saving, *promise(cases, "refine")])
    print_table(
        "Captures on a ring",
        ["Objects", "Policy", "Times fewer captures than doubling", *PROMISE],
        rows,
    )
    unseen = {name: cases for name, cases in groups.items() if "tuning" not in name}
    print_judgement("refine's estimate and salient views on a ring", unseen)
    rows = [
        [
            name,
            *(ratio(cases, field, "compact", "doubling") for field in ("dimension", "captures")),
            *promise(cases, "compact"),
            *contest(cases, "views", "even"),
        ]
        for name, cases in unseen.items()
    ]
    header = [
        "Objects",
        "--compact: dimension over doubling's",
        "Captures over doubling's",
        *PROMISE,
    ]
    header += ["--views: worst residual over even's", "Runs that beat even"]
    print_table("--compact and --views on a ring", header, rows)


def morph_runs(source, shares=None):
    is_fresh = isinstance(source, tuple)
    cache = objects.render(source[0], up=source[1]) if is_fresh else objects.take_pixels(source)
    for threshold, start, _ in objects.ring_cases(cache, shares=shares):
        case = {name: summary(cache, threshold, name, start) for name in ("doubling", "refine")}
        case["morph"] = morphed(cache, threshold, "morph", start)
        if start == 0:
            count = case["morph"]["captures"]
            case["even"] = morphed(cache, threshold, EvenlyMorphed(), start, views=count)
            case["views"] = morphed(cache, threshold, "morph", start, views=count)
        yield case


class EvenlyMorphed(Morph):
    survey, moves = Even.survey, Even.moves


def morphed(cache, threshold, policy, start, **settings):
    began = time.process_time()
    run = cache.follow(threshold, policy, start, **settings).result()
    seconds, worst = time.process_time() - began, cache.residuals(run.eigenspace).max()
    poses = list(cache.spaces[0])[:: 3 if len(cache.spaces[0]) == 360 else 1]
    errors = [np.sqrt(np.mean((run.view_at(p.angle) - cache.views[p].picture) ** 2)) for p in poses]
    return {
        "captures": len(run.captures),
        "dimension": run.dimension,
        "worst": worst / threshold,
        "estimate": run.estimated_worst_residual / worst,
        "mean error": np.mean(errors) / threshold,
        "worst error": max(errors) / threshold,
        "seconds": seconds / len(run.captures),
    }


def morph():
    groups = {
        name: [case for source in sources for case in morph_runs(source, shares)]
        for name, sources, shares in (
            ("Simulated, blind", objects.BLIND, None),
            ("Simulated, fresh", objects.FRESH, None),
            ("Scanned meshes, held out", objects.UNSEEN_MESHES, None),
            ("COIL, held out", objects.UNSEEN_PHOTOS, None),
            ("The same at 0.4 and 0.3", objects.UNSEEN_PHOTOS, (0.4, 0.3)),
        )
    }
    header = ["Objects", "Times fewer captures than doubling", "Than refine", *PROMISE]
    header += ["refine within", "Dimension over doubling's, median", "Mean error of `view_at`"]
    rows = [
        [
            f"{name} ({len(cases)} runs)",
            *(ratio(cases, "captures", rival, "morph") for rival in ("doubling", "refine")),
            *promise(cases, "morph"),
            promise(cases, "refine")[0],
            ratio(cases, "dimension", "morph", "doubling", np.median),
            f"{column(cases, 'morph', 'mean error').mean():.2f}",
        ]
        for name, cases in groups.items()
    ]
    print_table("Captures with morph", header, rows)
    header = ["Objects", "Worst residual", "Worst error of `view_at`", "The same two with --views"]
    header += ["Estimate over the truth, median", "Milliseconds a capture"]
    rows = []
    for name, cases in groups.items():
        paired = [case for case in cases if "even" in case]
        ratios = [
            ratio(paired, field, policy, "even")
            for policy in ("morph", "views")
            for field in ("worst", "worst error")
        ]
        estimate, seconds = (np.median(column(cases, "morph", f)) for f in ("estimate", "seconds"))
        rows.append(
            [name, *ratios[:2], ", ".join(ratios[2:]), f"{estimate:.2f}", f"{1000 * seconds:.0f}"]
        )
    print_table("morph over even spacing with morphing, at equal count", header, rows)


def limit_runs(source):
    """A lap of 80% of the views, whose gaps are then split by their true errors, worst first."""
    views = objects.take_pixels(source).views
    pictures = {round(pose.angle): view.picture for pose, view in views.items()}

    @functools.cache
    def error(start, end):
        ends = pictures[start], pictures[end % 360]
        flows = Correspondence(*ends, end - start)
        steps = {round((end - start) * share) for share in SHARES}
        return max(
            np.sqrt(np.mean((flows.between(*ends, n / (end - start)) - pictures[start + n]) ** 2))
            for n in steps
        )

    for count in LIMIT_COUNTS:
        even, ours = (
            np.linspace(0, 360, n + 1).round().astype(int).tolist()
            for n in (count, round(0.8 * count))
        )
        while len(ours) < len(even):
            insort(ours, sum(max(pairwise(ours), key=lambda gap: error(*gap))) // 2)
        yield max(starmap(error, pairwise(ours))) / max(starmap(error, pairwise(even)))


def limit():
    sources = [*objects.UNSEEN_MESHES, *objects.UNSEEN_TOYS]
    ratios = np.exp(np.log([[*limit_runs(source)] for source in sources]).mean(0))
    rows = [[f"{value:.2f}" for value in ratios]]
    header = [f"{count} captures" for count in LIMIT_COUNTS]
    print_table(
        "The worst error of `view_at` over even spacing's, if errors were known", header, rows
    )


def sphere():
    groups = {
        name: [case for source in sources for case in sphere_runs(source, shares)]
        for name, (sources, shares) in SPHERES.items()
    }
    rows = [
        [
            f"{name} ({len(cases)} runs)",
            "{} to {}".format(*np.sort(column(cases, "refine", "captures"))[[0, -1]]),
            ratio(cases, "captures", "refine", "lattice"),
            *promise(cases, "refine"),
            *contest(cases, "refine", "lattice"),
            f"{column(cases, 'refine', 'travel').mean():.0f}",
        ]
        for name, cases in groups.items()
    ]
    header = ["Objects", "Captures", "Over the lattice's, with hindsight", *PROMISE]
    header += [
        "Worst residual over the lattice's, at equal count",
        "Runs that beat it",
        "Degrees a move",
    ]
    print_table("Captures on the sphere", header, rows)
    print_judgement(
        "refine's estimate and salient views on the sphere",
        {n: c for n, c in groups.items() if "unseen" in n},
    )


def own_time():
    rows = []
    spaces = {
        "A grid": ViewSpace.sphere(0, 75, 2.35),
        "A Fibonacci lattice": ViewSpace(objects.fibonacci(5000)),
    }
    for (name, space), size in ((item, size) for item in spaces.items() for size in (64, 128)):
        with open_source(objects.UNSEEN_MESHES[0], size=size) as table:
            began, rendering = time.perf_counter(), 0
            explorer = Explorer(space, views=500, size=size, noise=table.noise)
            while (pose := explorer.ask()) is not None:
                rendering -= time.perf_counter()
                view = table.capture(*pose)
                rendering += time.perf_counter()
                explorer.tell(view)
            explorer.result()
        ours = time.perf_counter() - began - rendering
        rows.append(
            [
                f"{name} of {len(space):,}",
                size,
                f"{ours:.2f}",
                f"{rendering:.2f}",
                f"{ours / rendering:.2f}",
            ]
        )
    print_table(
        "Our own time for 500 captures",
        ["Poses", "Size", "Ours (s)", "Rendering (s)", "Ratio"],
        rows,
    )


if __name__ == "__main__":
    parts = {"rings": rings, "morph": morph, "limit": limit, "sphere": sphere, "time": own_time}
    with one_blas_thread():
        for part in sys.argv[1:] or parts:
            parts[part]()
