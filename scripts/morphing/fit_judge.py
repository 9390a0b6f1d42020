"""Fit the network of imaging/morph_error.py, on made-up objects alone, and write it there.

    python -m scripts.morphing.fit_judge

It needs PyTorch and ONNX, and takes half an hour of two cores. Run scripts.fit_morphing after it.
"""

from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import nn
from torch.nn import functional

from scripts.morphing import arcs
from scripts.morphing.network import Residual, conv, layer, save

OBJECTS, EPOCHS, BATCH = 2400, 8, 32
HELD = 0.93  # the share of the gaps in which the bound holds


class Judge(nn.Module):
    """Each cell's log squared error: a bound on the worst view's, then each true view's."""

    def __init__(self, clues, channels=32):
        super().__init__()
        self.enter = nn.Sequential(
            layer(clues, channels, 1), layer(channels, channels, 2, 2), conv(channels, channels)
        )
        self.whole = conv(channels, channels, 1)
        self.leave = nn.Sequential(Residual(channels), conv(channels, 1 + len(arcs.SHARES), 1))

    def forward(self, clues):
        x = self.enter(clues)
        x = x + self.whole(x.relu().mean((2, 3), keepdim=True)).expand_as(x)
        return self.leave(x).clamp(max=10)


def loss(logs, errors):
    """The bound's quantile loss; and Poisson's deviance, which teaches where errors lie."""
    squares = functional.avg_pool2d(errors.square(), 2) + 1e-6
    worst = squares.mean((2, 3)).amax(1)
    miss = (logs[:, 0].exp().mean((1, 2)) / worst).log() / 2
    squares = torch.cat([squares.mean(1, keepdim=True), squares], 1)
    deviance = (logs.exp() - squares * (1 + logs - squares.log())).mean((1, 2, 3)) / worst
    return 3 * torch.maximum((1 - HELD) * miss, -HELD * miss).mean() + 0.3 * deviance.mean()


def fit(clues, errors):
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    judge = Judge(clues.shape[1]).to(memory_format=torch.channels_last)
    adam = torch.optim.AdamW(judge.parameters(), weight_decay=0.05)
    for step in range(steps := EPOCHS * len(clues) // BATCH):
        adam.param_groups[0]["lr"] = 4e-3 * min(20 * (step + 1) / steps, 1 - step / steps)
        rows = torch.randint(len(clues), (BATCH,))
        adam.zero_grad()
        loss(judge(clues[rows].float()), errors[rows].float()).backward()
        nn.utils.clip_grad_norm_(judge.parameters(), 1.0)
        adam.step()
    return judge


if __name__ == "__main__":
    lessons = Parallel(-1)(delayed(arcs.lessons)(number) for number in range(OBJECTS))
    clues, errors = (torch.from_numpy(np.concatenate(x)) for x in zip(*lessons, strict=True))
    path = Path(__file__).parents[2] / "active_vision/imaging/judge.onnx"
    save(fit(clues, errors), {"clues": clues[:1].float()}, ["output"], path)
