"""The layers of the two networks that imaging/morphing.py runs, and their export to ONNX.

`Pair` runs once for two pictures, and `Between` once for each view between them. Both estimate
flow from the missing view outwards, coarse to fine, as IFRNet does (Kong et al., CVPR 2022).
Flows are in halves of the picture's side, to the right and down.
"""

import onnx
import torch
from torch import nn
from torch.nn import functional

SIDE = 128
_MEMORY = 16  # channels that `Pair` hands to `Between`
_REACH = 3, 10  # of the search for matches, up and across, in cells of four pixels
_SHIFTS = torch.cartesian_prod(*(torch.arange(-r, r + 1.0) for r in _REACH)).norm(dim=1)[
    :, None, None
]
_FASTEST = 24  # cells for each radian: one and a half times the picture's half side


def grid(side):
    centres = (2 * torch.arange(side) + 1) / side - 1
    return torch.stack([centres.expand(side, -1), centres[:, None].expand(-1, side)])[None]


def warp(image, flow, mode="bilinear"):
    places = (grid(int(flow.shape[-1])) + flow).permute(0, 2, 3, 1)
    return functional.grid_sample(image, places, mode, "border", align_corners=False)


def enlarge(image, times):
    return functional.interpolate(image, scale_factor=times, mode="bilinear")


