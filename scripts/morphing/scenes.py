"""Filming made-up objects on a turntable, with cameras, lights and backdrops of many kinds."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scripts.morphing import objects, raycast
from scripts.morphing.network import SIDE, blur, grid, warp
from scripts.morphing.objects import SHEETS, between, chance, rotation

PIXELS = grid(2 * SIDE).flatten(2)  # a frame is drawn at twice its size


class Cameras(NamedTuple):
    """For each take, one lens in four places round the object."""

    axes: Tensor
    eyes: Tensor
    lens: Tensor  # from a place in the picture to the slope of its ray
    centre: Tensor

    def rays(self, places):
        return functional.pad(self.lens @ (places - self.centre), (0, 0, 0, 1), value=1.0)

    def carry(self, places, depth, end):
        """Where the points at these places of the middle frame are in another."""
        points = self.axes[:, 1] @ (self.rays(places) * depth) + self.eyes[:, 1, :, None]
        seen = self.axes[:, end].mT @ (points - self.eyes[:, end, :, None])
        return self.lens.inverse() @ (seen[:, :2] / seen[:, 2:].clamp(min=0.1)) + self.centre


class Studio:
    """A take is four frames of a new object: a gap's start, its middle, any view, and its end."""

    def __init__(self):
        random = np.random.default_rng(0)
        atlas = np.block([[objects.sheet(random) for _ in range(SHEETS)] for _ in range(SHEETS)])
        self.atlas = torch.tensor(atlas)[None, None]

    def takes(self, n):
        """The frames, the gap's width, how far across it the third frame lies, and the flows."""
        width = between(2.5, 3.95, n, 1).where(chance(0.8, n, 1), between(0.7, 5, n, 1))
        width, share = width.exp().deg2rad(), between(0.04, 0.96, n, 1)
        shares = torch.cat([0 * share, 0 * share + 0.5, share, 0 * share + 1], 1)
        angles = width * shares + between(0, 7, n, 1)
        up = between(0, 0.5, n, 1, 1).where(chance(0.75, n, 1, 1), between(-0.2, 1.5, n, 1, 1))
        x, _, z = torch.eye(3)
        turns = rotation(angles[..., None] * z) @ rotation(-(math.pi / 2 + up) * x)
        distance = between(2.2, 6, n, 1, 1)
        eyes = -distance * turns[..., 2]

        centre, size, axes, quadric = objects.shapes(n)
        cropped = chance(0.25, n)  # each frame to the object, as COIL's photos are
        size[:, 0] = size[:, 0].where((~cropped & chance(0.8, n))[:, None], 1e-4)  # no platter
        inverse = (axes.mT / size[..., None])[:, None]
        origins = (inverse @ (eyes[:, :, None] - centre[:, None])[..., None])[..., 0]
        fixed = torch.cat([quadric, size, objects.paints(n)], 2)[:, None].expand(-1, 4, -1, -1)
        parts = torch.cat([(inverse @ turns[:, :, None]).flatten(3), origins, fixed], 3)

        askew = (chance(0.3, n) & ~cropped)[:, None, None]
        roll = 0.03 * torch.randn(n, 1, 1) + math.pi / 2 * chance(0.15, n, 1, 1)
        zoom = (between(-0.25, 0.3, n, 1, 1) + between(-0.3, 0.3, n, 1, 2)).exp().where(askew, 1.03)
        lens = rotation(askew * roll * z)[:, 0, :2, :2] * zoom / (distance**2 - 1).sqrt()
        cameras = Cameras(turns, eyes, lens, 0.12 * torch.randn(n, 2, 1) * askew)
        frames, flows = _framed(*self.draw(parts, cameras, distance, cropped), cameras, cropped)
        return (255 * frames).round().byte(), width, share, flows.half()

    def draw(self, parts, cameras, distance, dark):
        """The frames and their depths."""
        n, parts = len(parts), parts.flatten(0, 1)
        lamp = functional.normalize(0.6 * torch.randn(n, 3) - torch.tensor([0, 0.5, 1]), dim=1)
        gloss = [between(0.2, 0.8, n, 1), 0.7 * torch.rand(n, 1) ** 5, between(1.5, 4, n, 1).exp()]
        rays = cameras.rays(PIXELS).repeat_interleave(4, 0)
        light = torch.cat([lamp, *gloss], 1).repeat_interleave(4, 0)
        *planes, places = raycast.shade(rays, parts, raycast.nearest(rays, parts), light)
        depth, base, contrast, lit, shine, pattern = (
            x.view(n, 4, -1) for x in (*planes, self.paint(places))
        )
        frames = (base + contrast * pattern).clamp(0.03, 1.05) * lit + shine
        frames = (0.5 + (depth - distance) / 3).where(chance(0.02, n, 1, 1), frames)  # depth maps
        return frames.where(depth < raycast.FAR, self.backdrops(n, dark)), depth

    def paint(self, places):
        flat = places.nan_to_num().reshape(1, -1, places.shape[-2], 2)
        return functional.grid_sample(self.atlas, flat, align_corners=False).view(places.shape[:-1])

    def backdrops(self, n, dark):
        level = between(0, 1, n, 1) * (1 - 0.88 * dark[:, None])
        corners = between(0, 0.15, n, 1) * PIXELS.square().sum(1) * ~dark[:, None]
        places = torch.rand(n, 1, 2) * 1.8 - 0.9 + PIXELS.mT * between(0.3, 1, n, 1, 1) / SHEETS
        clutter = 0.4 * self.paint(places) * (chance(0.2, n) & ~dark)[:, None]
        return (level * (1 - corners) + clutter)[:, None]


