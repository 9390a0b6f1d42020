import csv
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from active_vision import InputError, RunError, explore, open_source
from active_vision.studies.object_study import Plan
from active_vision.studies.parcel import Parcel
from active_vision.studies.sweep import sweep
from active_vision.studies.workers import LocalWorkers
from active_vision.turntables import SourceOptions
from tests.drum import Drum, photograph

PLAN = Plan((0.03, 0.06), (0.0, 90.0), options=SourceOptions(size=24, step=10))


def untimed(rows):
    return [pytest.approx({**row, "seconds": 0}, abs=1e-9) for row in rows]


@pytest.mark.parametrize("jobs", [1, 2])
def test_rows_equal_separate_explorations(tmp_path, jobs):
    rows = sweep(["duck"], PLAN, tmp_path, jobs=jobs).rows
    assert len(rows) == 16
    with open_source("duck", size=24, step=10) as table:
        for row in rows:
            views = row["captures"] if row["policy"] == "even" else None
            run = explore(
                table, row["threshold"], row["policy"], row["start"], views=views, verify=True
            )
            assert (row["captures"], row["dimension"]) == (len(run.captures), run.dimension)
            assert row["worst_residual"] == pytest.approx(run.verification.worst_residual, abs=1e-6)


def test_default_thresholds_follow_pictures_of_ten_bits(tmp_path):
    class Dim(Drum):
        def capture(self, angle, elevation=None):
            view = super().capture(angle)
            return view.replace(picture=4 * np.uint16(view.picture))

    rows = sweep([Dim(step=10)], Plan(starts=[0], policies=["every"]), tmp_path).rows
    assert sorted(row["threshold"] for row in rows)[2] == explore(Dim(step=10)).threshold


def test_a_plan_takes_arrays_and_ranges():
    assert Plan(np.linspace(0.03, 0.06, 2), range(0, 180, 90), options=PLAN.options) == PLAN


def test_a_bad_mesh_costs_no_other_result_and_the_sweep_resumes(tmp_path):
    good, bad = photograph(tmp_path / "good"), tmp_path / "bad.obj"
    bad.write_text("not a mesh")
    first = sweep([bad, good], PLAN, tmp_path / "out")
    assert list(first.failures) == [str(bad)]
    assert len(list(csv.DictReader((tmp_path / "out/sweep.csv").read_text().splitlines()))) == 16

    shutil.rmtree(good)  # its result must now come from the folder
    bad.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n")
    second = sweep([bad, good], PLAN, tmp_path / "out", resume=True)
    assert not second.failures
    assert second.rows[16:] == first.rows
    with pytest.raises(InputError, match="other settings"):
        sweep([good], Plan((0.1,)), tmp_path / "out", resume=True)
    with pytest.raises(InputError, match="not empty"):
        sweep([good], PLAN, tmp_path / "out")


def test_resuming_cannot_drop_finished_sources_from_the_table(tmp_path):
    first, second = (photograph(tmp_path / f"drum{seed}", seed) for seed in range(2))
    sweep([first], PLAN, tmp_path / "out", jobs=1)
    before = (tmp_path / "out/sweep.csv").read_bytes()
    with pytest.raises(InputError, match="would lose"):
        sweep([second], PLAN, tmp_path / "out", resume=True)
    assert (tmp_path / "out/sweep.csv").read_bytes() == before


def test_bad_input_leaves_the_folder_free_for_the_corrected_sweep(tmp_path):
    assert list(sweep(["dukc"], PLAN, tmp_path, jobs=1).failures) == ["dukc"]
    for sources in ([], "duck"):
        with pytest.raises(InputError, match="one or more sources"):
            sweep(sources, PLAN, tmp_path)
    with pytest.raises(InputError, match="jobs is -1"):
        sweep(["duck"], PLAN, tmp_path, jobs=-1)
    assert not any(tmp_path.iterdir())


def test_workers_leave_ctrl_c_to_the_sweep():
    workers = LocalWorkers(1)
    assert workers.call(signal.getsignal, signal.SIGINT) == signal.SIG_IGN
    workers.close()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_workers_do_not_outlive_a_sweep_that_is_killed():
    code = """
import os, threading, time
from active_vision.studies.workers import LocalWorkers
workers = LocalWorkers(1)
workers.call(abs, 1)
threading.Timer(0.3, os.kill, [os.getpid(), 9]).start()
workers.call(time.sleep, 100)
"""
    # The pipes close only when the last process that holds them has ended.
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60).returncode
        == -9
    )


def test_a_worker_that_dies_is_replaced():
    workers = LocalWorkers(1)
    with pytest.raises(RunError, match="died"):
        workers.call(os._exit, 3)
    assert workers.call(abs, -2) == 2
    workers.close()


