import csv
import json
import re

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image

from active_vision import InputError, explore, export_views, open_source
from tests.export.studio import overlap, photographed, render, rotation_errors, speckled_box
from tests.turntables.recorded.filming import film

TURN = np.arange(0.0, 360, 15)


@pytest.fixture
def pycolmap():
    return pytest.importorskip("pycolmap", reason="pycolmap has no build for this Python")


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    return speckled_box(tmp_path_factory.mktemp("box"))


@pytest.fixture(scope="module")
def by_hand(box):
    """Clockwise, and up to a few degrees from where each photo is taken to be."""
    return render(box, -TURN - np.random.default_rng(0).normal(0, 1.5, len(TURN)), width=400)


@pytest.fixture(scope="module")
def exported(by_hand, tmp_path_factory):
    shots, work = photographed(by_hand, pan=4, roll=-7), tmp_path_factory.mktemp("export")
    return shots, export_views(shots.save(work / "photos", prefix="my <b>."), work / "out")


def worst_rotation(result, true):
    found = np.array([camera.extrinsics[:3, :3] for camera in result.model.cameras])
    return rotation_errors(found, true).max()


def written_masks(result):
    return [cv2.imread(result.folder / "masks" / f"{name}.png", 0) > 0 for name in result.names]


def test_cameras_come_from_the_pictures_alone(exported):
    shots, result = exported
    assert worst_rotation(result, shots.rotations) < 0.5
    assert result.model.cameras[0].intrinsics[0, 0] == pytest.approx(shots.focal, rel=0.03)
    assert result.poses[0].elevation == pytest.approx(20, abs=3)
    assert (result.facts["Direction"], result.facts["Distortion (k1)"]) == ("clockwise", "0")


def test_pictures_masks_table_and_report(exported):
    shots, result = exported
    assert result.names[1] == "my_<b>.001.png"
    rgba = np.array(Image.open(result.folder / "images" / result.names[1]))
    assert np.array_equal(rgba[..., :3], shots.pictures[1])
    assert np.array_equal(rgba[..., 3], 255 * written_masks(result)[1])
    assert overlap(written_masks(result), shots.masks) > 0.95
    rows = list(csv.DictReader((result.folder / "views.csv").read_text().splitlines()))
    azimuths = np.degrees(np.unwrap(np.arctan2(shots.centres[:, 1], shots.centres[:, 0])))
    assert [float(row["angle"]) for row in rows] == pytest.approx(azimuths - azimuths[0], abs=0.5)
    page = (result.folder / "report.html").read_text()
    assert "my_&lt;b&gt;" in page and "my_<b>" not in page
    assert page.count("<line x1") == 2 * len(rows)  # each camera, from above and from the side
    assert len(open_source(result.folder).stops()) == len(rows)


def test_colmap_opens_the_model_and_triangulates_from_it(exported, tmp_path, pycolmap):
    from tests.export.colmap import match, triangulated

    result = exported[1]
    model = pycolmap.Reconstruction(result.folder / "sparse/0")
    stated = model.compute_mean_reprojection_error()
    model.update_point_3d_errors()
    assert model.compute_mean_reprojection_error() == pytest.approx(stated, abs=0.002)
    assert stated < 0.5 and model.num_reg_images() == len(TURN)
    theirs = triangulated(result.folder, match(result.folder, tmp_path / "db", neighbours=2))
    assert theirs.num_points3D() > 200 and theirs.compute_mean_reprojection_error() < 1


def test_nerfstudios_cameras_see_the_cloud_in_its_colours(exported):
    folder = exported[1].folder
    record = json.loads((folder / "transforms.json").read_text())
    cloud, seen = trimesh.load(folder / record["ply_file_path"]), exported[1].model.sightings
    frame, here = record["frames"][5], seen.view == 5
    to_world = np.array(frame["transform_matrix"])
    x, y, z = ((cloud.vertices[seen.point[here]] - to_world[:3, 3]) @ to_world[:3, :3]).T
    u, v = record["cx"] + record["fl_x"] * x / -z, record["cy"] - record["fl_y"] * y / -z
    assert z.max() < 0 and to_world[2, 1] > 0.8  # it looks along -z, and the world's z is up
    assert np.abs(np.median(np.c_[u, v] - 0.5 - seen.place[here], axis=0)).max() < 0.1
    pixels = np.array(Image.open(folder / frame["file_path"]), int)[v.astype(int), u.astype(int)]
    assert np.median(np.abs(pixels - cloud.colors[seen.point[here]])[:, :3]) < 12


