"""Drawing objects by ray casting. A vector is a list of its three planes, which compiles well.

A part is a row of numbers: 9 that turn a ray into the part's own axes, the eye's place there (3),
its quadric (6), its half sizes (3), and its paint.
"""

import math

import torch

from scripts.morphing.objects import PARTS, SHEETS

FAR = 99  # the depth of a miss


def dot(one, other):
    return sum(x * y for x, y in zip(one, other, strict=True))


def strike(ray, part):
    """Where a ray enters a part: its depth, the point in the part, and whether on the cube."""
    towards = [dot(part[3 * n : 3 * n + 3], ray) for n in range(3)]
    start = -dot(part[9:12], towards) / dot(towards, towards)  # from close by, for precision
    near = [o + start * d for o, d in zip(part[9:12], towards, strict=True)]
    squares, linear = part[12:15], part[15:18]
    a = dot(squares, [d * d for d in towards])
    b = dot(squares, [o * d for o, d in zip(near, towards, strict=True)]) + dot(linear, towards) / 2
    c = dot(squares, [o * o for o in near]) + dot(linear, near) - 1
    root = (b * b - a * c).sqrt()  # not a number, for a miss
    first, leave = (-b - root) / a, (-b + root) / a
    enter = first
    for o, d in zip(near, towards, strict=True):
        enter, leave = enter.maximum(-o / d - 1 / d.abs()), leave.minimum(-o / d + 1 / d.abs())
    point = [o + enter * d for o, d in zip(near, towards, strict=True)]
    return (start + enter).where(enter < leave, FAR), point, enter > first


def closer(rays, part, number, best):
    """The nearer of `best` and this part, as a depth with the part's number in its last bits."""
    depth = strike(rays.unbind(1), part[..., None].unbind(1))[0]
    return best.minimum((depth * 65536).int() * 32 + number)


def nearest(rays, parts):
    best = torch.full_like(rays[:, 0], 2**31 - 1, dtype=torch.int32)
    for number, part in zip(torch.arange(PARTS).int(), parts.unbind(1), strict=True):
        best = closer(rays, part.clone(), number.clone(), best)
    return (best % 32).long()


def shade(rays, parts, chosen, light):
    """The depth, the light, the highlight and the place in the paint of each pixel."""
    frames = torch.arange(len(parts))[:, None]
    part = [column[frames, chosen] for column in parts.unbind(2)]
    depth, point, flat = strike(rays.unbind(1), part)
    normal = [
        (x.sign() * (x.abs() > 0.9995)).where(flat, 2 * square * x + linear)
        for x, square, linear in zip(point, part[12:15], part[15:18], strict=True)
    ]
    normal = [dot(part[n:9:3], normal) for n in range(3)]
    length = (dot(normal, normal) + 1e-12).rsqrt()
    *towards, ambient, gloss, sharpness = light[..., None].unbind(1)
    lit = (dot(normal, towards) * length).clamp(min=0)
    shine = gloss * (towards[2] - 2 * lit * normal[2] * length).clamp(0, 1) ** sharpness
    x, y, z = (value * size for value, size in zip(point, part[18:21], strict=True))
    base, contrast, scale, slant, shift, column, row = part[21:]
    wrapped = torch.atan2(point[1], point[0]) / (2 * math.pi) * (6 * part[18] * scale).ceil()
    u = wrapped.where(slant > 0.3, scale * (x + (2 * slant + 0.7) * y)) + shift
    v = 7 * shift - scale * (z + y * (point[2] > 0.9995))
    place = torch.stack([column + u % 1, row + v % 1], -1) * (2 / SHEETS) - 1
    return depth, base, contrast, ambient + (1 - ambient) * lit, shine, place
