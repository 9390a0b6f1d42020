from functools import cache

import pytest

from active_vision import Gallery, open_source

KNOWN = ("duck", "robot", "penguin", "rocket", "teapot", "train", "vase")


@pytest.fixture(scope="session")
def shot():
    """`shot(scene, angle)` is a picture of 128 pixels, rendered once. It can give the mask too."""
    tables = {}

    @cache
    def take(scene, angle, part="picture"):
        if scene not in tables:
            tables[scene] = open_source(scene, size=64)
        return getattr(tables[scene].capture(angle), part)

    yield take
    for table in tables.values():
        table.close()


@pytest.fixture(scope="session")
def turn(shot):
    """`turn(scene, views)` is that many even pictures, with their angles."""

    def take(scene, views, first=0):
        angles = [first + 360 * n / views for n in range(views)]
        return [shot(scene, angle % 360) for angle in angles], angles

    return take


@pytest.fixture(scope="session")
def saved(turn, tmp_path_factory):
    gallery, path = Gallery(), tmp_path_factory.mktemp("gallery") / "toys.npz"
    for scene in KNOWN:
        gallery.enroll(scene, *turn(scene, 8))
    gallery.save(path)
    return path


@pytest.fixture
def gallery(saved):
    """Seven scenes from 8 views each: more than the shortlist holds."""
    return Gallery.load(saved)
