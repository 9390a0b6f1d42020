"""Pictures from round one ring, and the morphed views between them."""

from bisect import bisect
from collections.abc import Callable, Iterable

from active_vision.geometry.pose import HAIR
from active_vision.imaging.morph_error import Evidence, MorphError
from active_vision.imaging.morphing import Correspondence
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
        self._evidence: dict[tuple[int, int], Evidence] = {}
        self._expected: dict[tuple[int, ...], MorphError] = {}  # by the four pictures round a gap
        for number, angle in enumerate(angles):
            self.add(angle, number)

    def add(self, angle: float, number: int) -> None:
        """A second picture from one angle is ignored."""
        if not self.angles or self.locate(angle)[1]:
            if place := bisect(self.angles, angle):
                self._flows.pop(self.ends(place - 1), None)  # of the gap that it splits
                self._evidence.pop(self.ends(place - 1), None)
            self.numbers.insert(place, number)
            self.angles.insert(place, angle)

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

    def view(self, gap: int, share: float) -> Image:
        first, second = self.ends(gap)
        if not share or first == second:
            return self._picture(first)
        return self.flows(gap).between(self._picture(first), self._picture(second), share)

    def expected_error(self, gap: int) -> MorphError:
        """How wrong the gap's morphs are likely to be. Its neighbours help to tell."""
        beside = [(gap + step) % len(self.angles) for step in (-1, 1)]
        before, after = (self._judged(n) if n in self.gaps else None for n in beside)
        if (key := (*self.ends(beside[0]), *self.ends(beside[1]))) not in self._expected:
            self._expected[key] = self._judged(gap).expected_error(before, after)
        return self._expected[key]

    def flows(self, gap: int) -> Correspondence:
        if (ends := self.ends(gap)) not in self._flows:
            first, second = map(self._picture, ends)
            self._flows[ends] = Correspondence(first, second, self.width(gap))
        return self._flows[ends]

    def _judged(self, gap: int) -> Evidence:
        if (ends := self.ends(gap)) not in self._evidence:
            self._evidence[ends] = Evidence(self.flows(gap), *map(self._picture, ends))
        return self._evidence[ends]
