import csv
import json
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest

from active_vision import RunError, explore
from active_vision.cli import app, main
from active_vision.cli.console import output_folder
from active_vision.cli.options import _OPENING
from active_vision.imaging.pictures import encode_png
from active_vision.turntables import SourceOptions
from tests.drum import Drum, photograph


def test_explore_prints_json_alone_and_writes_its_files(command, tmp_path):
    result = json.loads(command("explore", "duck", "--size", 32, "--verify", "--json").stdout)
    folder = tmp_path / "runs/duck"
    assert result == json.loads((folder / "run.json").read_text()) | {"out": "runs/duck"}
    assert (result["policy"], result["threshold_derived"]) == ("refine", True)
    names = {path.name for path in folder.iterdir()}
    assert {"report.html", "eigenspace.npz", "views", "steps.png", "steps.svg"} <= names


def test_earlier_results_are_never_overwritten(command, tmp_path):
    photograph(tmp_path / "drum")
    command("explore", "drum")
    before = (tmp_path / "runs/drum/run.json").read_bytes()
    assert "runs/drum-2" in command("explore", "drum").stdout
    assert "not empty" in command("explore", "drum", "--out", "runs/drum", status=2).stderr
    assert (tmp_path / "runs/drum/run.json").read_bytes() == before


def test_commands_side_by_side_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [output_folder(None, "duck").name for _ in range(2)] == ["duck", "duck-2"]


def test_resume_takes_the_newest_folder_and_a_refusal_leaves_none(command, tmp_path):
    photograph(tmp_path / "drum")
    (tmp_path / "runs/drum-2").mkdir(parents=True)
    (tmp_path / "runs/drum-2/run.json").write_text("an older run")
    command("explore", "drum", "--views", 99, status=2)
    assert not (tmp_path / "runs/drum").exists()
    command("explore", "drum")
    assert json.loads(command("explore", "drum", "--resume", "--json").stdout)["out"] == "runs/drum"


def test_a_name_outside_the_outputs_encoding_is_escaped(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    photograph(tmp_path / "杯")
    assert r"runs/\u676f" in command("explore", "杯").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_json_stays_clean_with_standard_error_closed(tmp_path):
    words = [sys.executable, "-m", "active_vision", "explore", "duck", "--size", "16", "--json"]
    printed = subprocess.check_output(["sh", "-c", '"$@" 2>&-', "sh", *words], cwd=tmp_path)
    assert json.loads(printed)["out"] == "runs/duck"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a name that is not UTF-8")
def test_sweep_draws_black_pictures_under_a_name_that_is_not_utf8(command, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    for number in range(12):
        (folder / f"{number}.png").write_bytes(encode_png(np.zeros((8, 8), np.uint8)))
    assert "Warning" not in command("sweep", folder.name, "--out", "out").stderr
    assert "caf?" in (tmp_path / "out/dimension.svg").read_text()


def test_a_failed_install_leaves_no_environment_to_trip_the_next(tmp_path, pytestconfig):
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(pytestconfig.rootpath / "scripts/run.py", tmp_path / "scripts")
    (tmp_path / "pyproject.toml").write_text("not TOML")
    (tmp_path / "constraints.txt").touch()
    done = subprocess.run([sys.executable, script, "demo"], capture_output=True, text=True)
    assert "The install failed" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_a_run_short_of_its_threshold_says_so_and_succeeds(command, tmp_path):
    photograph(tmp_path / "drum")
    done = command("explore", "drum", "--views", 3, "--threshold", 0.01, "--verify", "--out", "run")
    assert "The threshold was not reached" in done.stdout
    assert json.loads((tmp_path / "run/run.json").read_text())["threshold_reached"] is False


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["explore", "dukc"], "duck"),
        (["explore", "duck", "--views", "many"], "--views"),
        (["explore", ""], "An empty name"),
        (["explore", "y" * 300], "too long"),
        (["explore", "duck", "--out", "y" * 300], "too long"),
        (["explore", "a1.png", "a2.png"], "glob in quotes"),
        (["explore", "duck", "--arc", "90"], "no use for arc"),
        (["explore", "duck", "--elevations", "0;20"], "--elevations"),
        (["sweep", "duck", "--thresholds", "0.1,-1"], "above 0"),
        (["sweep", "duck", "--policies", "best"], "no policy 'best'"),
        (["sweep", "missing.obj"], "missing.obj"),
    ],
)
def test_bad_input_exits_2_with_its_cause(command, words, cause):
    done = command(*words, status=2)
    assert cause in done.stderr
    assert done.stdout == ""


