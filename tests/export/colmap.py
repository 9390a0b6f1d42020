"""pycolmap as an independent judge of an exported folder."""

import csv

import numpy as np
import pycolmap
from scipy.sparse import coo_array, csgraph

pycolmap.logging.minloglevel = 2


def match(folder, database, masked=True, neighbours=None):
    """SIFT matches between all the pictures, or between each and its next few neighbours."""
    reader = {"mask_path": folder / "masks"} if masked else {}
    if neighbours:
        (camera,) = pycolmap.Reconstruction(folder / "sparse/0").cameras.values()
        reader |= {"camera_model": "PINHOLE", "camera_params": camera.params_to_string()}
    pycolmap.Database.open(database).close()
    # Extraction alone would number the pictures in the order in which its threads finish them.
    pycolmap.import_images(database, folder / "images", pycolmap.CameraMode.SINGLE, options=reader)
    pycolmap.extract_features(database, folder / "images", reader_options=reader)
    if not neighbours:
        pycolmap.match_exhaustive(database)
        return database
    names = list(angles(folder))
    pairs = [f"{a} {b}" for n, a in enumerate(names) for b in names[n + 1 : n + 1 + neighbours]]
    (listed := database.with_suffix(".txt")).write_text("\n".join(pairs))
    pycolmap.match_image_pairs(database, pairing_options={"match_list_path": listed})
    return database


def angles(folder):
    rows = csv.DictReader((folder / "views.csv").read_text().splitlines())
    return {row["file"].removeprefix("images/"): float(row["angle"]) for row in rows}


def triangulated(folder, database):
    """COLMAP's own points, from our poses and intrinsics."""
    (out := database.with_suffix(".model")).mkdir()
    model = pycolmap.Reconstruction(folder / "sparse/0")
    return pycolmap.triangulate_points(model, database, folder / "images", out)


def independent_errors(folder, database, span):
    """Chain the matches, and reproject every track that spans `span` degrees, however bad."""
    images = {i.name: i for i in pycolmap.Reconstruction(folder / "sparse/0").images.values()}
    with pycolmap.Database.open(database) as matches:
        names = {image.image_id: image.name for image in matches.read_all_images()}
        places = {number: matches.read_keypoints(number)[:, :2] for number in names}
        stride = max(map(len, places.values()))
        links = np.vstack(
            [
                geometry.inlier_matches + stride * np.array(pycolmap.pair_id_to_image_pair(pair))
                for pair, geometry in zip(*matches.read_two_view_geometries(), strict=True)
            ]
        )
        lens = pycolmap.Reconstruction(folder / "sparse/0").cameras[1].calibration_matrix()
    nodes, links = np.unique(links, return_inverse=True)
    graph = coo_array((np.ones(len(links)), links.T), shape=(len(nodes),) * 2)
    labels, turned, errors = csgraph.connected_components(graph)[1], angles(folder), []
    for label in np.flatnonzero(np.bincount(labels) > 2):
        views, keypoints = np.divmod(nodes[labels == label], stride)
        if np.ptp([turned[names[view]] for view in views]) < span - 1:
            continue
        seen = np.array([places[v][k] for v, k in zip(views, keypoints, strict=True)])
        cameras = lens @ [images[names[view]].cam_from_world().matrix() for view in views]
        planes = (cameras[:, :2] - seen[..., None] * cameras[:, 2:]).reshape(-1, 4)
        point = cameras @ [*np.linalg.lstsq(planes[:, :3], -planes[:, 3])[0], 1]
        errors += list(np.linalg.norm(point[:, :2] / point[:, 2:] - seen, axis=1))
    return errors
