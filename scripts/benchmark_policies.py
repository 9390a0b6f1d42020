"""Measure refine beside doubling and even spacing, and print Markdown tables.

    ACTIVE_VISION_DATA=folder python -m scripts.benchmark_policies

The folder holds data/meshes and data/photos. Each object is run from two start angles at three
thresholds, which are shares of the worst residual that the view at angle 0 leaves. Runs in which
doubling captures over 60% of all views are left out, as are thresholds within twice the noise.
Ratios are geometric means. Worst residuals are measured at every angle.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pybullet_data
from active_vision.exploration.survey import Survey
from joblib import Parallel, delayed

from active_vision import explore, open_source
from scripts.tables import print_table
from scripts.toys.generator import random_toy

DATA = Path(os.environ["ACTIVE_VISION_DATA"], "data").resolve()
BULLET = Path(pybullet_data.getDataPath())
STARTS = (0, 130)
RINGS = (0, 20, 40)
PROMISE = ("Within the threshold", "Largest overshoot")


def meshes(*paths):
    return [DATA / "meshes" / path for path in paths]


def coil(first):
    folders = [DATA / "photos" / name for name in ("coil-20", "coil-100")]
    return [folder / f"obj{n}__*.png" for folder in folders for n in range(first, 21, 2)]


# The constants of the forecast were fitted on the tuning objects, with more poses and a few more of
# PyBullet's meshes. Some held-out objects helped to choose its terms, and all to choose among
# three finished fits.
# A number is the seed of a random toy.
GROUPS = {
    "Simulated, held out": [
        *meshes("BUNNY_RACER/model.obj", "SCHOOL_BUS/model.obj", "mustard_bottle/textured.obj"),
        *meshes("linemod_cat/obj_06.ply", "squirrel/squirrel.stl"),
        *[BULLET / "soccerball.obj", "penguin", "rocket", "toadstool", "vase", *range(100, 108)],
    ],
    "COIL, held out": coil(2),
    "Simulated, tuning": [
        *meshes("Android_Figure_Panda/model.obj", "Dino_3/model.obj", "mug/textured.obj"),
        *meshes("Schleich_Hereford_Bull/model.obj", "spot/spot_triangulated.obj"),
        *meshes("milk_truck/CesiumMilkTruck.glb"),
        *[BULLET / "cube.obj", "duck", "gear", "robot", "teapot", "train", "twin-a", *range(8)],
    ],
    "COIL, tuning": coil(1),
}


def take_survey(source):
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, int):
            toy, source = random_toy(source), Path(folder, f"toy-{source}.obj")
            toy.save(source, width=256, shade=False)
        with open_source(source, **({"up": "y"} if "spot" in str(source) else {})) as table:
            return Survey.take(table, STARTS)


def worst_residual(gram, kept):
    factor = np.linalg.cholesky(gram[np.ix_(kept, kept)] + 1e-12 * np.eye(len(kept)))
    explained = np.square(np.linalg.solve(factor, gram[kept])).sum(axis=0)
    return np.sqrt(max((gram.diagonal() - explained).max(), 0))


def fewest_even(gram, threshold, start):
    """The count that even spacing needs, known only with hindsight."""
    total = len(gram)
    for count in range(1, total):
        kept = np.floor(total * (start / 360 + np.arange(count) / count) + 0.5).astype(int) % total
        if worst_residual(gram, kept) <= threshold:
            return count
    return total


def measure(source):
    survey = take_survey(source)
    pixels = np.array([survey.views[pose].image.ravel() for pose in sorted(survey.views)], float)
    gram = pixels @ pixels.T / pixels.shape[1]
    shares = (0.4, 0.3, 0.2) if len(gram) == 360 else (0.6, 0.5, 0.4)
    cases = []
    for threshold in np.multiply(shares, worst_residual(gram, [0])):
        for start in STARTS if threshold > 2 * survey.noise else ():
            doubling = survey.replay(threshold, "doubling", start)
            if len(doubling.captures) > 0.6 * len(gram):
                continue
            refine = survey.replay(threshold, "refine", start)
            count = len(refine.captures)
            runs = {
                "doubling": doubling,
                "refine": refine,
                "even": survey.replay(threshold, "even", start, views=count),
                "views": survey.replay(threshold, "refine", start, views=count),
                "compact": survey.replay(threshold, "refine", start, compact=True),
            }
            case = {name: summary(run) for name, run in runs.items()}
            case["hindsight"] = {"captures": fewest_even(gram, threshold, start)}
            cases.append(case | {"name": survey.source["name"]})
    return cases


def summary(run):
    worst = run.verification.worst_residual
    return {
        "captures": len(run.captures),
        "dimension": run.dimension,
        "salient": len(run.salient) / len(run.captures),
        "worst": worst / run.threshold,
        "estimate": run.estimated_worst_residual / max(worst, 1e-9),
    }


def measure_rings(source):
    with open_source(source) as table:
        threshold = explore(table).threshold
        apart = sum(len(explore(table, threshold, elevations=[e]).captures) for e in RINGS)
        run = explore(table, threshold, elevations=RINGS, verify=True)
    overshoot = run.verification.worst_residual / threshold
    return [run.source["name"], apart, len(run.captures), f"{overshoot:.2f}"]


def column(cases, policy, field):
    return np.array([case[policy][field] for case in cases])


def ratio(cases, field, policy, over):
    logs = np.log(column(cases, policy, field) / column(cases, over, field))
    return f"{np.exp(logs.mean()):.2f}"


def promise(cases, policy):
    worst = column(cases, policy, "worst")
    return [f"{np.mean(worst <= 1):.0%}", f"{worst.max():.2f}"]


def spread(values):
    return "{1:.2f} ({0:.2f} to {2:.2f})".format(*np.percentile(values, [5, 50, 95]))


def print_captures(groups):
    labels = {"refine": "refine", "doubling": "doubling", "even": "even, at refine's count"}
    rows = []
    for group, cases in groups.items():
        for policy, label in labels.items():
            saving = ratio(cases, "captures", "doubling", policy)
            rows.append([f"{group} ({len(cases)} runs)", label, saving, *promise(cases, policy)])
        saving = ratio(cases, "captures", "doubling", "hindsight")
        rows.append([rows[-1][0], "even, count chosen with hindsight", saving, "100%", "none"])
    header = ["Objects", "Policy", "Times fewer captures than doubling"]
    print_table("Captures", [*header, *PROMISE], rows)


def print_options(groups):
    policies = ("refine", "even", "doubling", "compact")
    print_table(
        "The estimate over the true worst residual: median (5th to 95th percentile)",
        ["Objects", *policies],
        [[g, *(spread(column(c, p, "estimate")) for p in policies)] for g, c in groups.items()],
    )
    rows = []
    for group, cases in groups.items():
        costs = [ratio(cases, field, "compact", "doubling") for field in ("dimension", "captures")]
        rows.append([group, *costs, *promise(cases, "compact")])
    header = ["Objects", "Dimension over doubling's", "Captures over doubling's"]
    print_table("--compact", [*header, *PROMISE], rows)
    rows = []
    for group, cases in groups.items():
        wins = np.mean(column(cases, "views", "worst") < column(cases, "even", "worst"))
        salient = column(cases, "refine", "salient").mean()
        rows.append(
            [group, ratio(cases, "worst", "views", "even"), f"{wins:.0%}", f"{salient:.0%}"]
        )
    header = ["Objects", "--views: worst residual over even's", "Runs that beat even"]
    print_table("--views, and salient views", [*header, "Salient share of captures"], rows)


def print_objects(results):
    rows = []
    for group in ("Simulated, held out", "Simulated, tuning"):
        for source, cases in zip(GROUPS[group], results[group], strict=True):
            if cases and not isinstance(source, int):
                saving = ratio(cases, "captures", "doubling", "refine")
                rows.append([cases[0]["name"], saving, *promise(cases, "refine")])
    header = ["Object", "Times fewer captures than doubling", *PROMISE]
    print_table("refine on each mesh and scene, those held out first", header, rows)


def main():
    parallel = Parallel(n_jobs=-1)
    results = {group: parallel(map(delayed(measure), sources)) for group, sources in GROUPS.items()}
    groups = {
        group: [case for cases in found for case in cases] for group, found in results.items()
    }
    print_captures(groups)
    print_options(groups)
    print_objects(results)
    sources = ["penguin", "toadstool", *meshes("BUNNY_RACER/model.obj", "squirrel/squirrel.stl")]
    print_table(
        "--elevations 0,20,40 at the derived threshold",
        ["Object", "Captures in three runs", "In one run", "Worst residual over the threshold"],
        parallel(map(delayed(measure_rings), sources)),
    )


if __name__ == "__main__":
    main()
