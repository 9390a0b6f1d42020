import json
import random
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from active_vision import explore
from active_vision.errors import InputError
from active_vision.turntables import open_source
from active_vision.turntables.recorded import source_files
from tests.turntables.recorded.filming import photograph


@pytest.fixture
def folder(tmp_path):
    return photograph(tmp_path, ["a.png", "b.png", "c.png", "é.png"])


def opened(folder, text, **options):
    (folder / "views.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_source(folder, **options)


@pytest.mark.parametrize(
    "text",
    [
        "file,angle,elevation\nb.png,0,15\na.png,92.5,15\nc.png,270,15\n",
        "\ufeffFile;Angle;Elevation\r\nb.png;0;15\r\n;;\r\na.png;92,5;15,0\r\nc.png;-90;15\r\n\r\n",
        "sep=,\nMug\n\nElevation,Filename,Angle (°),note\n"
        '15,B.PNG,0\n15,a.png,"92,5"\n15,c.png,270°',
        "file\tangle\televation\nC:\\mug\\b.png\t0\t15\n./a.png\t 92.5\t15.1\n'c.png\t270\t14.9\n",
        *(
            f"file;angle;elevation;Made up\nb.png;0;15;{no}\na.png;92,5;15\nc.png;270;15;0\n"
            f"é.png;300;15;{yes}"
            for no, yes in (("0.0", "1.0"), ("0,00", "1,00"), ("FALSE", "TRUE"))
        ),
    ],
)
def test_spreadsheet_forms_read_alike(folder, text):
    table = opened(folder, text)
    views = [table.capture(angle) for angle in table.stops()]
    assert [(view.path.name.lower(), view.angle, view.elevation) for view in views] == [
        ("b.png", 0, 15),
        ("a.png", 92.5, 15),
        ("c.png", 270, 15),
    ]
    assert "Left out é.png" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("file,angle (rad)\na.png,1", "no header"),
        ("file,angle\n", "lists none"),
        ("file,angle\na.png,0\nz.png,9", r"z.png \(line 3\)"),
        ("file,angle\na.png,0\nb.png,nan", "line 3: the angle is 'nan'"),
        ("file,angle\na.png,0\nb.png,", "line 3: the angle is ''"),
        ("file,angle\na.png,0\nb.png,7,5", "line 3 has more cells"),
        ("file,angle\na.png,0\nb.png,0", "both a.png and b.png"),
        ("file,angle\na.png,0\na.png,5", "second angle"),
        ("file,angle,made_up\na.png,0,WAHR", "line 2: made_up is 'WAHR'"),
        ("file,angle,elevation\na.png,0,120", "-90 to 90"),
        ("file,angle\né.png,0".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_bad_table_names_its_fault(folder, text, message):
    with pytest.raises(InputError, match=message):
        opened(folder, text)


def test_a_row_at_360_closes_the_turn(folder):
    table = opened(folder, "file,angle\na.png,0\nb.png,120\nc.png,240\ne\u0301.png,360")
    assert table.stops(100).tolist() == [120, 240, 360]
    assert table.whole_turn
    assert table.capture(360).path.name == "a.png"


def test_an_arc_through_zero_runs_from_end_to_end(folder):
    table = opened(folder, "file,angle\na.png,-20\nb.png,0\nc.png,20\né.png,40")
    assert not table.whole_turn
    np.testing.assert_array_equal(table.stops(), [340, 360, 380, 400])


def test_rings_in_folders_of_their_own(tmp_path):
    rows = ["file,angle,elevation"]
    for ring in (10, 40):
        photograph(tmp_path / "mug" / str(ring), ["0.png", "1.png"])
        rows += [f"{ring}/{view}.png,{180 * view},{ring}" for view in (0, 1)]
    table = opened(tmp_path / "mug", "\n".join(rows))
    assert table.tilts and table.view_space().elevations == (10, 40)
    assert table.capture(180, 40).path == tmp_path / "mug/40/1.png"
    explore(table, views=4, out=tmp_path / "run")
    assert len(list(tmp_path.glob("run/views/*.png"))) == 4
    assert len(source_files(tmp_path / "mug")) == 5
    with pytest.raises(InputError, match="elevation 10, 40, not 25"):
        table.capture(0, 25)


def test_a_glob_takes_its_angles_from_the_table(folder):
    opened(folder, "file,angle\na.png,0\nb.png,10\nc.png,30\né.png,50")
    assert open_source(folder / "[bc].png").stops().tolist() == [10, 30]
    with pytest.raises(InputError, match="already gives the angles"):
        open_source(folder, arc=90)


def test_any_damage_to_a_table_is_read_or_refused(folder):
    rng = random.Random(0)
    scraps = [
        *",;\t\"'\n\r\0#-.e/\\:°",
        "..",
        "1e999",
        "nan",
        "x" * 300,
        "file",
        "a.png",
        "360",
        "",
    ]
    for _ in range(400):
        text = list("file,angle,elevation\na.png,0,15\nb.png,92.5,15\nc.png,270,15\n")
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(text))
            text[place : place + rng.randint(0, 3)] = [rng.choice(scraps)]
        with suppress(InputError):
            table = opened(folder, "".join(text))
            assert ((table.angles >= 0) & (table.angles < 360)).all()
            assert all(path.parent == folder for path in table.paths)


@pytest.fixture
def run(tmp_path):
    """A run in format 1, whose views have no table, with its captures in no order."""
    run = shutil.copytree(Path(__file__).parents[2] / "stored/format-1/run", tmp_path / "run")
    record = json.loads((run / "run.json").read_text())
    for capture, angle in zip(record["captures"], [0, 200, 10, 95.5, 40, 300], strict=True):
        capture["angle"] = angle
    record["captures"][4]["image"] = None
    (run / "views/004.png").unlink()
    (run / "run.json").write_text(json.dumps(record))
    return run


@pytest.mark.parametrize("part", ["", "views", "views/*.png"])
def test_a_run_in_format_1_gives_its_views_their_angles(run, part):
    table = open_source(run / part)
    found = {angle: table.capture(angle).path.stem for angle in table.stops()}
    assert found == {0: "000", 10: "002", 95.5: "003", 200: "001", 300: "005"}
    assert not table.notes and (table.name == "drum" or "*" in part)
    assert run / "run.json" in source_files(run / part)


def test_a_run_with_a_table_may_hold_one_view(run):
    (run / "views/views.csv").write_text("file,angle,elevation\n003.png,33,20\n")
    table = open_source(run)
    assert (table.name, table.stops().tolist(), table.elevation) == ("drum", [33], 20)
    assert len(explore(table).captures) == 1


@pytest.mark.parametrize("text", ["", "[]", '{"source": {"name": "a"}, "captures": [1]}'])
def test_a_damaged_run_is_named(run, text):
    (run / "run.json").write_text(text)
    with pytest.raises(InputError, match=r"run\.json is not a saved run"):
        open_source(run)


def test_rings_need_not_share_their_angles(folder):
    table = opened(folder, "file,angle,elevation\na.png,0,0\nb.png,50,0\nc.png,70,30")
    run = explore(table, policy="every")
    seen = {capture.origin["file"]: capture.pose for capture in run.captures}
    assert seen == {"a.png": (0, 0), "b.png": (50, 0), "c.png": (70, 30)}


def test_scattered_views_give_the_nearest_to_any_pose(folder):
    table = opened(folder, "file,angle,elevation\na.png,0,10\nb.png,90,33\nc.png,270,30\n")
    assert [table.capture(80, height).path.name for height in (30.2, 50)] == ["b.png"] * 2
    with pytest.raises(InputError, match="lowest elevation first"):
        table.view_space(sphere=(70, 10))