def test_colours_of_one_brightness_are_enough(by_hand, tmp_path):
    shots, ends = photographed(by_hand), np.array([[255, 30, 128], [0, 160, 128]])
    shares = [np.dstack([p[..., 1], 255 - p[..., 1]]) / 255 for p in shots.pictures]
    shots = shots._replace(pictures=[np.uint8(share @ ends) for share in shares])
    result = export_views(shots.save(tmp_path / "photos"), tmp_path / "out")
    assert worst_rotation(result, shots.rotations) < 0.5


def test_a_video_at_uneven_speed(box, tmp_path):
    clock = np.radians(np.arange(52) * 7.5)
    shots = photographed(render(box, np.degrees(clock + 0.17 * np.sin(clock)), width=320))
    result = export_views(film(tmp_path / "clip.mp4", shots.pictures), tmp_path / "out", views=24)
    frames = [int(name[6:11]) for name in result.names]
    assert worst_rotation(result, shots.rotations[frames]) < 1
    assert float(result.facts["Largest correction of an angle"][:-1]) > 8


def test_two_rings_share_a_frame(box, by_hand, tmp_path):
    rings = {"low": by_hand, "high": render(box, 50 - TURN, width=400, elevation=40, fov=36)}
    lines = ["file,angle,elevation"]
    for height, (name, shots) in enumerate(rings.items()):
        photographed(shots).save(tmp_path / "photos" / name)
        lines += [f"{name}/photo{n:03d}.png,{a},{30 * height}" for n, a in enumerate(TURN)]
    (tmp_path / "photos/views.csv").write_text("\n".join(lines))
    result = export_views(tmp_path / "photos", tmp_path / "out")
    assert len(set(result.names)) == 48
    assert worst_rotation(result, np.vstack([shots.rotations for shots in rings.values()])) < 1
    found = np.linalg.inv([camera.extrinsics for camera in result.model.cameras])[:, :3, 3]
    true = np.vstack([shots.centres for shots in rings.values()])
    ratios = np.linalg.norm(found[1:] - found[0], axis=1) / np.linalg.norm(
        true[1:] - true[0], axis=1
    )
    assert np.ptp(ratios[12:]) < 0.05 * ratios.mean()
    assert "fl_x" in json.loads((result.folder / "transforms.json").read_text())["frames"][0]


def test_distortion_is_found_or_given_and_then_undone(box, tmp_path):
    ideal = render(box, TURN, width=400, fov=50)
    bent = photographed(ideal, distortion=-0.25)
    photos, file = bent.save(tmp_path / "photos"), tmp_path / "cameras.txt"
    file.write_text(f"1 SIMPLE_RADIAL 800 600 {2 * ideal.focal} 400 300 -0.25")
    for name, camera in (("found", None), ("given", file)):
        result = export_views(photos, tmp_path / name, camera=camera, empty=bent.empty)
        assert float(result.facts["Distortion (k1)"]) == pytest.approx(-0.25, abs=0.05)
        assert worst_rotation(result, ideal.rotations) < 0.5
        assert (
            overlap(written_masks(result), ideal.masks) > 0.985 > overlap(bent.masks, ideal.masks)
        )
    file.write_text(f"1 SIMPLE_RADIAL 400 300 {1.3 * ideal.focal} 200 150 -0.25")
    with pytest.raises(InputError, match="times the focal length"):
        export_views(photos, tmp_path / "wrong", camera=file)


def test_a_crop_off_centre_is_refused_until_its_centre_is_given(by_hand, tmp_path, pycolmap):
    shots = photographed(by_hand)
    photos = shots._replace(pictures=[p[:280, 60:] for p in shots.pictures]).save(tmp_path / "in")
    with pytest.raises(InputError, match="were cropped") as refusal:
        export_views(photos, tmp_path / "out")
    centre = json.loads(re.search(r"{.*}", str(refusal.value))[0])
    assert centre == pytest.approx({"cx": 140, "cy": 140, "w": 340, "h": 280}, abs=5)
    (file := tmp_path / "centre.json").write_text(json.dumps(centre | {"cy": 150}))
    result = export_views(photos, tmp_path / "out", camera=file)
    assert worst_rotation(result, shots.rotations) < 0.6
    camera = pycolmap.Reconstruction(result.folder / "sparse/0").cameras[1]
    assert written_masks(result)[0].shape == (camera.height, camera.width) == (300, camera.width)
    assert np.mean(written_masks(result)) * camera.width == pytest.approx(
        np.mean([mask[:280, 60:] for mask in shots.masks]) * 340 * 280 / 300, rel=0.05
    )


