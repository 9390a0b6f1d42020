"""Learn the network that embeds a picture's parts, and write recognition/embedding.npz.

python -m scripts.fit_embedding

It needs PyTorch. It learns from rendered look-alikes alone, so that a part lies near some part of
its own object's views, and near none of another's. Run scripts.fit_recognition after it.
"""

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from active_vision.imaging.augmentation import clutter
from active_vision.imaging.features import greyed, halved, patches
from active_vision.recognition.format_1 import blurred_frame
from active_vision.recognition.parts import CELLS
from active_vision.recognition.views import FRAME, GRID
from scripts.recognition_objects import FITTED, LOOK_ALIKES, SIDE, rendered
from scripts.toys.families import MEMBERS

FAMILIES, STEPS = 64, 12000
RIVALS = 8  # the objects in a step. Each has two enrolled views and two queries between them.
LAYERS = [(21, 64, 4), (64, 64, 3), (64, 64, 3), (64, 35, 1)]  # inputs, outputs and kernel
random = np.random.default_rng(0)


class Lessons:
    """Pictures of one family at a time, in a new colour and setting."""

    def __init__(self):
        self.turns = np.empty((FAMILIES * MEMBERS, 36, SIDE, SIDE, 4), np.uint8)
        for seed, turn in enumerate(self.turns, LOOK_ALIKES):
            pictures, masks = rendered(seed)
            turn[..., :3], turn[..., 3] = pictures * masks[..., None], 255 * masks
        self.scenes = np.array([self.scene() for _ in range(6000)])
        self.grains = random.standard_normal((200, FRAME, FRAME, 1), "f4").repeat(3, 3)

    def scene(self):
        """Dead leaves among objects, or noise like gravel and grass, or leaves out of focus."""
        scene = clutter(FRAME, random)
        match random.integers(4):
            case 0:
                for _ in range(3):
                    view = self.turns[tuple(random.integers(self.turns.shape[:2]))]
                    centre, turn = random.uniform(-30, 90, 2), random.uniform(0, 360)
                    move = cv2.getRotationMatrix2D(centre, turn, random.uniform(0.6, 2))
                    view = cv2.warpAffine(view, move, (FRAME, FRAME))
                    scene = np.where(view[..., 3:] > 200, view[..., :3], scene)
            case 1:
                scene = scene[0, 0]
                for cells in (6, 20, FRAME):
                    noise = random.normal(size=(*random.integers(cells // 2, cells + 1, 2), 1))
                    noise = noise * random.normal(1, 0.25, 3) * random.uniform(0, 35)
                    scene = scene + cv2.resize(noise, (FRAME, FRAME), interpolation=cv2.INTER_CUBIC)
            case _:
                scene = cv2.GaussianBlur(scene, (0, 0), 0.2 * 2 ** random.uniform(0, 4))
                contrast = random.uniform(0.2, 1)
                scene = contrast * scene + (1 - contrast) * scene[0, 0]
        return scene.clip(0, 255).astype(np.uint8)

    def shot(self, view, colours, zoom, backdrop, query):
        """A frame, and the share of each pixel that shows the object."""
        shift, change = random.normal(0, 0.5, 2), random.integers(10) if query else None
        if query and random.random() < 0.6:
            zoom = zoom * np.exp(random.normal(0, 0.04) + random.normal(0, 0.02, 2))
            shift = random.uniform(-4, 4, 2)
        move = np.c_[np.diag(zoom), (1 - zoom) * (SIDE - 1) / 2 + shift]
        view = halved(cv2.warpAffine(view, move, (SIDE, SIDE))).astype("f4")
        frame, cover = cv2.transform(view, np.c_[colours, [0, 0, 0]]), view[..., 3] / 255
        if change in (0, 1, 2, 3):
            backdrop = random.choice(self.scenes) if change else random.uniform(0, 320, 3)
        frame = frame.clip(0, 255) + (1 - cover[..., None]) * np.float32(backdrop).clip(0, 255)
        if change in (4, 5):
            centre, reach = random.integers(16, 48, 2), random.integers(5, 17, 2)
            part = tuple(map(slice, centre - reach, centre + reach, strict=True))
            frame[part], cover[part] = random.choice(self.scenes)[part], 0
        if query and random.random() < 0.5:
            frame *= random.uniform(0.6, 1.3)
            if random.random() < 0.4:  # another white balance, black level and focus
                light = np.c_[np.diag(random.normal(1, 0.015, 3)), [random.normal(0, 8)] * 3]
                blur = random.uniform(0.2, 0.8)
                frame = cv2.GaussianBlur(cv2.transform(frame, light), (3, 3), blur)
        frame += random.choice(self.grains) * random.uniform(0, 1.5)
        return cv2.convertScaleAbs(frame.clip(0)), cover

    def step(self):
        """The patches and covers of all the views, and then of all the queries."""
        grey, blurred, matched, thin, lit, busy = random.random(6) < (
            0.25,
            0.06,
            0.8,
            0.3,
            0.2,
            0.05,
        )
        backdrop = random.normal(random.uniform(30, 240), 12, 3) if lit else random.uniform(0, 30)
        backdrop = random.choice(self.scenes) if busy else backdrop
        tint = np.ones(3) if grey else random.uniform(0.15, 1, 3)
        mean, spread = tint / tint.max() * random.uniform(35, 200), random.uniform(0, 0.08)
        faded = np.sqrt(random.random()) * matched
        mixed = (1 - faded) * random.permutation(np.eye(3)) + faded / 3
        zoom, views, queries = random.uniform(0.55, 1, 2) if thin else np.ones(2), [], []
        for member in MEMBERS * random.integers(FAMILIES) + random.permutation(MEMBERS)[:RIVALS]:
            turn, colours = self.turns[member], mixed * random.uniform(0.8, 1.4)
            if matched:  # all get about the same mean colour
                sums = turn[::9, ::8, ::8].sum(axis=(0, 1, 2))
                wanted = mean * random.normal(1, spread, 3) * random.normal(1, 0.06)
                colours = mixed * (wanted * sums[3] / 255 / (mixed @ sums[:3]))[:, None]
            first, gap = random.integers(36), random.choice([3, 4, 5, 5, 5, 6, 9])
            setting = colours, zoom * (random.choice([1, -1]), 1), backdrop
            views += [self.shot(turn[first - n], *setting, False) for n in (0, gap)]
            queries += [
                self.shot(turn[first - n], *setting, True) for n in random.integers(1, gap, 2)
            ]
        frames, covers = zip(*views, *queries, strict=True)
        frames = map(greyed, frames) if grey else frames
        rows = [patches(blurred_frame(frame) if blurred else frame) for frame in frames]
        covers = [halved(halved(cover)).ravel() for cover in covers]
        return torch.tensor(np.array(rows)), torch.tensor(np.array(covers))


class Network(nn.Module):
    """What `parts.embed` computes, with batch normalisation."""

    def __init__(self, deviations):
        super().__init__()
        self.deviations = deviations
        self.kernels = nn.ParameterList(nn.Linear(k * k * i, o).weight for i, o, k in LAYERS)
        self.norms = nn.ModuleList(nn.BatchNorm2d(o) for _, o, _ in LAYERS[:-1])
        self.bias = nn.Parameter(torch.tensor([4.0, 4.0] + [0.0] * (LAYERS[-1][1] - 2)))
        self.metric = nn.Parameter(torch.tensor([1.0, 0.3, 3.0]))  # down, across and appearance
        self.vote = nn.Parameter(torch.tensor([2.4, 2.0, -3.5]))

    def forward(self, rows):
        x = (rows / self.deviations).view(len(rows), GRID, GRID, -1).permute(0, 3, 1, 2)
        with torch.autocast("cpu", torch.bfloat16):
            for n, (inputs, _, side) in enumerate(LAYERS):
                kernel = self.kernels[n].view(-1, side, side, inputs).permute(0, 3, 1, 2)
                x = functional.conv2d(x, kernel, None, 1 if n else 2, (side - 1) // 2)
                x = self.norms[n](x).relu() if n < len(self.norms) else x
        x = x.permute(0, 2, 3, 1).flatten(1, 2).float() + self.bias
        places = (torch.tensor(CELLS) * self.metric[:2]).expand(len(x), -1, -1)
        looks = self.metric[2] * functional.normalize(x[..., 3:], dim=2)
        return torch.cat([x[..., :3], looks, places], 2)

    @torch.no_grad()
    def arrays(self):
        """Each layer as one matrix with its bias first, and the normalisation folded in."""
        gains = [norm.weight / (norm.running_var + norm.eps).sqrt() for norm in self.norms]
        biases = [n.bias - g * n.running_mean for n, g in zip(self.norms, gains, strict=True)]
        kernels = [k.T * g for k, g in zip(self.kernels, [*gains, 1], strict=True)]
        kernels[0] /= self.deviations.repeat(LAYERS[0][2] ** 2)[:, None]
        layers = map(torch.vstack, zip([*biases, self.bias], kernels, strict=True))
        return [array.detach().half().numpy() for array in (self.metric, *layers)]


def log_odds(parts, radius, sets, absent):
    """That each part is in each set: its radius, less the squared distance to the nearest there."""
    points, sets = parts.flatten(0, 1)[:, 3:], sets[..., 3:]
    with torch.no_grad():
        offsets = -0.5 * sets.square().sum(2, keepdim=True) - 99 * absent[..., None]
        left, rights = functional.pad(points, (0, 1), value=1.0), torch.cat([sets, offsets], 2).mT
        nearest = np.array([(left @ right).numpy().argmax(1) for right in rights.contiguous()])
        nearest = torch.tensor(nearest) + sets.shape[1] * torch.arange(len(sets))[:, None]
    found = sets.flatten(0, 1).index_select(0, nearest.flatten()).view(*nearest.shape, -1)
    return parts[..., radius] - (found - points).square().sum(2).view(len(sets), len(parts), -1)


def loss(network, rows, covers):
    """Cross entropies: of parts sought each way, of their vote, and of what shows an object."""
    views, queries = network(rows).chunk(2)
    views, on_views = views.reshape(RIVALS, -1, views.shape[2]), covers.chunk(2)[0].view(RIVALS, -1)
    on_queries = (2 * covers.chunk(2)[1]).clamp(max=1)

    def sample(weights, count):
        return torch.multinomial(weights + 1e-4, count, replacement=True)

    asked = torch.cat([sample(on_queries, 40), sample(1 - on_queries, 16)], 1)
    shown = queries.take_along_dim(asked[..., None], 1)
    known = views.take_along_dim(sample(on_views, 64)[..., None], 1)
    explained = log_odds(shown, 0, views, on_views < 0.25)  # by object, query and part
    found = log_odds(known, 1, queries, 0 * on_queries).transpose(0, 1)
    means = [functional.softplus(x).mean(2) for x in (explained[..., :40], found)]
    votes = torch.stack(means, 2) @ network.vote[:2, None] + network.vote[2]
    same = torch.eye(RIVALS).repeat_interleave(2, 1)[..., None]
    entropy, weights = functional.binary_cross_entropy_with_logits, 1 + 2 * same
    return (
        entropy(explained, same * on_queries.gather(1, asked), weights)
        + entropy(found, same.expand_as(found), weights) / 2
        + entropy(votes, same, weights)
        + entropy(queries[..., 2], on_queries) / 2
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    lessons, losses = Lessons(), []
    network = Network(torch.cat([lessons.step()[0] for _ in range(20)]).std((0, 1)))
    optimisers = [
        torch.optim.Muon(network.kernels, lr=0.02, weight_decay=0.02, momentum=0.9),
        torch.optim.Adam([p for p in network.parameters() if p.ndim == 1], lr=0.005),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda n: min(n / 30, 1 - n / STEPS))
        for each in optimisers
    ]
    for step in range(1, STEPS + 1):
        network.zero_grad()
        (value := loss(network, *lessons.step())).backward()
        for each in optimisers + schedules:
            each.step()
        losses.append(value.item())
        if step % (STEPS // 10) == 0:
            print(f"Step {step}: the loss is {np.mean(losses[-STEPS // 10 :]):.3f}", flush=True)
    np.savez(FITTED.with_name("embedding.npz"), *network.arrays())
