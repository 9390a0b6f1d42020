"""Active recognition: look, and turn the table until sure."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.imaging.pictures import Image, working_image
from active_vision.recognition.belief import Belief, Look, Match
from active_vision.recognition.discriminant import SHORTLIST
from active_vision.recognition.gallery import Gallery
from active_vision.recognition.pose import RESOLUTION, spread_out
from active_vision.recognition.views import Vector, separation
from active_vision.turntables import Turntable

TELLING = 10.0  # a difference of this many times the curves' error settles half of a doubt


@dataclass(frozen=True)
class Step:
    """One look, and the belief that all looks so far leave."""

    angle: float  # the table's
    reason: str  # why the table came here
    match: Match  # its angles are the object's at the first look
    stranger: float  # the chance that the object is not enrolled
    image: Image = field(repr=False, compare=False)  # the picture, made small


@dataclass(frozen=True)
class Identification:
    source: str
    wanted: float  # the confidence at which to stop
    steps: tuple[Step, ...]

    @property
    def match(self) -> Match:
        """The answer. Its angles are the object's at the first look."""
        return self.steps[-1].match

    @property
    def sure(self) -> bool:
        return self.match.confidence >= self.wanted

    def __str__(self) -> str:
        match, count = self.match, len(self.steps)
        return (
            f"{'It is' if self.sure else 'Not sure. The best guess is'} {match.name_text}, with "
            f"{match.confidence_text} confidence after {count} view{'s' * (count > 1)}."
        )

    def to_json(self) -> dict[str, Any]:
        views = [
            {"table_angle": s.angle, "reason": s.reason, "stranger": s.stranger} | s.match.to_json()
            for s in self.steps
        ]
        outcome = {"format": 1, "source": self.source, "sure": self.sure}
        return outcome | self.match.to_json() | {"views": views}


def identify(
    gallery: Gallery,
    table: Turntable,
    start: float = 0.0,
    *,
    confidence: float = 0.99,
    max_views: int = 12,
    random_seed: int | None = None,
    on_step: Callable[[Step], None] | None = None,
) -> Identification:
    """Name the object on a table, which may stand at any angle, in as few looks as will do.

    Args:
        gallery: The objects that it may be.
        table: An open source, from `open_source`.
        start: The table's angle for the first look.
        confidence: Stop when a name, or "unknown", is this likely.
        max_views: Stop after this many looks, sure or not.
        random_seed: If given, turn at random instead of planning, to see what planning saves.
        on_step: Called after each look.
    """
    if not 0.5 < confidence < 1:
        raise InputError(f"confidence is {confidence}; give more than 0.5 and less than 1.")
    if max_views < 1 or not np.isfinite(start):
        raise InputError(f"Give a finite start and 1 view or more, not {start} and {max_views}.")
    if not gallery:
        raise InputError("The gallery is empty. Enroll an object first.")
    stops = table.stops(start)
    angle, reason = float(stops[0]), "The first look."
    dice = np.random.default_rng(random_seed)
    looks: list[Look] = []
    steps: list[Step] = []
    while True:
        view = table.capture(angle)
        first = steps[0].angle if steps else view.angle
        looks.append(gallery.look(view.picture, turn=view.angle - first))
        belief = gallery.weigh(looks)
        image = working_image(view.picture, 160, color=True)
        steps.append(Step(view.angle, reason, belief.match, belief.stranger, image))
        if on_step:
            on_step(steps[-1])
        stops = stops[(separation(stops, view.angle) >= RESOLUTION / 2) & (stops != angle)]
        match = steps[-1].match
        # One awkward side, such as the end of a long object, can fit nothing though it is known.
        settled = match.confidence >= confidence and (match.name is not None or len(steps) > 1)
        if settled or len(steps) >= max_views or not len(stops):
            break
        if random_seed is None:
            angle, reason = _best_move(belief, stops, [step.angle for step in steps])
        else:
            angle, reason = float(dice.choice(stops)), "A move at random."
    table.confirm()
    return Identification(table.name, confidence, tuple(steps))


def _best_move(belief: Belief, stops: Vector, seen: list[float]) -> tuple[float, str]:
    stops = stops[np.sort(np.unique(stops // (RESOLUTION / 2), return_index=True)[1])]
    power = _separating_power(belief, stops - seen[0])
    # With no rival name, the doubt is about a stranger, and a new side says the most. The side
    # opposite one seen has the same outline, so it is only a little new.
    apart = separation(stops[:, None], np.array(seen))
    novelty = np.minimum(apart, 200 - apart).min(axis=1) / 180
    best = np.argmax(power + 1e-3 * novelty)
    if power[best] < 1e-3:
        return float(stops[best]), "The side least like those seen."
    first, second = (candidate.name for candidate in belief.candidates[:2])
    return float(stops[best]), f"Here {first} and {second} should differ most."


def _separating_power(belief: Belief, turns: Vector) -> Vector:
    """For each turn from the first look, the doubt between names that a look there should settle.

    A hypothesis is an object at an angle, and predicts a thumbnail after each turn. Every two
    hypotheses with different names count by their joint chance, and by how far apart their
    predictions are against what their curves may get wrong.
    """
    owners, chances, thumbnails, errors = [], [], [], []
    for owner, candidate in enumerate(belief.candidates[:SHORTLIST]):
        support = candidate.support - candidate.support.max()
        order = np.argsort(candidate.distances)
        poses = spread_out(order[support[order] > -7])
        weights = np.exp(support[poses])
        degrees = np.rint(turns[:, None] + poses).astype(np.intp) % 360
        owners += [owner] * len(poses)
        chances += list(candidate.chance * weights / weights.sum())
        thumbnails.append(candidate.curve.thumbnails(degrees))
        errors.append(candidate.curve.error[degrees])
    predicted, error = np.concatenate(thumbnails, axis=1), np.concatenate(errors, axis=1)
    products = predicted @ predicted.mT  # (turns, hypotheses, hypotheses)
    lengths = np.diagonal(products, axis1=1, axis2=2)
    apart = np.maximum(lengths[:, None] + lengths[..., None] - 2 * products, 0)
    settled = apart / (apart + TELLING * (error[:, None] + error[..., None]))
    doubt = np.outer(chances, chances) * np.not_equal.outer(owners, owners)
    return np.asarray((settled * doubt).sum(axis=(1, 2)))
