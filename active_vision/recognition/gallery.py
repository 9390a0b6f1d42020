"""The objects that have been enrolled, and the way from a picture to one of their names."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.imaging.pictures import Crop, Picture
from active_vision.recognition.belief import (
    UNKNOWN,
    Belief,
    Look,
    Match,
    curve_of,
    likeness_of,
    weigh,
)
from active_vision.recognition.features import (
    BANDS,
    SIGNATURE_SIZE,
    Array,
    Features,
    as_picture,
    describe,
    framed,
    summary,
)
from active_vision.recognition.framing import Box, choose_box
from active_vision.recognition.gallery_file import locked, read_gallery, write_gallery
from active_vision.recognition.views import Vector, Views
from active_vision.storage import PathLike
from active_vision.subspace import IncrementalLDA

SHORTLIST = 5  # the objects that the discriminant puts forward
FAR_BEHIND = 100.0  # in its scores; a true object seldom trails by a tenth of this
LDA_ROWS = 48  # the most signatures that one update learns from
MAX_VIEWS = 1440  # of one object

_log = logging.getLogger(__name__)


class Gallery:
    """Objects that can be named and posed from a picture.

    Incremental LDA draws up a shortlist, however many objects there are. Each object on it is
    then tested against its own views, and its eigenspace gives the angle. No picture is kept.
    """

    def __init__(self) -> None:
        self._hold({}, _new_discriminant())

    def enroll(
        self,
        name: str,
        pictures: Iterable[Picture],
        angles: ArrayLike | None = None,
        *,
        crop: Crop | None = None,
        align: bool = False,
    ) -> None:
        """Add an object, or add views to one that is there.

        Args:
            name: What `recognize` will call it.
            pictures: uint8 or uint16 arrays, grey or RGB, of any size.
            angles: Each picture's, in degrees. By default they are even, around one turn.
            crop: The box to look at, in these and all later pictures. By default it is the whole
                picture or, before a cluttered scene, what turns. A name keeps its first box.
            align: For a name that is there: find how the object has been turned on the table
                since, and correct the angles by that. Otherwise they are taken as given.
        """
        name = checked_name(name)
        if isinstance(pictures, np.ndarray) and pictures.shape[2:] in ((), (3,)):
            raise InputError("pictures is a single picture. Give a list of them.")
        pictures = [as_picture(picture) for picture in pictures]
        degrees, earlier = _checked_angles(angles, len(pictures)), self._objects.get(name)
        self.check_room(name, len(pictures))
        box = earlier.box if earlier else choose_box(pictures, crop, self._boxes)
        views = Views.of(pictures, degrees, box)
        if not views.signatures[np.searchsorted(views.owners, range(len(pictures)))].any():
            raise InputError(f"The pictures of {name} are blank. Check the light and the crop.")
        if earlier and align:
            views = replace(views, angles=(views.angles + _offset(name, earlier, views)) % 360)
        block = _lesson(views)
        self._lda.partial_fit(block, [name] * len(block))
        views = earlier.joined(views) if earlier else views
        self._hold(self._objects | {name: views}, self._lda)
        likeness_of(views), curve_of(views)  # built now, so that the first picture is quick

    def check_room(self, name: str, views: int) -> None:
        """Refuse more views than an object can still take."""
        if views > (room := MAX_VIEWS - (len(self.angles(name)) if name in self else 0)):
            raise InputError(
                f"An object can have {MAX_VIEWS} views at most, so {name} has room for {room}, "
                f"not {views}. Give fewer, or forget it first."
            )

    def forget(self, name: str) -> None:
        """Remove an object, and all that the discriminant learnt from it."""
        name, lda = self._enrolled(name), _new_discriminant()
        objects = {other: views for other, views in self._objects.items() if other != name}
        if blocks := {other: _lesson(views) for other, views in objects.items()}:
            labels = [other for other, block in blocks.items() for _ in block]
            lda.partial_fit(np.concatenate(list(blocks.values())), labels)
        self._hold(objects, lda)

    def recognize(self, picture: Picture) -> Match:
        """Name the object in a picture, and give its angle."""
        return self.weigh([Look(self.describe(picture))]).match

    def describe(self, picture: Picture) -> dict[Box, Features]:
        """A picture's features, within each box that an object was enrolled with."""
        picture = as_picture(picture)
        return {box: describe(framed(box.cut(picture), self._grey)) for box in self._boxes}

    def weigh(self, looks: Sequence[Look]) -> Belief:
        """Fuse several looks at one object."""
        behind: dict[int, float] = {}  # how far each object on the shortlist trails the best
        for box, members in self._boxes.items():
            if len(members) <= SHORTLIST:
                behind |= dict.fromkeys(members, 0.0)
                continue
            signatures = np.array([look.features[box].signature for look in looks])
            scores = self._lda.decision_function(summary(signatures))[:, members]
            gaps = (scores.max(axis=1, keepdims=True) - scores).min(axis=0)
            best = np.argsort(gaps, kind="stable")[: SHORTLIST + len(looks) - 1]
            behind |= zip(members[best], gaps[best], strict=True)
        names = self.names
        favourites = {names[n]: self._objects[names[n]] for n in behind if behind[n] <= FAR_BEHIND}
        reserves = {names[n]: self._objects[names[n]] for n in behind if behind[n] > FAR_BEHIND}
        return weigh(looks, favourites, reserves)._replace(unseen=self._unseen)

    @property
    def names(self) -> list[str]:
        """In the order of first enrolment."""
        return list(self._objects)

    @property
    def enough_pixels(self) -> float:
        """The shorter side to which a picture may be shrunk before `recognize`, at no loss."""
        return max(box.enough_pixels for box in (Box(), *self._boxes))

    def is_grey(self, name: str) -> bool:
        """Whether all of an object's pictures were grey."""
        return self._objects[self._enrolled(name)].grey

    def angles(self, name: str) -> list[float]:
        """The angle of each of an object's views."""
        return list(self._objects[self._enrolled(name)].angles.tolist())

    def save(self, path: PathLike) -> None:
        """Replace the file whole. To change a file that others may be changing, use `editing`."""
        write_gallery(path, self._objects, self._lda)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        gallery = cls()
        gallery._hold(*read_gallery(path))
        return gallery

    @classmethod
    @contextmanager
    def editing(cls, path: PathLike, *, create: bool = True) -> Iterator[Self]:
        """Load a gallery, or start one, and save it after the block. Other editors wait."""
        if not create and not Path(path).exists():
            raise InputError(f"{path}: No such file. Check the path.")
        with locked(path):
            gallery = cls.load(path) if Path(path).exists() else cls()
            yield gallery
            gallery.save(path)

    def __len__(self) -> int:
        return len(self._objects)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and _normal_form(name) in self._objects

    def __repr__(self) -> str:
        return f"<Gallery of {len(self)} objects>"

    def _hold(self, objects: dict[str, Views], lda: IncrementalLDA) -> None:
        self._objects, self._lda = objects, lda  # the classes are in the order of the objects
        self._grey = all(views.grey for views in objects.values())
        self._unseen = sum(views.unseen for views in objects.values()) / max(len(objects), 1)
        members = defaultdict(list)
        for number, views in enumerate(objects.values()):
            members[views.box].append(number)
        self._boxes = {box: np.array(numbers) for box, numbers in members.items()}

    def _enrolled(self, name: str) -> str:
        if name in self:
            return _normal_form(name)
        from difflib import get_close_matches

        nearest = ", ".join(get_close_matches(str(name), self.names, n=8, cutoff=0)) or "nothing"
        more = " and more" if len(self) > 8 else ""
        raise InputError(f"{name!r} is not enrolled. The gallery has {nearest}{more}.")


