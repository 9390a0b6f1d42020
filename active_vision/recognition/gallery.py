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
from active_vision.exploration.threads import one_blas_thread
from active_vision.imaging.features import greyed
from active_vision.imaging.pictures import Crop, Picture, as_rgb8
from active_vision.imaging.turn_masks import as_mask
from active_vision.recognition.belief import UNKNOWN, Belief, Look, Match, weigh
from active_vision.recognition.descriptor import Descriptor, visual_words
from active_vision.recognition.discriminant import Discriminant
from active_vision.recognition.gallery_file import locked, read_gallery, write_gallery
from active_vision.recognition.pose import fitting_angles, turned_back
from active_vision.recognition.verification import verify
from active_vision.recognition.views import FRAME, UNITS, Framing, Vector, Views, as_picture
from active_vision.storage import PathLike

MAX_VIEWS = 1440  # of one object

_log = logging.getLogger(__name__)


class Gallery:
    """Objects that can be named and posed from a picture.

    Incremental LDA names the picture. That object's own views then check the name, on the pixels
    where the object can be seen, and give the angle.

    Args:
        descriptor: What the discriminant is told of a picture: a function from a 64 x 64 x 3
            array of uint8 to a row of numbers. By default it counts visual words.
    """

    def __init__(self, descriptor: Descriptor = visual_words) -> None:
        self._discriminant = Discriminant(descriptor)
        self._hold({})

    def enroll(
        self,
        name: str,
        pictures: Iterable[Picture],
        angles: ArrayLike | None = None,
        *,
        masks: Sequence[ArrayLike] | None = None,
        crop: Crop | None = None,
        align: bool = False,
    ) -> None:
        """Add an object, or add views to one that is there.

        Args:
            name: What `recognize` will call it.
            pictures: uint8 or uint16 arrays, grey or RGB, of any size.
            angles: Each picture's, in degrees. By default they are even, around one turn.
            masks: Each picture's, true on the object. By default they are found from the turn.
            crop: The box to look at, in these and all later pictures. By default it is the whole
                picture, or a box round a small object. A name keeps its first box.
            align: For a name that is there: find how the object has been turned on the table
                since, and correct the angles by that. Otherwise they are taken as given.
        """
        name = checked_name(name)
        if isinstance(pictures, np.ndarray) and pictures.shape[2:] in ((), (3,)):
            raise InputError("pictures is a single picture. Give a list of them.")
        pictures = [as_picture(picture) for picture in pictures]
        degrees, earlier = _checked_angles(angles, len(pictures)), self._objects.get(name)
        self.check_room(name, len(pictures))
        if masks is not None and len(masks) != len(pictures):
            raise InputError(f"Give a mask for each of {len(pictures)} pictures, not {len(masks)}.")
        given = None if masks is None else list(map(as_mask, masks, pictures, strict=True))
        framing = earlier.framing if earlier else crop
        views = Views.of(pictures, degrees, given, framing, self._framings)
        if not (views.masks.any(axis=(1, 2)) & views.frames.any(axis=(1, 2, 3))).all():
            raise InputError(f"A picture of {name} is blank. Check the light, crop and masks.")
        if earlier and align:
            views = replace(
                views, angles=(degrees + _offset(name, earlier, pictures, degrees)) % 360
            )
        self._discriminant.learn(name, views)
        self._hold(self._objects | {name: earlier.joined(views) if earlier else views})

    def check_room(self, name: str, views: int) -> None:
        """Refuse more views than an object can still take."""
        if views > (room := MAX_VIEWS - (len(self.angles(name)) if name in self else 0)):
            raise InputError(
                f"An object can have {MAX_VIEWS} views at most, so {name} has room for {room}, "
                f"not {views}. Give fewer, or forget it first."
            )

    def forget(self, name: str) -> None:
        """Remove an object, and all that the discriminant learnt from it."""
        name = self._enrolled(name)
        self._discriminant.forget(name)
        self._hold({other: views for other, views in self._objects.items() if other != name})

    @one_blas_thread()
    def recognize(self, picture: Picture, *, mask: ArrayLike | None = None) -> Match:
        """Name the object in a picture, and give its angle. A `mask` is true where it is seen."""
        return self.weigh([self.look(picture, mask)]).match

    def look(self, picture: Picture, mask: ArrayLike | None = None, turn: float = 0.0) -> Look:
        """Frame a picture as each object was framed, and ask the discriminant for names."""
        picture = as_picture(picture)
        shown = None if mask is None else as_mask(mask, picture)
        if shown is not None:  # the rest becomes black or white, to set the object off
            picture = as_rgb8(picture)
            white = picture[shown].sum() < 200 * shown.sum()
            picture = np.where(shown[..., None], picture, np.uint8(255 * white))
        look = Look(greyed(as_rgb8(picture)) if self._grey else picture, {}, {}, turn)
        for framing, members in self._framings.items():
            allowed = None if shown is None else framing.mask(shown)[::2, ::2].copy()
            look.frames[framing] = (frame := framing.frame(look.picture)), allowed
            look.shortlist |= self._discriminant.shortlist(framing.kept(frame), members)
        return look

    def weigh(self, looks: Sequence[Look]) -> Belief:
        """Fuse several looks at one object."""
        return weigh(looks, self._objects)._replace(unseen=self._unseen)

    @property
    def names(self) -> list[str]:
        """In the order of first enrolment."""
        return list(self._objects)

    @property
    def enough_pixels(self) -> float:
        """The shorter side to which a picture may be shrunk before `recognize`, at no loss."""
        narrowest = min((min(framing.crop[2:]) for framing in self._framings), default=UNITS)
        return 2 * FRAME * max(4, UNITS / narrowest)

    def is_grey(self, name: str) -> bool:
        """Whether all of an object's pictures were grey."""
        return self._objects[self._enrolled(name)].grey

    def angles(self, name: str) -> list[float]:
        """The angle of each of an object's views."""
        return list(self._objects[self._enrolled(name)].angles.tolist())

    def save(self, path: PathLike) -> None:
        """Replace the file whole. To change a file that others may be changing, use `editing`."""
        write_gallery(path, self._objects, self._discriminant)

    @classmethod
    def load(cls, path: PathLike, descriptor: Descriptor = visual_words) -> Self:
        """Read a gallery. If it was saved with another descriptor, learn its pictures again."""
        gallery = cls(descriptor)
        gallery._hold(read_gallery(path, gallery._discriminant))
        return gallery

    @classmethod
    @contextmanager
    def editing(
        cls, path: PathLike, descriptor: Descriptor = visual_words, *, create: bool = True
    ) -> Iterator[Self]:
        """Load a gallery, or start one, and save it after the block. Other editors wait."""
        if not create and not Path(path).exists():
            raise InputError(f"{path}: No such file. Check the path.")
        with locked(path):
            gallery = cls.load(path, descriptor) if Path(path).exists() else cls(descriptor)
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

    def _hold(self, objects: dict[str, Views]) -> None:
        self._objects = objects  # in the order of the discriminant's classes
        self._grey = all(views.grey for views in objects.values())
        self._unseen = sum(views.unseen for views in objects.values()) / max(len(objects), 1)
        self._framings: dict[Framing, list[int]] = defaultdict(list)
        for number, views in enumerate(objects.values()):
            self._framings[views.framing].append(number)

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
    return degrees % 360 % 360  # a hair below zero first rounds to 360


def _offset(name: str, earlier: Views, pictures: list[Picture], angles: Vector) -> float:
    """What to add to later views' angles. Only those that the earlier views explain have a say."""
    fits = [
        [turned_back(values, angle) for values in (fit.distances, fit.error)]
        for picture, angle in zip(pictures, angles, strict=True)
        if (fit := verify(earlier, earlier.framing.frame(picture))).odds > 0
    ]
    distances, error = np.mean(fits, axis=0) if fits else np.ones((2, 1)) * [[1], [0]]
    if (least := distances.min()) > 2 * error[distances.argmin()] + 0.1 * np.median(distances):
        _log.warning(f"These views of {name} match none before, so their angles are kept as given.")
    elif distances[0] > 1.2 * least + error.min():
        offset = fitting_angles(distances, error)[0]
        _log.warning(f"{name} stands {offset:.1f}° on from before. Its angles were corrected.")
        return offset
    return 0.0
