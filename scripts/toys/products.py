"""Things from a kitchen or a toy box, each made from a seed. Many of them look alike."""

import string

import cv2
import numpy as np

from scripts.toys.generator import random_toy
from scripts.toys.paint import azimuth
from scripts.toys.shapes import ball, block, lathe, ring, rod, spline
from scripts.toys.toy import Toy

# Few colours, and white and wood most often, so that colour alone names little.
_PALETTE = np.array(
    [(235, 232, 225)] * 4
    + [(205, 160, 100), (200, 150, 95), (160, 110, 65), (215, 35, 25), (225, 50, 35)]
    + [(240, 200, 30), (235, 185, 25), (40, 150, 70), (35, 80, 180), (235, 120, 35)]
    + [(230, 150, 140), (150, 150, 150), (70, 65, 65), (150, 190, 215), (170, 200, 50)]
)


def random_product(seed, kind=None):
    random = np.random.default_rng(seed)
    colours = (random.choice(_PALETTE, 4) * random.normal(1, 0.06, (4, 3))).clip(0, 255)
    body, trim = _label(random, colours), _label(random, colours[::-1], printed=False)
    toy, size = Toy(), random.uniform
    # Cartons and cars come most often, since they change most as they turn.
    match random.choice([*range(9), 0, 0, 4, 4, 4, 7]) if kind is None else kind:
        case 0:  # a carton
            height = size(0.45, 1) ** 2
            toy.add(block(1, size(0.2, 0.6), height, 0.02, 1).at(z=height / 2), body)
        case 1:  # a can, or a tub
            radius = size(0.25, 0.7)
            toy.add(rod(radius, 1, radius * random.choice([1, 1, 1.2]), 24), body)
            toy.add(ring(radius, 0.03, 24, 4).at(z=1), trim)
        case 2:  # a bottle, round or flat
            wall = [(0, 0), *spline([*np.c_[size(0.22, 0.32, 3), (0, 0.3, 0.65)], (0.1, 0.85)], 9)]
            toy.add(lathe(wall, 20).scaled(y=random.choice([1, 0.55])), body)
            toy.add(rod(size(0.1, 0.2), size(0.1, 0.25)).at(z=0.82), trim)
        case 3:  # a cup
            radius = size(0.4, 0.8)
            wall = spline(np.c_[radius * size((0.55, 0.85, 0.9), 1), (0, 0.45, 1)], 7)
            toy.add(lathe([(0, 0), *wall], 24), body)
            toy.add(lathe([wall[-1], *(wall[:0:-1] * (0.92, 1)), (0, 0.2)], 24), trim)
            if random.random() < 0.7:
                toy.add(ring(size(0.2, 0.3), 0.05, 14, 6).turned("x", 90).at(radius, 0, 0.55), body)
        case 4:  # a car
            width, height = size(0.36, 0.46), size(0.12, 0.26)
            toy.add(block(1, width, height, 0.05, 2).at(z=0.05 + height / 2), body)
            cabin = block(size(0.3, 0.6), 0.85 * width, size(0.14, 0.26), 0.06, 2)
            toy.add(cabin.at(size(-0.15, 0.1), 0, 0.05 + height), [body, "#303438"][seed % 2])
            for place in size((-0.45, 0, 0.12), (0.5, width / 2, 0.08 + height), (seed % 5, 3)):
                toy.add(
                    block(*size(0.06, 0.22, 3), 0.02, 1).at(*place).pair("y"),
                    [body, trim][seed % 3 // 2],
                )
            for x in (-0.3, 0.3):
                toy.add(
                    rod(0.09, 0.06).turned("x", 90).at(x, -0.44 * width, 0.09).pair("y"), "#202020"
                )
        case 5:  # a fruit
            toy.add(ball(0.5, 20).scaled(*size(0.75, 1.2, 3)).at(z=0.5), body)
            toy.add(rod(0.05, 0.2, 0.02).at(z=0.9), trim)
        case 6:  # building blocks
            for level in (0.25, 0.7):
                shape = rod(size(0.2, 0.55), 0.5, size(0.1, 0.5), random.choice([3, 4, 4, 20]))
                toy.add(shape.scaled(y=size(0.5, 1)).at(size(-0.15, 0.15), 0, level - 0.25), trim)
        case 7:  # a figure
            toy.add(ball(0.35, 14).scaled(*size(0.7, 1.4, 3)).at(z=0.35), body)
            x = size(0, 0.3)
            toy.add(ball(size(0.18, 0.3), 14).at(x, 0, 0.8), body)
            for place in size((-0.3, 0.08, 0), (0.4, 0.25, 1), (3, 3)):
                toy.add(ball(size(0.06, 0.14), 8).at(*place).pair("y"), [body, trim][seed % 2])
        case _:
            return random_toy(seed)
    return toy


def _label(random, colours, printed=True):
    """Paint with a grain and, mostly, bands, words and spots, wrapped round the z axis."""
    sheet = np.full((128, 384, 3), colours[0], np.uint8)
    inks = [*colours[1:].tolist(), (30, 30, 35)]
    for _ in range(printed * random.choice([0, 3, 8, 16, 30, 60])):
        ink, (x, y) = inks[random.integers(4)], random.integers((384, 128)).tolist()
        wide, tall = random.integers(3, (70, 30)).tolist()
        match random.integers(7):
            case 0:
                cv2.rectangle(sheet, (0, y), (384, y + tall // 2), ink, -1)
            case 1:
                cv2.rectangle(sheet, (x, y), (x + wide, y + 2 * tall), ink, -1)
            case 2:
                cv2.ellipse(sheet, (x, y), (wide // 3, tall // 2), 5 * x, 0, 360, ink, -1)
            case _:
                word = "".join(random.choice(list(string.ascii_letters), 7))
                cv2.putText(sheet, word, (x - 40, y), 0, 0.2 + tall / 45, ink, 1 + tall // 15)
    if random.random() < 0.4:  # the same on the back
        sheet[:, 192:] = sheet[:, :192]
    grain = cv2.resize(random.normal(size=random.integers(3, 60, 2)), (384, 128))
    sheet = sheet * (1 + random.uniform(0, 0.09) * grain[..., None])
    over = random.random() < 0.6

    def paint(points):
        # The print runs on over a flat top.
        rows = (
            -127 * (points[..., 2] + 1.5 * (0.3 - abs(points[..., 1])).clip(0) * over) % 127
        ).astype(int)
        return sheet[rows, (azimuth(points) % 360 / 360 * 383).astype(int)]

    return paint


def round_product(seed):
    """A turned thing with parts that look alike from every side: a toy, a jar or a capped tub."""
    random = np.random.default_rng(seed)
    colours = (random.choice(_PALETTE, 4) * random.normal(1, 0.06, (4, 3))).clip(0, 255)
    waves, faint = random.normal(0, 15, (3, 40)), random.uniform(0, 0.004)
    toy, size = Toy(), random.uniform

    def plain(colour):
        return lambda at: colour * (1 + faint * np.sin(at @ waves).sum(axis=-1, keepdims=True))

    radii = size(0.15, 0.42, 6) if seed % 3 == 0 else size(0.3, 0.4) * size(0.95, 1, 6)
    wall = spline(np.c_[radii, np.linspace(0, 0.8, 6)], 40)
    toy.add(lathe([(0, 0), *wall, (0, 0.8)], 48).scaled(y=size(0.97, 1)), plain(colours[0]))
    if seed % 3:
        label = lathe(wall[random.integers(8) : random.integers(22, 36)] * (1.02, 1), 48)
        toy.add(label, _label(random, colours))
        cap = _PALETTE[0] if seed % 3 == 1 else colours[1]
        toy.add(rod(size(0.18, 0.34), size(0.12, 0.25), sides=48).at(z=0.8), plain(cap))
    return toy