def checked_name(name: str) -> str:
    """A name as a gallery keeps it."""
    if not isinstance(name, str) or not _normal_form(name):
        raise InputError(f"The name is {name!r}. Give some text.")
    name = _normal_form(name)
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InputError(f"The name {name!r} holds a control character. Give printable text.")
    if name.casefold() == UNKNOWN:
        raise InputError(f"The name {name!r} is how strangers are reported. Choose another.")
    return name


def _normal_form(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def _checked_angles(angles: ArrayLike | None, count: int) -> Vector:
    if not count:
        raise InputError("There are no pictures to enroll. Give at least one.")
    try:
        degrees = np.linspace(0, 360, count, False) if angles is None else np.array(angles, float)
    except (TypeError, ValueError) as error:
        raise InputError("The angles are not numbers. Give a list of degrees.") from error
    if degrees.shape != (count,) or not np.isfinite(degrees).all():
        raise InputError(f"Give one finite angle for each of the {count} pictures, not {degrees}.")
    return degrees


def _new_discriminant() -> IncrementalLDA:
    return IncrementalLDA(k=SIGNATURE_SIZE // BANDS, shrinkage=0.1)  # few enough to keep them all


def _lesson(views: Views) -> Array:
    """An even sample of the signatures, so that a densely enrolled object weighs no more."""
    rows = summary(views.signature_rows())
    return rows.take(np.unique(np.linspace(0, len(rows) - 1, LDA_ROWS).astype(int)), axis=0)


def _offset(name: str, earlier: Views, later: Views) -> float:
    offset = curve_of(earlier).offset(later)
    if offset is None:
        _log.warning(f"These views of {name} match none before, so their angles are kept as given.")
    elif offset:
        _log.warning(f"{name} stands {offset:.1f}° on from before. Its angles were corrected.")
    return offset or 0.0
