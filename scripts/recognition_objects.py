"""The objects and the disturbances on which recognition is fitted and measured.

An object is a turn of even pictures with their true masks, framed as COIL's are. Renders are kept
in the system's temporary folder, so that a second run is quick.
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from joblib import Memory

from active_vision import open_source, recognition
from scripts.toys.families import MEMBERS, look_alike
from scripts.toys.products import random_product

FITTED = Path(recognition.__file__).with_name("fitted.npz")
SIDE = 128
LOOK_ALIKES = 2000  # seeds from here on give families of look-alikes
SCENE = """
object = {{ mesh = "{mesh}", turn = {turn} }}
camera = {{ elevation = {elevation} }}
background = {{ color = "#{grey:02x}{grey:02x}{grey:02x}", vignette = 0, platter = false }}
[light]
azimuth = {azimuth}
elevation = 30
ambient = {ambient}
diffuse = {diffuse}
specular = {specular}
"""


@Memory(Path(tempfile.gettempdir(), "active-vision-views"), verbose=0).cache
def rendered(source, views=36, families=True):
    """A mesh file, or the product with this seed, on black under its own or its family's light."""
    seed = source if isinstance(source, int) else 0
    alone = seed < LOOK_ALIKES or not families
    random = np.random.default_rng(seed if alone else seed - seed % MEMBERS)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, int):
            toy = random_product(seed) if alone else look_alike(seed)
            source = toy.save(Path(folder, "it.obj"), width=256, shade=False)
        ambient, scene = random.uniform(0.2, 0.45), Path(folder, "it.toml")
        settings = {"turn": random.choice([0, 0, 90, 20]), "elevation": random.uniform(15, 25)}
        settings |= {"azimuth": random.uniform(-30, 30), "specular": random.uniform(0, 0.25)}
        settings |= {"ambient": ambient, "diffuse": 0.9 - ambient, "grey": 24}
        scene.write_text(SCENE.format(mesh=Path(source).as_posix(), **settings))
        with open_source(scene, size=96) as table:
            taken = [table.capture(360 * n / views) for n in range(views)]
    each = random.random() < 0.7  # COIL scales each view to fill the picture; a camera does not
    random = random if alone else np.random.default_rng(seed)
    whole = np.any([view.mask for view in taken], axis=0)
    pairs = [framed(view, view.mask if each else whole, random) for view in taken]
    return tuple(map(np.array, zip(*pairs, strict=True)))


def framed(view, extent, random):
    x, y, width, height = cv2.boundingRect(extent.view(np.uint8))
    zoom = (SIDE - 3) / max(width, height)
    shift = SIDE / 2 - zoom * np.array([x + width / 2, y + height / 2]) + random.normal(0, 0.4, 2)
    picture, mask = (
        cv2.warpAffine(layer, np.c_[zoom * np.eye(2), shift], (SIDE, SIDE), None, 1, 1)
        for layer in (cv2.GaussianBlur(view.picture, (3, 3), 0.6), 255 * view.mask.view(np.uint8))
    )
    return cv2.convertScaleAbs(picture, alpha=random.normal(1, 0.015)), mask > 127


def scrap(photos, random, side=SIDE):
    """A square from anywhere in one of the photographs, at any scale."""
    photo = photos[random.integers(len(photos))]
    span = int(min(photo.shape[:2]) * random.uniform(0.3, 1))
    y, x = random.integers(np.subtract(photo.shape[:2], span - 1))
    return cv2.resize(photo[y : y + span, x : x + span], (side, side), interpolation=cv2.INTER_AREA)


def moved(picture, mask, photos, random):
    """Up to 25% brighter or dimmer, with clipping, and shifted up to 4 pixels over black."""
    lit = cv2.convertScaleAbs(picture, alpha=random.uniform(0.75, 1.25))
    return cv2.warpAffine(lit, np.c_[np.eye(2), random.integers(-4, 5, 2)], picture.shape[1::-1])


def hidden(share):
    def hide(picture, mask, photos, random):
        """A square of a photograph, about a point of the object, hides this share of it."""
        centre = random.choice(np.argwhere(mask))
        reach = np.abs(np.indices(mask.shape) - centre[:, None, None]).max(axis=0)
        square = reach <= np.quantile(reach[mask], share)
        return np.where(square[..., None], scrap(photos, random), picture)

    return hide


def plain(picture, mask, photos, random):
    """White, or any other colour."""
    colour = random.integers(0, 256, 3) if random.random() < 0.7 else (255, 255, 255)
    return np.where(mask[..., None], picture, np.array(colour, np.uint8))


def cluttered(picture, mask, photos, random):
    return np.where(mask[..., None], picture, scrap(photos, random))


CONDITIONS = {
    "Clean": lambda picture, *_: picture,
    "Light and place": moved,
    "10% hidden": hidden(0.1),
    "30% hidden": hidden(0.3),
    "Plain backdrop": plain,
    "Clutter": cluttered,
}
