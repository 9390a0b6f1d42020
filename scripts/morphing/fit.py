"""Fit the networks that morph, on made-up objects alone, and write them into the package.

    python -m scripts.morphing.fit

It needs PyTorch, ONNX and a C++ compiler, and takes hours of one core.
Run fit_judge after it.
"""

from itertools import batched
from pathlib import Path

import torch
from torch import nn

from scripts.morphing import raycast, scenes
from scripts.morphing.network import Between, Pair, compose, export

TAKES, STEPS, BATCH = 14_000, 10_000, 10


def rms(difference):
    return (difference.square().mean((1, 2, 3)) + 1e-8).sqrt()


class Lesson(nn.Module):
    def __init__(self):
        super().__init__()
        self.pair, self.between = Pair(), Between()

    def forward(self, frames, width, share, flows):
        """The error of the views, over that of a cross-fade; and the error of the flows."""
        low, high = (f(frames[:, ::3], (1, 2, 3), True) for f in (torch.amin, torch.amax))
        first, middle, other, second = ((frames - low) / (high - low)).split(1, 1)
        motion, coarse = self.pair(first, second, width[..., None, None])
        *ends, twice = (x.repeat(2, 1, 1, 1) for x in (first, second, motion))
        share = torch.cat([0 * share + 0.5, share])[..., None, None]
        view, truth = compose(*ends, self.between(*ends, twice, share)), torch.cat([middle, other])
        errors = rms(view - truth) / (rms(torch.lerp(*ends, share) - truth) + 0.01)
        flows, mask = flows.float().split([4, 1], 1)
        missed = sum(((x - flows).square() + 1e-5) ** 0.4 for x in (motion[:, :4], coarse))
        return errors.mean(), (missed * mask).mean() / mask.mean()


def draw(takes):
    """A batch. Half of it is mirrored, which turns the table the other way."""
    rows = torch.randint(len(takes[0]), (BATCH,))
    frames, width, share, flows = (x[rows] for x in takes)
    mirrored, signs = scenes.chance(0.5, BATCH, 1, 1, 1), torch.tensor([-1, 1, -1, 1, 1])
    flows = (flows.flip(-1) * signs[:, None, None]).where(mirrored, flows)
    return scenes.photographed(frames.flip(-1).where(mirrored, frames)), width, share, flows


def orthogonalised(matrix):
    """By Newton-Schulz iteration, as in Muon (Jordan et al., 2024).

    PyTorch's own Muon takes no convolutions, and its half precision is slow on most CPUs.
    """
    tall = len(matrix) > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(5):
        square = x @ x.T
        x = x.addmm(square.addmm(square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T * (x.shape[1] / len(x)) ** 0.5 if tall else x


def fit(lesson, takes, progress):
    """Take a step for each share of the way in `progress`, and yield its error."""
    inner = [p for p in lesson.parameters() if p.ndim == 4 and min(p.shape[:2]) > 24]
    inner = {p: torch.zeros_like(p) for p in inner}  # Muon's, with their momenta
    adam = torch.optim.Adam([p for p in lesson.parameters() if p not in inner], betas=(0.9, 0.99))
    for done in progress:
        adam.param_groups[0]["lr"] = rate = 1.6e-3 * min(0.02 + 100 * done, 1 - done)
        lesson.zero_grad()
        error, missed = lesson(*draw(takes))
        # True flow teaches at first. Later the views alone do, since shading does not turn.
        (error + (2 * max(1 - 2.5 * done, 0) ** 2 + 0.02) * missed).backward()
        nn.utils.clip_grad_norm_(lesson.parameters(), 1.0)
        with torch.no_grad():
            for p, momentum in inner.items():
                change = p.grad.lerp(momentum.lerp_(p.grad, 0.05), 0.95)
                p -= 4 * rate * (orthogonalised(change.flatten(1)).view_as(p) + 0.02 * p)
        adam.step()
        yield error.item()


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    raycast.closer, raycast.shade = map(torch.compile, (raycast.closer, raycast.shade))
    studio, lesson = scenes.Studio(), Lesson().to(memory_format=torch.channels_last)
    takes = [*map(torch.cat, zip(*(studio.takes(8) for _ in range(TAKES // 8)), strict=True))]
    steps = fit(lesson, takes, (step / STEPS for step in range(STEPS)))
    for errors in batched(steps, STEPS // 10, strict=False):
        print(f"The error is {sum(errors) / len(errors):.3f} of a cross-fade's.", flush=True)
    export(lesson.pair, lesson.between, Path(__file__).parents[2] / "active_vision/imaging")
