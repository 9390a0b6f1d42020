"""Arcs of made-up toys and products, as the simulator draws them, for the judge to learn from."""

import tempfile
from pathlib import Path

import numpy as np

from active_vision import open_source
from active_vision.imaging.morph_error import Evidence, cell_sizes
from active_vision.imaging.morphing import Correspondence
from active_vision.imaging.pictures import working_image
from scripts.recognition_objects import framed
from scripts.toys.families import look_alike
from scripts.toys.generator import random_toy
from scripts.toys.products import random_product

SHARES = 0.27, 0.5, 0.73  # of each gap, at which its true views are taken
_FIRST_SEED = 100_000  # far from those of the objects that are reported
_SCENE = """
object = {{ mesh = "it.obj", up = "{}" }}
camera = {{ elevation = {}, fov = {}, fill = {} }}
light = {{ azimuth = {}, ambient = {}, specular = {} }}
sensor = {{ noise = {} }}
background = {{ vignette = {}, color = "#{}", platter = {} }}
"""


def film(number):
    """The angles of up to 15 captures; and their pictures, with the true views between them."""
    random = np.random.default_rng(seed := _FIRST_SEED + number)
    toy = random.choice([random_toy, random_product, look_alike], p=(0.3, 0.25, 0.45))(seed)
    widths = np.exp(random.uniform(1.9, 3.8) + random.normal(0, 0.25 * random.random(), 14))
    widths *= random.choice([0.5, 1, 2.5], 14, p=(0.15, 0.8, 0.05))
    angles = random.uniform(0, 360) + np.append(0, (ends := widths.cumsum())[ends < 400])
    stops = [*(angles[:-1, None] + np.outer(np.diff(angles), (0, *SHARES))).flat, angles[-1]]

    cropped = random.random() < 0.15  # to the object, on black, as COIL's photos are
    grey = 24 if cropped else random.choice([random.integers(20, 256), 226])
    up = random.choice([*"zzxy"])
    studio = random.uniform(
        (0, 18, 0.75, -50, 0.3, 0, 0, 0), (35, 42, 1, 50, 0.6, 0.15, 0.015, 0.3)
    )
    scene = _SCENE.format(
        up, *studio, 3 * f"{grey:02x}", str(not cropped and random.random() < 0.85).lower()
    )
    size, color = random.choice([128] * 12 + [32, 48, 64, 64, 96, 192]), random.random() < 0.1
    with tempfile.TemporaryDirectory() as folder:
        toy.save(Path(folder, "it.obj"), width=random.choice([256, 384]), shade=False)
        (path := Path(folder, "it.toml")).write_text(scene)
        with open_source(path, size=96 if cropped else int(size)) as table:
            views = [table.capture(angle) for angle in stops]
    pictures = [framed(view, view.mask, random)[0] if cropped else view.picture for view in views]
    return angles, np.array([working_image(picture, size, color) for picture in pictures])


def lessons(number):
    """For each gap, its clues; and the error of each cell of its true views, in their unit."""
    angles, pictures = film(number)
    pairs = zip(pictures[:-4:4], pictures[4::4], np.diff(angles), strict=True)
    truths, gaps, errors = pictures[:-1].reshape(-1, 4, *pictures[0].shape)[:, 1:], [], []
    for (first, second, width), views in zip(pairs, truths, strict=True):
        gaps.append(gap := Evidence(flows := Correspondence(first, second, width), first, second))
        missed = [flows.between(first, second, share) for share in SHARES] - views
        errors.append([cell_sizes(miss) / (gap.span * gap.level) for miss in missed])
    clues = map(Evidence.clues, gaps, [None, *gaps[:-1]], [*gaps[1:], None], strict=True)
    return np.array(list(clues), np.float16), np.array(errors, np.float16)
