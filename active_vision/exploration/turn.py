"""Pictures from round one ring, and the morphed views between them."""

from bisect import bisect
from collections.abc import Callable, Iterable

from active_vision.geometry.pose import HAIR
from active_vision.imaging.flow import Flow
from active_vision.imaging.morphing import Correspondence, Neighbour
from active_vision.imaging.pictures import Image


class Turn:
    """It grows as pictures are added. A gap is known by the place of the picture that opens it.

    Args:
        picture: Gives a picture, as floats, from its number.
        whole: Whether the last picture is a neighbour of the first.
        angles: Those of the first pictures, which are numbered from 0.

    Attributes:
        angles: Rising, and less than a turn apart.
        numbers: Those of the pictures at these angles.
    """

    def __init__(
        self, picture: Callable[[int], Image], whole: bool, angles: Iterable[float] = ()
    ) -> None:
        self.angles: list[float] = []
        self.numbers: list[int] = []
        self.whole, self._picture = whole, picture
        self._flows: dict[tuple[int, int], Correspondence] = {}
        self._bends: dict[int, Flow] = {}
        for number, angle in enumerate(angles):
            self.add(angle, number)

    def add(self, angle: float, number: int) -> None:
        """A second picture from one angle is ignored."""
        if not self.angles or self.locate(angle)[1]:
            self.numbers.insert(place := bisect(self.angles, angle), number)
            self.angles.insert(place, angle)
            self._bends.clear()

    @property
    def gaps(self) -> range:
        return range(len(self.angles) - (not self.whole))

    def width(self, gap: int) -> float:
        return (self.angles[(gap + 1) % len(self.angles)] - self.angles[gap]) % 360 or 360

    def ends(self, gap: int) -> tuple[int, int]:
        return self.numbers[gap], self.numbers[(gap + 1) % len(self.numbers)]

    def locate(self, angle: float) -> tuple[int, float]:
        """An angle's gap, and its share of the way across. That is 0 at a picture's own angle."""
        angle = self.angles[0] + (angle - self.angles[0] + HAIR) % 360
        gap = bisect(self.angles, angle) - 1
        past = angle - HAIR - self.angles[gap]
        return gap, past / self.width(gap) if past > HAIR else 0.0

    def view(self, gap: int, share: float, bending: float = 1.0) -> Image:
        """The morphed view. `bending` scales how far points stray from straight paths."""
        first, second = self.ends(gap)
        if not share or first == second:
            return self._picture(first)
        if gap not in self._bends:
            self._bends = {gap: self.flows(gap).bend(self.neighbours(gap))}
        pictures = self._picture(first), self._picture(second)
        return self.flows(gap).between(*pictures, share, bending * self._bends[gap])

    def flows(self, gap: int) -> Correspondence:
        if (ends := self.ends(gap)) not in self._flows:
            self._flows[ends] = Correspondence(*map(self._picture, ends))
        return self._flows[ends]

    def neighbours(self, gap: int) -> list[Neighbour]:
        sides = enumerate((gap + step) % len(self.angles) for step in (-1, 1))
        return [
            Neighbour(end, self.flows(other), self.width(other) / self.width(gap))
            for end, other in sides
            if other in self.gaps and len(self.angles) > 2
        ]