def test_a_shape_that_no_camera_takes_gets_a_note(exported, tmp_path):
    shots, whole = exported
    photos = shots._replace(pictures=[p[10:-10] for p in shots.pictures]).save(tmp_path / "in")
    assert "400 x 280" in export_views(photos, tmp_path / "out").notes[0]
    assert not whole.notes and "assumed half way up" in (whole.folder / "report.html").read_text()


def test_a_photos_own_alpha_is_its_mask(by_hand, tmp_path):
    masks = [mask & (np.arange(400) < 250) for mask in by_hand.masks]
    cutouts = [
        np.dstack([p, np.uint8(255) * m]) for p, m in zip(by_hand.pictures, masks, strict=True)
    ]
    result = export_views(
        by_hand._replace(pictures=cutouts).save(tmp_path / "in"), tmp_path / "out"
    )
    assert overlap(written_masks(result), masks) == 1


def moved(picture, right=0.0, zoom=1.0):
    matrix = cv2.getRotationMatrix2D((200, 150), 0, zoom) + np.array([[0, 0, right], [0, 0, 0]])
    return cv2.warpAffine(picture, matrix, (400, 300), borderMode=cv2.BORDER_REPLICATE)


FAULTS = {
    "rescaled": lambda ps: [moved(p, zoom=1 + 0.06 * np.sin(n / 2)) for n, p in enumerate(ps)],
    "bumped": lambda ps: [moved(p, right=6 * (n > 12)) for n, p in enumerate(ps)],
    "plain": lambda _: photographed(render("vase", TURN, width=400)).pictures,
    "still": lambda ps: [np.dstack([ps[0], np.uint8(255) * (ps[0][..., 0] < 150)])] * 24,
    "two views": lambda ps: ps[:2],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_pictures_that_cannot_fix_the_camera_leave_no_poses(by_hand, tmp_path, fault):
    photos = by_hand._replace(pictures=FAULTS[fault](by_hand.pictures)).save(tmp_path / "photos")
    with pytest.raises(InputError, match=r"cannot fix|fixed camera|do not fit"):
        export_views(open_source(photos, arc=360), tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []


def test_the_simulator_and_its_saved_run_give_their_truth(tmp_path, pycolmap):
    with open_source("vase", size=48) as table:
        explore(table, views=14, sphere=(0, 60), out=tmp_path / "run")
        for source, sphere in ((table, (0, 60)), (tmp_path / "run", None)):
            result = export_views(source, tmp_path / str(sphere), views=14, sphere=sphere)
            truths = [table.capture(*pose) for pose in result.poses]
            assert overlap(written_masks(result), [view.mask for view in truths]) == 1
            for camera, view in zip(result.model.cameras, truths, strict=True):
                assert camera.extrinsics == pytest.approx(view.camera.extrinsics)
            assert pycolmap.Reconstruction(result.folder / "sparse/0").num_points3D() > 100


def test_the_command(command, tmp_path):
    record = json.loads(command("export", "robot", "--size", 32, "--json").stdout)
    angles = open_source(tmp_path / record["out"]).stops()
    assert len(angles) == len(record["files"]) and np.diff(angles, append=360).max() <= 10
    assert "not empty" in command("export", "robot", "--out", record["out"], status=2).stderr


def test_real_photos(shared, tmp_path):
    result = export_views(shared / "data/photos/coil-20-unprocessed", tmp_path / "pig")
    assert result.model.error < 0.7 * 448 / 720 and result.facts["Direction"] == "clockwise"
    with pytest.raises(InputError, match="rescaled"):
        export_views(shared / "data/photos/coil-100/obj1__*.png", tmp_path / "coil")


def test_an_animations_transparency_is_its_mask(by_hand, tmp_path):
    pairs = zip(by_hand.pictures, by_hand.masks, strict=True)
    first, *rest = (Image.fromarray(np.dstack([p, np.uint8(255) * m])) for p, m in pairs)
    first.save(tmp_path / "spin.webp", save_all=True, append_images=rest, method=0)
    with open_source(tmp_path / "spin.webp", arc=360) as table:
        view = table.capture(90)
        assert np.array_equal(view.mask, by_hand.masks[view.frame])


def test_views_at_scattered_elevations_are_refused_for_that(exported, tmp_path):
    photos = exported[0].save(tmp_path / "in")
    rows = [f"{p.name},{15 * n},{10 + n}" for n, p in enumerate(sorted(photos.iterdir()))]
    (photos / "views.csv").write_text("\n".join(["file,angle,elevation", *rows]))
    with pytest.raises(InputError, match="form no rings"):
        export_views(photos, tmp_path / "out", views=len(rows))