def _framed(frames, depth, cameras, cropped):
    """The frames at their final size; and the flows from the middle to both ends, with a mask."""
    n, mask = len(frames), (depth < raycast.FAR).float()
    planes = torch.stack([frames, mask, mask * depth], 2).view(4 * n, 3, 2 * SIDE, -1)
    zooms, centres = _boxes(planes[:, 1:2], cropped.repeat_interleave(4))
    places = grid(2 * SIDE) * zooms + centres
    planes = warp(planes, places - grid(2 * SIDE))
    middle = torch.cat([places, planes[:, 1:]], 1)[1::4, :, 4::8, 4::8].flatten(2)
    here, mask, depth = middle.split([2, 1, 1], 1)
    zooms, centres = zooms.view(n, 4, 1, 1), centres.view(n, 4, 2, 1)
    ends = {end: cameras.carry(here, depth / (mask + 1e-6), end) for end in (0, 3)}
    start, *ends = ((at - centres[:, i]) / zooms[:, i] for i, at in ({1: here} | ends).items())
    flows = torch.cat([*((end - start) * (mask > 0) for end in ends), mask], 1)
    frames = functional.avg_pool2d(planes[:, :1], 2).view(n, 4, SIDE, SIDE).clamp(0, 1)
    return frames, flows.view(n, 5, SIDE // 4, -1).nan_to_num().clamp(-2, 2)


def _boxes(masks, framed):
    """The half side and centre of the square round each object, or of the whole frame."""
    seen = torch.stack([masks.amax(2), masks.amax(3)], 1)[:, :, 0] > 0
    places = grid(2 * SIDE)[0, 0, 0]
    low, high = places.where(seen, 1).amin(2), places.where(seen, -1).amax(2)
    zooms = ((high - low).amax(1, keepdim=True) / 1.96).clamp(min=0.2).where(framed[:, None], 1)
    return zooms[..., None, None], ((low + high) / 2 * framed[:, None])[..., None, None]


def photographed(frames):
    """The frames as one more camera would give them: softer, noisy, flickering or inverted."""
    n, frames = len(frames), frames / 255
    softness = between(0.1, 0.7, n, 1, 1, 1).where(
        chance(0.85, n, 1, 1, 1), between(0.5, 2, n, 1, 1, 1)
    )
    frames = blur(frames, softness * chance(0.5, n, 1, 1, 1) + 0.05, 4)
    frames = (frames + 1e-3) ** between(0.75, 1.3, n, 1, 1, 1)
    frames = frames * (1 + 0.02 * torch.rand(n, 1, 1, 1) ** 6 * torch.randn(n, 4, 1, 1))
    frames = (1 - frames).where(chance(0.05, n, 1, 1, 1), frames)
    return frames + (0.001 + 0.025 * torch.rand(n, 1, 1, 1) ** 8) * torch.randn_like(frames)