def conv(inputs, outputs, side=3, stride=1):
    return nn.Conv2d(inputs, outputs, side, stride, (side - stride + 1) // 2)


def layer(*shape):
    made = conv(*shape)
    nn.init.kaiming_normal_(made.weight)
    return nn.Sequential(made, nn.ReLU())


def quiet(*shape):
    """A layer that starts by changing almost nothing."""
    made = conv(*shape)
    made.weight.data *= 0.1
    made.bias.data *= 0
    return made


class Residual(nn.Sequential):
    def __init__(self, channels):
        super().__init__(layer(channels, channels), quiet(channels, channels))

    def forward(self, x):
        return (x + super().forward(x)).relu()


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.fine = nn.Sequential(layer(1, 16, 4, 2), layer(16, 32, 3, 2), layer(32, 32))
        self.coarse, self.keys = layer(32, 40, 3, 2), conv(32, 16, 1)
        self.costs = layer((2 * _REACH[0] + 1) * (2 * _REACH[1] + 1), 64, 2, 2)
        self.enter = nn.Sequential(layer(64 + 80 + 4, 96, 1), layer(96, 96))
        self.down = nn.Sequential(layer(96, 112, 3, 2), Residual(112))
        self.whole, self.up = quiet(112, 112, 1), nn.Sequential(Residual(112), conv(112, 96, 1))
        self.leave, self.rough = Residual(96), quiet(96, 4 + 28, 1)
        self.refine = nn.Sequential(layer(64 + 28 + 4, 48, 1), layer(48, 48), Residual(48))
        self.out = quiet(48, 4 + _MEMORY, 1)

    def matches(self, first, second):
        """How alike the points on opposite sides of each cell are, one in each picture."""
        cells, up = SIDE // 4, _REACH[0]
        first, second = (functional.normalize(x, dim=1) for x in (first, second))
        second = functional.pad(second, (0, 0, up, up))
        rows = torch.cat([second[:, :, n : n + cells] for n in range(2 * up + 1)], 3)
        every = first.permute(0, 2, 3, 1) @ rows.transpose(1, 2)  # each cell with the rows near it
        down, right = (torch.arange(-r, r + 1)[:, None] for r in _REACH)
        here = torch.arange(cells)
        y, x, on = ((here - d).clamp(0, cells - 1) for d in (down // 2, right // 2, -right // 2))
        near = (y * cells * (2 * up + 1) + down + up) * cells
        pairs = near[:, None, :, None] + (x * (2 * up + 1) * cells + on)[:, None]
        return (
            every.flatten(1)
            .index_select(1, pairs.flatten().int())
            .view(len(first), -1, cells, cells)
        )

    def forward(self, first, second, width):
        """The flows from the middle view to both pictures, with a memory; and the coarse flows.

        The pictures span 0 to 1, and `width` is the angle between them, in radians.
        """
        both = self.fine(4 * torch.cat([first, second]) - 2)
        fine, keys, coarse = (x.chunk(2) for x in (both, self.keys(both), self.coarse(both)))
        zero = 0 * first[:, :, ::8, ::8]
        places = grid(SIDE // 8) + zero
        facts = [places, zero + 2 * width, zero + width.log()]
        # A point cannot outrun the table's rim, however well a stripe further on may match.
        within = (1 + _FASTEST * width - _SHIFTS).clamp(0, 1)
        x = self.enter(torch.cat([self.costs(self.matches(*keys) * within), *coarse, *facts], 1))
        low = self.down(x)
        low = low + self.whole(low.mean((2, 3), keepdim=True)).expand_as(low)
        x = self.leave(x + enlarge(self.up(low), 2))
        rough = enlarge(self.rough(x), 2)
        flows = 0.1 * rough[:, :4]
        seen = [warp(fine[0], flows[:, :2]), warp(fine[1], flows[:, 2:])]
        out = self.out(self.refine(torch.cat([*seen, rough], 1)))
        return torch.cat([flows + 0.03 * out[:, :4], out[:, 4:]], 1), flows


class Between(nn.Module):
    """OpenCV convolves 48 channels faster than 40."""

    def __init__(self):
        super().__init__()
        self.pictures, self.motion = conv(2, 48, 4, 4), conv(4 + _MEMORY + 2, 48, 1)
        self.body = nn.Sequential(nn.ReLU(), layer(48, 48), Residual(48), quiet(48, 4 * 6, 1))

    def forward(self, first, second, motion, share):
        """At half size: the flow to each picture, the second's weight, and how far to blur."""
        time = 2 * share - 1

        def travelled(motion):  # along the parabola through a point's three places
            return motion[:, :2] * (time * (time - 1) / 2) + motion[:, 2:4] * (
                time * (time + 1) / 2
            )

        motion = warp(motion, -travelled(warp(motion[:, :4], -travelled(motion))))
        moved = travelled(motion)
        flows = motion[:, :4] - torch.cat([moved, moved], 1)
        large = enlarge(flows, 4)
        seen = torch.cat([warp(first, large[:, :2]), warp(second, large[:, 2:])], 1)
        zero, freedom = 0 * motion[:, :1], 1 - time * time
        facts = torch.cat([10 * flows, motion[:, 4:], zero + time, zero + freedom], 1)
        out = self.body(self.pictures(4 * seen - 2) + self.motion(facts))
        out = functional.pixel_shuffle(out, 2)
        flows = enlarge(flows, 2) + 0.03 * freedom * out[:, :4]
        weight = torch.sigmoid(out[:, 4:5] + (share / (1 - share)).log())
        return torch.cat([flows, weight, freedom * torch.sigmoid(out[:, 5:] - 2)], 1)


def compose(first, second, recipe):
    """The view that `Between` describes, as imaging/morphing.py makes it."""
    flows, weight, doubt = enlarge(recipe, 2).split([4, 1, 1], 1)
    view = warp(first, flows[:, :2], "bicubic")
    view = view + weight * (warp(second, flows[:, 2:], "bicubic") - view)
    return view + doubt * (blur(view, 2.0) - view)


def blur(image, sigma, reach=6):
    taps = torch.exp(-0.5 * (torch.arange(-reach, reach + 1) / sigma) ** 2)
    taps = taps / taps.sum(-1, keepdim=True)
    for _ in range(2):
        padded, side = functional.pad(image, (reach, reach, 0, 0), "reflect"), image.shape[-1]
        image = sum(
            taps[..., n : n + 1] * padded[..., n : n + side] for n in range(2 * reach + 1)
        ).mT
    return image


def export(pair, between, folder):
    picture, number = torch.rand(1, 1, SIDE, SIDE), torch.full((1, 1, 1, 1), 0.5)
    motion = pair(picture, picture, number)[0].detach()
    for name, network, inputs, outputs in (
        ("pair", pair, {"width": number}, ["output", "coarse"]),
        ("between", between, {"motion": motion, "share": number}, ["output"]),
    ):
        inputs = {"first": picture, "second": picture.clone()} | inputs
        save(network, inputs, outputs, folder / f"{name}.onnx")


def save(network, inputs, outputs, path):
    names = {"input_names": [*inputs], "output_names": outputs}
    torch.onnx.export(network.eval(), (*inputs.values(),), path, dynamo=False, **names)
    onnx.save(_halved(onnx.load(path)), path)


def _halved(model):
    """Store the weights in half precision."""
    for weights in model.graph.initializer:
        name, half = weights.name, onnx.numpy_helper.to_array(weights).astype("f2")
        cast = onnx.helper.make_node("Cast", [f"{name}.half"], [name], to=weights.data_type)
        weights.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
        model.graph.node.insert(0, cast)
    return model
