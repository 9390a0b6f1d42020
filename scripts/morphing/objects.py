"""Made-up objects, a batch at a time. No photograph or scan is used.

An object is a heap of parts. Each part is a cube cut by a quadric, which makes balls, rods, boxes,
domes and wedges. Its paint is one sheet of an atlas.
"""

import math
import string

import cv2
import numpy as np
import torch
from torch.nn import functional

PARTS, SHEETS = 24, 40  # in an object, and along each side of the atlas
# x, y, z of the squares, then of the linear terms; the quadric is where their sum is at most 1.
QUADRICS = {
    "ball": (1, 1, 1, 0, 0, 0),
    "rod": (1, 1, 0.02, 0, 0, 0),
    "barrel": (1, 1, 0.4, 0, 0, 0),
    "dome": (1.9, 1.9, 0.05, 0, 0, 0.93),
    "bowl": (1.3, 1.3, 0.3, 0, 0, -0.6),
    "box": (0.3, 0.3, 0.3, 0, 0, 0),
    "worn box": (0.52, 0.52, 0.5, 0, 0, 0),
    "wedge": (0.05, 0.05, 0.05, 1.5, 0, 1.5),
}


def sheet(random):
    """Paint about 0: stripes, spots, print or blotches, with a grain."""
    paint, ink = np.full((256, 256), 128, np.uint8), int(random.integers(256))
    match random.integers(7):
        case 0:
            for x in np.arange(0, 256, period := 256 / random.integers(2, 24)):
                paint[:, int(x) : int(x + period * random.uniform(0.4, 0.5))] = ink
            paint = paint.T if random.random() < 0.4 else paint
        case 1:
            noise = random.normal(size=random.integers(4, 24, 2))
            paint[cv2.resize(noise, (256, 256), interpolation=cv2.INTER_CUBIC) > 0.5] = ink
        case 2:
            radius = int(random.integers(3, 18))
            for centre in random.integers(256, size=(random.integers(3, 50), 2)).tolist():
                cv2.circle(paint, centre, radius, ink, -1)
        case 3 | 4 | 5:
            for _ in range(random.choice([4, 10, 25, 60, 150])):
                x, y, ink = random.integers(256, size=3).tolist()
                wide, tall = (2 * 25 ** random.random(2)).astype(int).tolist()
                word = "".join(random.choice([*string.ascii_letters], 9))
                match random.integers(4):
                    case 0:
                        cv2.rectangle(paint, (x - wide, y), (x + wide, y + tall), ink, -1)
                    case 1:
                        cv2.ellipse(paint, (x, y), (wide, tall), 5 * x, 0, 360, ink, -1)
                    case _:
                        cv2.putText(
                            paint, word, (x - 60, y), 0, 0.3 + tall / 35, ink, 1 + tall // 14
                        )
    grain = sum(
        cv2.resize(random.normal(size=random.integers(cells // 4, cells, 2)), (256, 256))
        * (0.25 * random.random() ** 4)
        for cells in (12, 40, 128)
    )
    return np.float32(paint / 128 - 1 + grain)


def between(low, high, *shape):
    return low + (high - low) * torch.rand(shape)


def chance(share, *shape):
    return torch.rand(shape) < share


def rotation(vector):
    x, y, z = vector.unbind(-1)
    zero = torch.zeros_like(x)
    skew = torch.stack([zero, -z, y, z, zero, -x, -y, x, zero], -1).unflatten(-1, (3, 3))
    angle = vector.norm(dim=-1)[..., None, None] / math.pi
    return torch.eye(3) + angle.sinc() * skew + (angle / 2).sinc() ** 2 / 2 * skew @ skew


def shapes(n):
    """The centre, half sizes, axes and quadric of each part; part 0 is the platter."""
    centre, size = torch.zeros(n, PARTS, 3), torch.zeros(n, PARTS, 3)
    axes, kind = torch.eye(3).repeat(n, PARTS, 1, 1), torch.randint(len(QUADRICS), (n, PARTS))
    organic, mirrored, rows = chance(0.4, n), chance(0.6, n), torch.arange(n)
    size[:, 1] = between(0.25, 1, n, 3)
    size[:, 1, 1] = size[:, 1, 1].where(chance(0.7, n), size[:, 1, 0])
    axes[:, 1] = rotation(torch.randn(n, 3) * chance(0.25, n, 1))
    curl, slim = 0.5 * torch.randn(n, 3), between(0.4, 1.3, n, 1)
    for part in range(2, PARTS):
        # It sits on the surface of an earlier part, or goes on from the tip of the one before.
        host = (1 + (part - 1) * torch.rand(n) ** 3).long()
        out = functional.normalize(torch.randn(n, 3), dim=1)
        stacked = chance(0.5 * (part < 4), n, 1)
        out = torch.tensor([0.0, 0, 1]).where(stacked, out)
        out = axes[rows, host] @ (out * size[rows, host])[..., None]
        place = centre[rows, host] + out[..., 0]
        scale = (0.75 if part < 4 else 0.45) * between(-1.4, 0, n, 1).exp()
        extent = scale * between(0.35, 1.2, n, 3)
        limb = chance(0.4, n, 1) & ~stacked
        extent = torch.cat([0.3 * slim * extent[:, [0, 0]], 1.5 * scale], 1).where(limb, extent)
        extent = extent[:, [0, 0, 2]].where(chance(0.5, n, 1), extent)
        free = torch.randn(n, 3) * (organic[:, None] | chance(0.3, n, 1))
        turn = rotation((free + math.pi / 2 * torch.eye(3)[torch.randint(3, (n,))]) * ~stacked)
        chained = chance(0.35 * (part > 4), n, 1)
        bent = axes[:, part - 1] @ rotation(curl + 0.2 * torch.randn(n, 3))
        shorter = size[:, part - 1] * between(0.7, 1, n, 1)
        tip = centre[:, part - 1] + 0.7 * axes[:, part - 1, :, 2] * size[:, part - 1, 2:]
        place = (tip + 0.7 * bent[..., 2] * shorter[:, 2:]).where(chained, place)
        extent, turn = shorter.where(chained, extent), bent.where(chained[..., None], turn)
        twin, flip = (mirrored & (part % 2 == 1) & (part > 4))[:, None], torch.tensor([1.0, -1, 1])
        centre[:, part] = (centre[:, part - 1] * flip).where(twin, place)
        size[:, part] = size[:, part - 1].where(twin, extent)
        axes[:, part] = (flip[:, None] * axes[:, part - 1]).where(twin[..., None], turn)
        kind[:, part] = kind[:, part - 1].where((twin | chained)[:, 0], kind[:, part])
    kind = kind * ~(organic[:, None] & chance(0.9, n, PARTS))
    kind[:, 0] = 1
    return *_on_platter(centre, size, axes), axes, torch.tensor([*QUADRICS.values()])[kind]


def _on_platter(centre, size, axes):
    """Keep some of the parts, fit those into the unit sphere, and put the platter under them."""
    n, order = len(centre), torch.arange(PARTS)
    kept = between(1, 1.5 * PARTS, n, 1) * between(0.1, 1.5, n, 1).clamp(max=1)
    bodiless = chance(0.06, n, 1) & (order > 0) & (order < 4)
    absent = ((order > kept) & (order > 1) | bodiless)[..., None]
    centre, size = centre * ~absent, size.where(~absent, 0.005)
    reach = (axes * size[..., None, :]).norm(dim=-1)
    low, high = (centre - reach).amin(1, keepdim=True), (centre + reach).amax(1, keepdim=True)
    centre = centre - (low + high) / 2
    radius = (centre.abs() + 0.7 * reach).norm(dim=-1).amax(1) * between(1, 1.25, n)
    radius = radius[:, None, None]
    centre, size, floor = centre / radius, size / radius, ((low - high) / 2 / radius)[:, 0, 2]
    centre[..., :2] += 0.04 * torch.randn(n, 1, 2)
    thickness = between(0.015, 0.06, n)
    centre[:, 0] = functional.pad((floor - thickness)[:, None], (2, 0))
    wide = ((1 - floor**2).clamp(min=0.2).sqrt() * between(0.8, 1.05, n))[:, None]
    size[:, 0] = torch.cat([wide, wide, thickness[:, None]], 1)
    return centre, size


def paints(n):
    """For each part: its shade, its pattern's contrast, how that is laid on, and which it is."""
    shade = between(0.05, 1, n, PARTS).where(
        chance(between(0, 1, n, 1) ** 2, n, PARTS), between(0.1, 1, n, 1)
    )
    contrast = (
        between(0, 1.1, n, 1) * chance(0.85, n, 1) * chance(between(0.3, 1.5, n, 1), n, PARTS)
    )
    contrast[:, 0] *= chance(0.15, n)
    shade[:, 0] = between(0.1, 0.9, n)
    own = chance(between(0, 1, n, 1) ** 2, n, PARTS)[..., None]
    which = torch.randint(SHEETS, (n, PARTS, 2)).where(own, torch.randint(SHEETS, (n, 1, 2)))
    scale = between(0.25, 1, n, 1).expand(-1, PARTS)
    laying = torch.stack(
        [shade, contrast, scale, between(-1, 1, n, PARTS), torch.rand(n, PARTS)], 2
    )
    return torch.cat([laying, which], 2)