def test_a_damaged_plan_is_named_and_a_damaged_part_is_done_again(tmp_path):
    drum, out = photograph(tmp_path / "drum"), tmp_path / "out"
    (out / "parts").mkdir(parents=True)
    (out / "parts/.1.partial").touch()  # as a kill during the first write leaves it
    first = sweep([drum], PLAN, out, jobs=1, resume=True)
    next(out.glob("parts/*.npz")).write_bytes(b"PK")
    again = sweep([drum], PLAN, out, jobs=1, resume=True)
    assert [{**row, "seconds": 0} for row in again.rows] == untimed(first.rows)
    (out / "parts/plan.json").write_text("")
    with pytest.raises(InputError, match=r"plan\.json is not a saved sweep"):
        sweep([drum], PLAN, out, resume=True)


def test_a_sweep_of_the_sphere_equals_separate_explorations(tmp_path):
    plan = Plan((0.06,), (0,), options=SourceOptions(size=16, step=20), sphere=(0, 60))
    with open_source("duck", size=16, step=20) as table:
        for row in sweep(["duck"], plan, tmp_path, jobs=1).rows:
            views = row["captures"] if row["policy"] == "even" else None
            run = explore(table, 0.06, row["policy"], sphere=(0, 60), views=views, verify=True)
            assert (row["captures"], row["travel"]) == (
                len(run.captures),
                pytest.approx(run.travel),
            )
            assert row["worst_residual"] == pytest.approx(run.verification.worst_residual, abs=1e-5)


@pytest.mark.parametrize("victim", ["scheduler", "worker"])
def test_a_sweep_stops_when_its_cluster_is_lost(tmp_path, monkeypatch, victim):
    pytest.importorskip("distributed")
    monkeypatch.setattr("active_vision.studies.workers._PATIENCE", 1)
    dask, here = [sys.executable, "-m", "dask"], ["--host", "127.0.0.1", "--no-dashboard"]
    here += ["--scheduler-file", tmp_path / "scheduler.json"]
    cluster = {
        "scheduler": subprocess.Popen([*dask, "scheduler", "--port", "0", *here]),
        "worker": subprocess.Popen([*dask, "worker", "--nthreads", "1", "--no-nanny", *here]),
    }
    sources = [photograph(tmp_path / f"drum{seed}", seed) for seed in range(4)]
    try:
        while not (
            address := re.findall(
                r"tcp://[\d.:]+", "".join(p.read_text() for p in tmp_path.glob("*.json"))
            )
        ):
            assert cluster["scheduler"].poll() is None
            time.sleep(0.1)
        with pytest.raises(RunError, match="lost its scheduler, or all its workers"):
            sweep(
                sources,
                PLAN,
                tmp_path / "out",
                scheduler=address[0],
                on_source=lambda *_: cluster[victim].kill(),
            )
    finally:
        for process in cluster.values():
            process.kill()
            process.wait()
    assert 0 < len(list(tmp_path.glob("out/parts/*.npz"))) < 4


def test_a_parcel_needs_none_of_the_users_files(tmp_path):
    parcel = Parcel.pack(str(photograph(tmp_path / "drum [1]") / "view*.png").replace("[", "[[]"))
    shutil.rmtree(tmp_path / "drum [1]")
    assert parcel.run(lambda source: len(open_source(source).stops())) == 36


def test_a_parcel_refuses_to_lose_a_texture_named_by_its_absolute_path(tmp_path):
    texture, mesh = photograph(tmp_path / "paint") / "view0.png", tmp_path / "a/b/c/d/e/toy.obj"
    mesh.parent.mkdir(parents=True)
    mesh.with_suffix(".mtl").write_text(f"newmtl skin\nmap_Kd {texture}\n")
    mesh.write_text(
        "mtllib toy.mtl\nusemtl skin\nv 0 0 0\nv 1 0 0\nv 0 1 1\nvt 0 0\nf 1/1 2/1 3/1\n"
    )
    parcel = Parcel.pack(str(mesh))
    texture.unlink()
    with pytest.raises(InputError, match="absolute path"):
        parcel.run(open_source)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_numbers(tmp_path):
    distributed = pytest.importorskip("distributed")
    sources = ["duck", *(photograph(tmp_path / f"drum{seed}", seed) for seed in range(5))]
    local = sweep(sources, PLAN, tmp_path / "local")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())[:1]

        def kill_a_worker(source, study):
            while victims:
                os.kill(victims.pop(), signal.SIGKILL)

        remote = sweep(
            sources,
            PLAN,
            tmp_path / "remote",
            scheduler=cluster.scheduler_address,
            on_source=kill_a_worker,
        )
    assert not victims
    assert not remote.failures
    assert [{**row, "seconds": 0} for row in remote.rows] == untimed(local.rows)
