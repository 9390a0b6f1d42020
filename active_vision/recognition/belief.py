"""From one or more looks at an object to the chance of each name, and the angles that fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from active_vision.imaging.pictures import Mask, Picture
from active_vision.imaging.turn_masks import repainted
from active_vision.recognition.pose import PoseCurve, fitting_angles, local_minima, turned_back
from active_vision.recognition.verification import MOST_ODDS, Fit, curve_of, verify
from active_vision.recognition.views import Framing, Vector, Views

UNKNOWN = "unknown"  # how a stranger is printed

KNOWN_ODDS = 2.0  # of an enrolled object to a stranger, before any look
FREEDOM = 16.0  # the independent errors in a thumbnail, in effect


@dataclass(frozen=True)
class Match:
    """What a gallery makes of a picture."""

    name: str | None  # None for a stranger or an empty table
    confidence: float  # the chance that `name` is right, be it None
    angle: float | None  # in [0, 360), as enrolled; a number whenever there is a name
    alternatives: tuple[float, ...] = ()  # other angles that fit about as well, best first
    candidates: dict[str, float] = field(default_factory=dict)  # their chances, best first

    @property
    def ambiguous(self) -> bool:
        """Whether the object looks the same at other angles."""
        return bool(self.alternatives)

    @property
    def name_text(self) -> str:
        return self.name or UNKNOWN

    @property
    def confidence_text(self) -> str:
        return f"{min(self.confidence, 0.999):.1%}"  # never rounded up to certainty

    @property
    def angle_text(self) -> str:
        if self.angle is None:
            return ""
        best, *others = (f"{round(a, 1) % 360:.1f}°" for a in (self.angle, *self.alternatives))
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        return f"ambiguous: {best}, or {', '.join(others[:3])}{more}" if others else best

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"ambiguous": self.ambiguous}


@dataclass
class Look:
    """A picture, as a gallery sees it."""

    picture: Picture
    frames: dict[Framing, tuple[Picture, Mask | None]]  # each with the caller's mask
    shortlist: dict[str, float]  # the discriminant's names, with the log odds by which each trails
    turn: float = 0.0  # degrees that the table has turned since the first look
    fits: dict[Views, Fit] = field(default_factory=dict)

    def fit(self, views: Views) -> Fit:
        if views not in self.fits:
            frame, allowed = self.frames[views.framing]
            restored = repainted(frame, views.framing.cut(self.picture), views.backdrop)
            self.fits[views] = verify(views, frame, allowed, restored)
        return self.fits[views]


class Candidate(NamedTuple):
    """An object that the looks may show. Arrays are over its angle at the first look."""

    name: str
    curve: PoseCurve
    chance: float
    support: Vector  # the log likelihood of each whole degree, up to a constant
    distances: Vector  # to the curve, squared and summed over the looks
    error: Vector  # what the curve's own error can explain of them

    @property
    def angles(self) -> list[float]:
        return fitting_angles(self.distances, self.error)


class Belief(NamedTuple):
    candidates: list[Candidate]  # best first
    unfitting: float  # the chance that the looks fit none of them
    unseen: float = 0.0  # the share of the gallery's objects' sides that were never enrolled

    @property
    def stranger(self) -> float:
        """What fits nothing is a stranger, or else a side that was not enrolled."""
        return self.unfitting / (1 + KNOWN_ODDS * self.unseen)

    @property
    def match(self) -> Match:
        chances = {c.name: c.chance for c in self.candidates if c.chance >= 0.001}
        if self.unfitting > 0.5:
            return Match(None, self.stranger, None, (), chances)
        best = self.candidates[0]
        angle, *alternatives = best.angles
        return Match(best.name, best.chance, angle, tuple(alternatives), chances)


def weigh(looks: Sequence[Look], objects: Mapping[str, Views]) -> Belief:
    """Fuse looks at one object: check each name that the discriminant put forward for any."""
    lags: dict[str, float] = {}
    for look in looks:
        lags |= {name: min(lag, lags.get(name, lag)) for name, lag in look.shortlist.items()}
    odds: dict[str, Vector] = {}
    for name in sorted(lags, key=lags.__getitem__):
        if lags[name] and MOST_ODDS - lags[name] < max([0, *(x.mean() for x in odds.values())]):
            break  # even a perfect fit would not change the answer
        fits = [look.fit(objects[name]).odds for look in looks]
        odds[name] = np.clip(fits, -MOST_ODDS, MOST_ODDS) - lags[name]
    if not odds:
        return Belief([], 1.0)
    # Looks at one object err together, so n of them are worth the root of n.
    known = max(each.sum() for each in odds.values()) / np.sqrt(len(looks))
    unfitting = float(1 / (1 + np.exp(known)))
    # Between names that both fit, a closer fit counts for little, and the pixels decide.
    scores = {name: np.mean(0.2 * x - np.logaddexp(0, -x)) - lags[name] for name, x in odds.items()}
    names = [name for name in scores if scores[name] > max(scores.values()) - MOST_ODDS / 2]
    rivals = [objects[name] for name in names]

    # Indexed by candidate, look, and the object's angle at the first look.
    distances, errors = np.transpose([_compared(look, rivals) for look in looks], (2, 1, 0, 3))
    # What even the best fit leaves is noise or a change of light. Beyond that, only what a curve's
    # own error cannot explain counts against it, so that sparse enrolment is no handicap.
    common = distances.min(axis=(0, 2), keepdims=True)
    excess = np.maximum(distances - common - errors, 0)
    support = -FREEDOM / 2 * np.log1p(excess / (common + errors)).sum(axis=1)

    # Judged at the angles that fit best, since one beside them may have more error to hide in.
    distances, errors = distances.sum(axis=1), errors.sum(axis=1)
    dips = local_minima(distances) | (distances == distances.min(axis=1, keepdims=True))
    totals = support.max(axis=1, where=dips, initial=-np.inf) + [scores[name] for name in names]
    shares = np.exp(totals - totals.max())
    chances = (1 - unfitting) * shares / shares.sum()
    fields = names, map(curve_of, rivals), chances.tolist(), support, distances, errors
    return Belief(sorted(map(Candidate, *fields, strict=True), key=lambda c: -c.chance), unfitting)


def _compared(look: Look, rivals: Sequence[Views]) -> list[list[Vector]]:
    """Each rival's distances and error, over the pixels that any of them explains.

    Otherwise a look-alike would pass the one mark that tells it apart for something in the way.
    """
    rows = []
    for views in rivals:
        fit = look.fit(views)
        found = fit.distances, fit.error
        if len(rivals) > 1:
            shared = [look.fit(other).visible for other in rivals if other.framing == views.framing]
            found = curve_of(views).distances(fit.seen, np.any(shared, axis=0))
        rows.append([turned_back(values, look.turn) for values in found])
    return rows