def test_sweep_reports_a_bad_source_and_keeps_names_as_text(command, tmp_path):
    name = "=HYPERLINK(1)<b>$x$"
    photograph(tmp_path / name)
    (tmp_path / "junk.obj").write_text("junk")
    assert "junk.obj" in command("sweep", name, "junk.obj", "--out", "out", status=1).stderr
    rows = list(csv.DictReader((tmp_path / "out/sweep.csv").read_text().splitlines()))
    assert {row["source"] for row in rows} == {f"'{name}"}
    assert len({row["threshold"] for row in rows}) == 5
    assert "<b>" not in (tmp_path / "out/report.html").read_text()


def test_render_takes_a_built_in_scene_before_a_run_of_that_name(command, tmp_path):
    (tmp_path / "duck").mkdir()
    (tmp_path / "duck/run.json").touch()
    command("render", "duck", "--size", 8, "--step", 180, "--masks", "--out", "views")
    assert len(list(tmp_path.glob("views/masks/*.png"))) == 2


def test_rendered_views_explore_as_the_scene_does(command):
    command("render", "duck", "--size", 32, "--step", 10, "--out", "views")
    options = "--size", 32, "--threshold", 0.03, "--policy", "doubling", "--json"
    recorded = json.loads(command("explore", "views", *options).stdout)["captures"]
    simulated = json.loads(command("explore", "duck", "--step", 10, *options).stdout)["captures"]
    assert [(c["angle"], c["residual"]) for c in recorded] == [
        (c["angle"], c["residual"]) for c in simulated
    ]


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [(MemoryError, "1", "memory ran out"), (KeyboardInterrupt, "130", "--resume")],
)
def test_a_run_cut_short_is_explained(tmp_path, monkeypatch, capsys, error, status, said):
    monkeypatch.setattr("active_vision.Eigenspace.residual", Mock(side_effect=error))
    words = ["explore", photograph(tmp_path / "drum"), "--out", tmp_path / "run"]
    monkeypatch.setattr(sys, "argv", ["active-vision", *map(str, words)])
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
    with pytest.raises(SystemExit, match=f"^{status}$"):
        main()
    assert said in capsys.readouterr().err


def test_the_count_of_captures_goes_on_after_resume(tmp_path, monkeypatch):
    with pytest.raises(RunError):
        explore(Drum(step=10, fails_at=5), 0.05, "even", views=8, out=tmp_path)
    update = Mock()
    monkeypatch.setattr("active_vision.open_source", lambda *_, **__: Drum(step=10))
    monkeypatch.setattr("active_vision.cli.explore.progress", lambda *_, **__: nullcontext(update))
    monkeypatch.setattr("active_vision.report.run.write_run_report", Mock())
    words = "explore drum --threshold 0.05 --policy even --views 8 --resume --out"
    app([*words.split(), str(tmp_path)], standalone_mode=False)
    assert [call.args[0] for call in update.call_args_list] == [6, 7, 8]


def test_the_sphere_is_explored_verified_and_drawn(command, tmp_path):
    words = "duck", "--sphere", "0,60", "--step", 15, "--size", 24, "--verify", "--out", "run"
    assert "Degrees travelled" in command("explore", *words).stdout
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert set(record["verification"]["elevations"]) == {0, 15, 30, 45, 60}
    assert (tmp_path / "run/view-sphere.png").exists()
    again = json.loads(command("explore", *words, "--resume", "--json").stdout)
    assert again["captures"] == record["captures"]


def test_help_loads_no_heavy_library():
    code = "import sys, active_vision.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "cv2", "matplotlib", "pybullet", "pydantic"} & set(loaded)


def test_every_keyword_of_open_source_is_an_option():
    """They are listed twice, because `--help` must not load the library."""
    assert list(_OPENING) == list(vars(SourceOptions()))
