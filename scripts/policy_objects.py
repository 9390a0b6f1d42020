"""The objects and thresholds on which policies are fitted and measured.

ACTIVE_VISION_DATA names the folder that holds data/meshes, data/meshes-for-reporting and
data/photos. Renders are kept in the system's temporary folder, so that a second run is quick.
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybullet_data
from joblib import Memory
from scipy.linalg import solve_triangular

from active_vision import ViewSpace, open_source
from active_vision.exploration.view_cache import ViewCache
from active_vision.imaging.pictures import working_image
from active_vision.turntables import View
from scripts.recognition_objects import rendered
from scripts.toys.generator import random_toy

DATA = Path(os.environ["ACTIVE_VISION_DATA"], "data").resolve()
BULLET = Path(pybullet_data.getDataPath())
STARTS = (0, 130)
TOP = 75  # the sphere's highest elevation


def coil(first):
    folders = [DATA / "photos" / name for name in ("coil-20", "coil-100")]
    return [folder / f"obj{n}__*.png" for folder in folders for n in range(first, 21, 2)]


MESHES = [
    path
    for path in sorted(DATA.glob("meshes/*/*"))
    if path.suffix in (".obj", ".ply", ".stl", ".glb") and "coacd" not in path.name  # no hulls
]
SCENES = "duck gear penguin robot rocket teapot toadstool train twin-a vase".split()  # noqa: SIM905
# A number is the seed of a random toy.
TUNING = [*MESHES, BULLET / "soccerball.obj", BULLET / "cube.obj", *SCENES, *range(5)]
TUNING_PHOTOS = coil(1)
TUNING_PRODUCTS = [f"product {seed}" for seed in range(5000, 5040)]
# Nothing was fitted to these, but on rings they showed how cautious refine has to be.
UNSEEN_MESHES = sorted(DATA.glob("meshes-for-reporting/*/*.obj"))
UNSEEN_TOYS = [*range(200, 208)]
UNSEEN = [*UNSEEN_MESHES, *UNSEEN_TOYS]
# These were first explored after that: the same meshes laid on their sides, and more toys.
FRESH = [*((mesh, "x") for mesh in UNSEEN_MESHES), *((seed, None) for seed in range(300, 308))]
# And these only after morph was settled: the meshes laid the other way, and yet more toys.
BLIND = [*((mesh, "y") for mesh in UNSEEN_MESHES), *((seed, None) for seed in range(400, 408))]
FRESH_PRODUCTS = [f"product {seed}" for seed in range(6000, 6020)]
UNSEEN_PHOTOS = coil(2)


def fibonacci(count):
    """A lattice with as much of the sphere's area for each pose, from level up to TOP."""
    order = np.arange(count)
    heights = (order + 0.5) / count * np.sin(np.radians(TOP))
    return np.column_stack([order * 180 * (3 - 5**0.5) % 360, np.degrees(np.arcsin(heights))])


remembered = Memory(Path(tempfile.gettempdir(), "active-vision-views"), verbose=0).cache


def render(source, sphere=False, up=None):
    """A ring at 128 pixels, or 1,500 poses of the sphere at 64."""
    if str(source).startswith("product "):  # in grey at 5 degrees, and framed as COIL's are
        pictures, _ = rendered.func(int(source.split()[1]), 72, families=False)
        space = ViewSpace.ring(5)
        views = {p: View(working_image(x, 128), *p) for p, x in zip(space, pictures, strict=True)}
        return ViewCache({"name": source, "repeatable": True}, 0.0, {0: space}, views)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, int):
            toy, source = random_toy(source), Path(folder, f"toy-{source}.obj")
            toy.save(source, width=256, shade=False)
        up = up or ("y" if "spot" in str(source) else None)
        with open_source(source, size=64 if sphere else 128, up=up) as table:
            if sphere:
                table.view_space = lambda *_, **__: ViewSpace(fibonacci(1500))
            return ViewCache.take(table, () if sphere else STARTS)


@remembered
def take_pixels(source):
    return render(source)


@remembered
def take_views(source, sphere=False, up=None):
    """Only coordinates are kept, which is all that a linear policy needs."""
    cache = render(source, sphere, up) if sphere or up else take_pixels(source)
    views = {
        pose: view.replace(picture=cache.coordinates[pose]) for pose, view in cache.views.items()
    }
    slim = replace(cache, views=views)
    slim.coordinates = cache.coordinates
    return slim


def worst_left(cache, rows):
    """The worst residual that these views leave, by plain least squares."""
    if not hasattr(cache, "gram"):
        views = np.array([cache.coordinates[pose] for pose in cache.spaces[0]])
        cache.gram = views @ views.T / views.shape[1]
    factor = np.linalg.cholesky(cache.gram[np.ix_(rows, rows)] + 1e-12 * np.eye(len(rows)))
    explained = np.square(solve_triangular(factor, cache.gram[rows], lower=True)).sum(axis=0)
    return np.sqrt(max((cache.gram.diagonal() - explained).max(), 0))


def ring_cases(cache, scale=1, starts=STARTS, shares=None):
    """Each threshold and start, with doubling's count. Cases that say little are left out,
    unless their shares of the contrast are named."""
    count = len(cache.spaces[0])
    cache.spaces |= {start: cache.spaces[0].starting_at(start) for start in starts}
    usual = (0.4, 0.3, 0.2) if count == 360 else (0.6, 0.5, 0.4)
    for threshold in np.multiply(shares or usual, scale * worst_left(cache, [0])):
        for start in starts if threshold > 2 * cache.noise else ():
            captures = len(cache.follow(threshold, "doubling", start).scan.captures)
            if shares or captures <= 0.6 * count:
                yield threshold, start, captures


def lattice_worst(cache, count):
    """What a Fibonacci lattice leaves, with each of its poses moved to the nearest on offer."""

    def directions(poses):
        angle, elevation = np.radians(poses.T)
        return (
            np.column_stack([np.cos(angle), np.sin(angle), np.tan(elevation)])
            * np.cos(elevation)[:, None]
        )

    nearest = (directions(fibonacci(count)) @ directions(cache.spaces[0].poses).T).argmax(axis=1)
    return worst_left(cache, np.unique(nearest))


def sphere_cases(cache, shares=(0.6, 0.5, 0.4)):
    """The same, with the count that a lattice needs, found with hindsight to within 2%."""
    count, worst = 1, lattice_worst(cache, 1)
    for threshold in np.multiply(shares, worst_left(cache, [0])):
        while worst > threshold and count < 1000:
            count += 1 + count // 50
            worst = lattice_worst(cache, count)
        yield threshold, 0, count
