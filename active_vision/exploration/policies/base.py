"""What a policy decides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from active_vision.exploration.predictors import GaussianProcess, Predictor
from active_vision.exploration.scan import Scan
from active_vision.geometry.pose import Indices, short_path
from active_vision.subspace import Eigenspace


class Move(NamedTuple):
    """Where to look next, and why. No elevation means the first ring."""

    angle: float
    elevation: float | None = None
    reason: str = ""


class Policy(ABC):
    """Chooses where to look. Only `moves` must be written; it keeps its state in its locals.

    Args:
        predictor: Predicts the residuals of views not yet seen. The run's estimate and its
            salient views rest on it, whether or not `moves` uses it.

    Attributes:
        linear: Whether it reads only products of the captures' vectors, so that a sweep may replay
            it on a few coordinates in place of the pixels. A subclass must say so again.
        seed: Of its random numbers, if it draws any. A sweep counts up from it for each repeat.
    """

    predictor: Predictor = GaussianProcess()
    linear: bool = False
    seed: int | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.linear = vars(cls).get("linear", False)

    def __init__(self, predictor: Predictor | None = None) -> None:
        self.predictor = predictor or self.predictor

    @cached_property
    def name(self) -> str:
        return type(self).__name__.lower()

    def survey(self, scan: Scan) -> Iterable[Move | float]:
        """First moves that need no threshold. Any that falls on a probe's pose saves that probe."""
        return ()

    @abstractmethod
    def moves(self, scan: Scan) -> Iterator[Move | float]:
        """Yield each angle to capture. When it resumes, `scan.captures[-1]` is that capture.

        If the pose could not be reached, it is still the capture before.
        """

    def admits(self, scan: Scan, residual: float) -> bool:
        """Whether the view just taken, not yet in `scan.captures`, joins the eigenspace."""
        return True

    def salient(self, scan: Scan) -> Sequence[int] | None:
        """Indices of the salient captures. None asks for a subset that meets the threshold."""
        return None

    def finish(self, scan: Scan, eigenspace: Eigenspace) -> Eigenspace:
        """The eigenspace to save, given that of the admitted captures."""
        return eigenspace

    def limit(self, scan: Scan) -> str | None:
        """What to blame if the estimate is above the threshold. None makes no claim from it."""
        spent = len(scan.captures) == scan.views
        return "The views asked for were not enough." if spent else "The policy made no more moves."


class SalientOnly(Policy):
    """Keeps a view only if its residual is above the threshold (Chandrasekaran 1997, 3.2)."""

    def admits(self, scan: Scan, residual: float) -> bool:
        return not scan.captures or residual > scan.threshold

    def salient(self, scan: Scan) -> Sequence[int]:
        return [index for index, capture in enumerate(scan.captures) if capture.admitted]

    def limit(self, scan: Scan) -> None:
        return None


def tour(scan: Scan, rows: Indices, reason: str) -> Iterator[Move]:
    """Moves to these poses: forwards round each ring, or over a surface by a short path."""
    space, order = scan.space, rows.argsort()
    if space.surface:
        order = short_path(scan.captures[-1].pose if scan.captures else space[0], space.poses[rows])
    for row in rows[order]:
        yield Move(*space[row], reason)
